/* Frame images as JPEG, by libjpeg. It allocates, so it is not part of libtickline. */
#ifndef TL_FORMAT_JPEG_H
#define TL_FORMAT_JPEG_H

#include "format/format.h"

/* Replaces `out` by the JPEG of an RGB image. False if its bytes are not of its size, if a side is
 * over JPEG's 65,500 pixels, or when out of memory. */
bool tl_jpeg_encode(const tl_image *image, tl_buffer *out);

/* Makes `image` an RGB one, with its bytes in `out`. It is halved, up to three times, while it has
 * over `most_pixels`. False if it is no sound JPEG, has over 64 million, or when out of memory. */
bool tl_jpeg_decode(tl_image *image, uint64_t most_pixels, tl_buffer *out);

#endif
