#include "convert/chrome_pairs.h"

#include "query/replay.h"

void tl_chrome_add_pairs(tl_chrome *chrome, uint64_t kinds) {
    if (kinds & (TL_KIND(FRAME_BEGIN) | TL_KIND(FRAME_IMAGE)))
        tl_chrome_add_frames(chrome);
}
