/* Frame images. They come as DXT1, with their frame's number but no time, before or after its mark.
 * Each is put just after the latest mark. In the queue, its encoding says whether it is upside
 * down. */
#include "format/jpeg.h"
#include "tracy/capture_internal.h"

enum { EARLY_LIMIT = 4 << 20, BLOCK_SIZE = 8 };

typedef struct {
    uint32_t frame, size;
    uint16_t width, height;
    bool is_flipped;
} image_head;

/* The client sends only the low half of a frame's number. */
static int32_t frames_ago(const tl_capture *self, const image_head *head) {
    return (int32_t)((uint32_t)self->marks - head->frame);
}

static void add(tl_capture *self, const image_head *head, tl_text blocks) {
    int32_t ago = frames_ago(self, head);
    if (ago > 0 && (uint64_t)ago > self->marks - self->first_marks) {
        tl_capture_note_one(self, TL_CAPTURE_EARLY_IMAGE);
        return;
    }
    tl_record record;
    tl_image_store(&(tl_image){head->width, head->height, ago < 0 ? 0 : (uint32_t)ago,
                               head->is_flipped, blocks},
                   &record);
    tl_capture_add(self, &self->own, TL_WAY_ZONES,
                   &(tl_capture_event){TL_RECORD_FRAME_IMAGE, .time_ns = self->mark_ns + 1,
                                       .value = record.value, .extra = record.extra,
                                       .text = blocks});
}

void tl_capture_release_images(tl_capture *self, bool all) {
    tl_buffer *early = &self->early_images;
    size_t used = 0;
    for (image_head head; used < early->size; used += sizeof head + head.size) {
        memcpy(&head, early->data + used, sizeof head);
        if (!all && frames_ago(self, &head) < 0)
            break;
        add(self, &head, (tl_text){(const char *)early->data + used + sizeof head, head.size});
    }
    if (used)
        memmove(early->data, early->data + used, early->size -= used);
}

void tl_capture_take_image(tl_capture *self, tl_input *fields) {
    tl_text blocks;
    if (!tl_capture_take_held(self, &self->image, &blocks))
        return;
    image_head head = {(uint32_t)tl_field(fields, 4), .size = (uint32_t)blocks.size};
    head.width = (uint16_t)tl_field(fields, 2);
    head.height = (uint16_t)tl_field(fields, 2);
    head.is_flipped = tl_field(fields, 1);
    if (!blocks.size || head.width % 4 || head.height % 4 ||
        blocks.size != (size_t)head.width * head.height / 2) {
        tl_capture_add(self, &self->own, TL_WAY_ZONES,
                       &(tl_capture_event){TL_RECORD_PROBLEM, .time_ns = self->mark_ns, .value = 1,
                                           .extra = TL_PROBLEM_BAD_IMAGE});
    } else if (frames_ago(self, &head) < 0 && self->early_images.size < EARLY_LIMIT &&
               tl_buffer_reserve(&self->early_images, sizeof head + blocks.size)) {
        tl_buffer_add(&self->early_images, &head, sizeof head);
        tl_buffer_add(&self->early_images, blocks.data, blocks.size);
    } else {
        self->status.notes[TL_CAPTURE_MOVED] += frames_ago(self, &head) < 0;
        add(self, &head, blocks);
    }
}

/* A block starts with two colours of 5, 6 and 5 bits, whose order says what the other two are. */
static void read_palette(tl_input *block, uint8_t palette[4][3]) {
    uint64_t ends[2];
    for (size_t i = 0; i < 2; i++) {
        ends[i] = tl_field(block, 2);
        palette[i][0] = (uint8_t)((ends[i] >> 11) * 255 / 31);
        palette[i][1] = (uint8_t)((ends[i] >> 5 & 63) * 255 / 63);
        palette[i][2] = (uint8_t)((ends[i] & 31) * 255 / 31);
    }
    for (size_t part = 0; part < 3; part++) {
        int first = palette[0][part], second = palette[1][part];
        bool has_thirds = ends[0] > ends[1];
        palette[2][part] = (uint8_t)(has_thirds ? (2 * first + second) / 3 : (first + second) / 2);
        palette[3][part] = (uint8_t)(has_thirds ? (first + 2 * second) / 3 : 0);
    }
}

void tl_capture_decode_image(tl_capture *self, tl_record *record) {
    tl_image image = tl_image_of(record);
    self->pixels.size = 0;
    uint8_t *pixels = tl_capture_require(
        self, tl_buffer_extend(&self->pixels, (size_t)3 * image.width * image.height));
    tl_input input = tl_input_of(image.bytes);
    for (size_t block = 0; pixels && block < image.bytes.size / BLOCK_SIZE; block++) {
        uint8_t palette[4][3];
        read_palette(&input, palette);
        uint64_t choices = tl_field(&input, 4);
        for (size_t i = 0; i < 16; i++, choices >>= 2) {
            size_t x = block * 4 % image.width + i % 4, y = block * 4 / image.width * 4 + i / 4;
            y = image.encoding ? image.height - 1 - y : y;
            memcpy(pixels + 3 * (y * image.width + x), palette[choices & 3], 3);
        }
    }
    image.encoding = TL_IMAGE_RGB;
    image.bytes = tl_buffer_text(&self->pixels);
    if (tl_jpeg_encode(&image, &self->encoded)) {
        image.encoding = TL_IMAGE_JPEG;
        image.bytes = tl_buffer_text(&self->encoded);
    }
    tl_image_store(&image, record);
}
