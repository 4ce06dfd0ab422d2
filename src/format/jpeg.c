#include "format/jpeg.h"

#include <setjmp.h>
#include <stdio.h>

#include <jpeglib.h>

enum { QUALITY = 85, STEP = 16384, PIXEL_LIMIT = 64 << 20, SMALLEST_SCALE = 8 };

typedef struct {
    struct jpeg_compress_struct jpeg;
    struct jpeg_error_mgr errors;
    struct jpeg_destination_mgr destination;
    jmp_buf on_error;
    tl_buffer *out;
} encoder;

/* libjpeg's own would exit. */
static void fail(j_common_ptr jpeg) {
    longjmp(((encoder *)jpeg->client_data)->on_error, 1);
}

static void offer_room(j_compress_ptr jpeg) {
    encoder *self = jpeg->client_data;
    self->destination.free_in_buffer = STEP;
    if (!(self->destination.next_output_byte = tl_buffer_extend(self->out, STEP)))
        longjmp(self->on_error, 1);
}

static boolean offer_more_room(j_compress_ptr jpeg) {
    offer_room(jpeg);
    return TRUE;
}

static void take_back_room(j_compress_ptr jpeg) {
    encoder *self = jpeg->client_data;
    self->out->size -= self->destination.free_in_buffer;
}

/* Apart, so that what the library changes is no local of the function that calls setjmp. */
static bool encode(encoder *self, const tl_image *image) {
    struct jpeg_compress_struct *jpeg = &self->jpeg;
    if (setjmp(self->on_error))
        return false;
    jpeg_create_compress(jpeg);
    jpeg->dest = &self->destination;
    jpeg->image_width = image->width;
    jpeg->image_height = image->height;
    jpeg->input_components = 3;
    jpeg->in_color_space = JCS_RGB;
    jpeg_set_defaults(jpeg);
    jpeg_set_quality(jpeg, QUALITY, TRUE);
    jpeg_start_compress(jpeg, TRUE);
    while (jpeg->next_scanline < image->height) {
        JSAMPROW row = (JSAMPROW)image->bytes.data + (size_t)jpeg->next_scanline * image->width * 3;
        (void)jpeg_write_scanlines(jpeg, &row, 1);
    }
    jpeg_finish_compress(jpeg);
    return true;
}

bool tl_jpeg_encode(const tl_image *image, tl_buffer *out) {
    out->size = 0;
    if (image->bytes.size % 3 || image->bytes.size / 3 != (uint64_t)image->width * image->height)
        return false;
    encoder self = {.destination = {.init_destination = offer_room,
                                    .empty_output_buffer = offer_more_room,
                                    .term_destination = take_back_room},
                    .out = out};
    self.jpeg.err = jpeg_std_error(&self.errors);
    self.errors.error_exit = fail;
    self.jpeg.client_data = &self;
    bool ok = encode(&self, image);
    jpeg_destroy_compress(&self.jpeg);
    return ok;
}

typedef struct {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr errors;
    jmp_buf on_error;
} decoder;

static void give_up(j_common_ptr jpeg) {
    longjmp(((decoder *)jpeg->client_data)->on_error, 1);
}

/* Below 0 is a warning of damage, which libjpeg's own would print. */
static void heed_message(j_common_ptr jpeg, int level) {
    if (level < 0)
        give_up(jpeg);
}

static bool decode(decoder *self, tl_image *image, uint64_t most_pixels, tl_buffer *out) {
    struct jpeg_decompress_struct *jpeg = &self->jpeg;
    if (setjmp(self->on_error))
        return false;
    jpeg_create_decompress(jpeg);
    jpeg_mem_src(jpeg, (const unsigned char *)image->bytes.data, image->bytes.size);
    (void)jpeg_read_header(jpeg, TRUE);
    uint64_t pixels = (uint64_t)jpeg->image_width * jpeg->image_height;
    if (pixels > PIXEL_LIMIT)
        return false;
    jpeg->scale_num = jpeg->scale_denom = 1;
    for (; pixels > most_pixels && jpeg->scale_denom < SMALLEST_SCALE; pixels /= 4)
        jpeg->scale_denom *= 2;
    jpeg->out_color_space = JCS_RGB;
    (void)jpeg_start_decompress(jpeg);
    while (jpeg->output_scanline < jpeg->output_height) {
        JSAMPROW row = tl_buffer_extend(out, (size_t)jpeg->output_width * 3);
        if (!row)
            return false;
        (void)jpeg_read_scanlines(jpeg, &row, 1);
    }
    *image = (tl_image){jpeg->output_width, jpeg->output_height, image->frames_ago, TL_IMAGE_RGB,
                        tl_buffer_text(out)};
    return true;
}

bool tl_jpeg_decode(tl_image *image, uint64_t most_pixels, tl_buffer *out) {
    decoder self = {0};
    out->size = 0;
    self.jpeg.err = jpeg_std_error(&self.errors);
    self.errors.error_exit = give_up;
    self.errors.emit_message = heed_message;
    self.jpeg.client_data = &self;
    bool ok = decode(&self, image, most_pixels, out);
    jpeg_destroy_decompress(&self.jpeg);
    return ok;
}
