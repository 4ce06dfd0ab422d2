/* Frame images as JPEG, by libjpeg. It allocates, so it is not part of libtickline. */
#ifndef TL_FORMAT_JPEG_H
#define TL_FORMAT_JPEG_H

#include "format/format.h"

/* Replaces `out` by the JPEG of an RGB image. False if its bytes are not of its size, if a side is
 * over JPEG's 65,500 pixels, or when out of memory. */
bool tl_jpeg_encode(const tl_image *image, tl_buffer *out);

#endif
