/* Pictures for the tests of frame images. A card has a red, a green, a blue and a grey quarter, in
 * reading order, so that any flip or swap of channels shows. The grey tells cards apart. */
#ifndef TESTS_SUPPORT_IMAGE_H
#define TESTS_SUPPORT_IMAGE_H

#include "support_writer.h"

enum { CARD_WIDTH = 64, CARD_HEIGHT = 32 };

void put_card(tl_track *track, uint64_t time_ns, const char *set, uint32_t frames_ago,
              tl_image_encoding encoding, uint8_t grey);

/* Decodes it with libjpeg. */
void assert_card(tl_text jpeg, int grey);

#endif
