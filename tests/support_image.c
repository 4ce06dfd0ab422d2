#include "support_image.h"

#include "format/jpeg.h"

#include <jpeglib.h>

static int card_sample(size_t x, size_t y, size_t channel, int grey) {
    size_t quarter = y / (CARD_HEIGHT / 2) * 2 + x / (CARD_WIDTH / 2);
    return quarter == 3 ? grey : quarter == channel ? 255 : 0;
}

void put_card(tl_track *track, uint64_t time_ns, const char *set, uint32_t frames_ago,
              tl_image_encoding encoding, uint8_t grey) {
    uint8_t pixels[CARD_HEIGHT * CARD_WIDTH * 3];
    for (size_t i = 0; i < sizeof pixels; i++)
        pixels[i] = (uint8_t)card_sample(i / 3 % CARD_WIDTH, i / 3 / CARD_WIDTH, i % 3, grey);
    tl_image image = {
        CARD_WIDTH, CARD_HEIGHT, frames_ago, encoding, {(const char *)pixels, sizeof pixels}};
    tl_buffer jpeg = tl_buffer_make(&tl_heap);
    if (encoding == TL_IMAGE_JPEG) {
        assert_true(tl_jpeg_encode(&image, &jpeg));
        while (jpeg.size % 3 != grey % 3) /* for base64 to meet every length */
            tl_buffer_add_byte(&jpeg, 0);
        image.bytes = tl_buffer_text(&jpeg);
    }
    tl_record record = {TL_RECORD_FRAME_IMAGE, .time_ns = time_ns};
    tl_image_store(&image, &record);
    put_record(track, site_at(set, 9), record);
    tl_buffer_free(&jpeg);
}

void assert_card(tl_text jpeg, int grey) {
    struct jpeg_error_mgr errors;
    struct jpeg_decompress_struct decoder = {.err = jpeg_std_error(&errors)};
    jpeg_create_decompress(&decoder);
    jpeg_mem_src(&decoder, (const unsigned char *)jpeg.data, jpeg.size);
    assert_int_equal(jpeg_read_header(&decoder, TRUE), JPEG_HEADER_OK);
    assert_true(jpeg_start_decompress(&decoder));
    assert_int_equal(decoder.output_width, CARD_WIDTH);
    assert_int_equal(decoder.output_height, CARD_HEIGHT);
    assert_int_equal(decoder.output_components, 3);
    for (size_t y = 0; y < CARD_HEIGHT; y++) {
        JSAMPLE line[CARD_WIDTH * 3];
        assert_int_equal(jpeg_read_scanlines(&decoder, &(JSAMPROW){line}, 1), 1);
        /* JPEG blurs the edges, so only the quarters' middles are compared. */
        for (size_t x = CARD_WIDTH / 4; y % (CARD_HEIGHT / 2) == CARD_HEIGHT / 4 && x < CARD_WIDTH;
             x += CARD_WIDTH / 2)
            for (size_t channel = 0; channel < 3; channel++)
                assert_in_range(abs(line[3 * x + channel] - card_sample(x, y, channel, grey)), 0,
                                3);
    }
    assert_true(jpeg_finish_decompress(&decoder));
    assert_int_equal(errors.num_warnings, 0);
    jpeg_destroy_decompress(&decoder);
}
