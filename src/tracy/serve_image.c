/* Frame images as Tracy takes them: DXT1, in which each 4 by 4 pixels are two colours of 16 bits,
 * and 2 bits a pixel that choose among those and two between them. */
#include "tracy/serve_internal.h"

#include "format/jpeg.h"

enum { SIDE = 4, PIXELS = SIDE * SIDE, BLOCK_SIZE = 8, SIDE_LIMIT = 8192 };

typedef struct {
    int rgb[3];
} color;

/* The mean of a square of the image. What lies beyond its edge repeats that. */
static color sample(const tl_image *image, uint64_t x, uint64_t y, uint64_t scale) {
    uint64_t left = tl_min(x * scale, image->width - 1), top = tl_min(y * scale, image->height - 1);
    uint64_t right = tl_min(left + scale, image->width),
             bottom = tl_min(top + scale, image->height);
    uint64_t sums[3] = {0};
    for (uint64_t row = top; row < bottom; row++)
        for (uint64_t at = (row * image->width + left) * 3; at < (row * image->width + right) * 3;
             at++)
            sums[at % 3] += (uint8_t)image->bytes.data[at];
    double count = (double)((right - left) * (bottom - top));
    return (color){{(int)((double)sums[0] / count), (int)((double)sums[1] / count),
                    (int)((double)sums[2] / count)}};
}

static int distance(color a, color b) {
    int sum = 0;
    for (int i = 0; i < 3; i++)
        sum += (a.rgb[i] - b.rgb[i]) * (a.rgb[i] - b.rgb[i]);
    return sum;
}

static color farthest(const color *pixels, color from) {
    color best = pixels[0];
    for (int i = 1; i < PIXELS; i++)
        best = distance(pixels[i], from) > distance(best, from) ? pixels[i] : best;
    return best;
}

static uint16_t pack(color one) {
    return (uint16_t)((one.rgb[0] * 31 + 127) / 255 << 11 | (one.rgb[1] * 63 + 127) / 255 << 5 |
                      (one.rgb[2] * 31 + 127) / 255);
}

static color unpack(int packed) {
    return (color){
        {(packed >> 11) * 255 / 31, (packed >> 5 & 63) * 255 / 63, (packed & 31) * 255 / 31}};
}

/* Tracy's own encoder orders a pixel's four choices from the second colour to the first, and its
 * server then renumbers them as DXT1 has them. */
static void add_block(tl_buffer *out, const color *pixels) {
    color one = farthest(pixels, pixels[0]);
    uint16_t a = pack(one), b = pack(farthest(pixels, one));
    uint16_t ends[2] = {a > b ? a : b, a > b ? b : a};
    color high = unpack(ends[0]), low = unpack(ends[1]);
    int length = distance(high, low);
    uint32_t choices = 0;
    for (int i = 0; i < PIXELS; i++) {
        int along = 0;
        for (int part = 0; part < 3; part++)
            along += (pixels[i].rgb[part] - low.rgb[part]) * (high.rgb[part] - low.rgb[part]);
        int choice = length ? (3 * along + length / 2) / length : 0;
        choices |= (uint32_t)(choice < 0 ? 0 : choice > 3 ? 3 : choice) << 2 * i;
    }
    tl_buffer_add(out, ends, sizeof ends);
    tl_buffer_add(out, &choices, sizeof choices);
}

static uint64_t blocks_in(uint64_t pixels, uint64_t scale) {
    return (pixels + SIDE * scale - 1) / (SIDE * scale);
}

bool tl_feed_put_image(tl_feed *feed, tl_image *image) {
    const uint64_t most_blocks = TL_FEED_DATA_SIZE / BLOCK_SIZE, given_width = image->width;
    if (image->encoding == TL_IMAGE_JPEG &&
        !tl_jpeg_decode(image, most_blocks * PIXELS, &feed->pixels))
        return false;
    if (image->encoding != TL_IMAGE_RGB || !image->bytes.size || image->bytes.size % 3 ||
        image->bytes.size / 3 != (uint64_t)image->width * image->height)
        return false;
    uint64_t scale = (tl_max(image->width, image->height) + SIDE_LIMIT - 1) / SIDE_LIMIT;
    while (blocks_in(image->width, scale) * blocks_in(image->height, scale) > most_blocks)
        scale++;
    if (scale > 1 || image->width < given_width)
        TL_FEED_COUNT(feed, SHRUNK);

    uint64_t across = blocks_in(image->width, scale), down = blocks_in(image->height, scale);
    feed->scratch.size = 0;
    for (uint64_t block = 0; block < across * down; block++) {
        color pixels[PIXELS];
        for (uint64_t i = 0; i < PIXELS; i++)
            pixels[i] = sample(image, block % across * SIDE + i % SIDE,
                               block / across * SIDE + i / SIDE, scale);
        add_block(&feed->scratch, pixels);
    }
    tl_feed_require(feed, !feed->scratch.failed);
    tl_feed_put_data(feed, TL_TRACY_ITEM_IMAGE_DATA, 0, tl_buffer_text(&feed->scratch));
    image->width = (uint32_t)(across * SIDE);
    image->height = (uint32_t)(down * SIDE);
    return true;
}
