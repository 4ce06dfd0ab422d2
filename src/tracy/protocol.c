#include "tracy/protocol.h"

_Static_assert(sizeof(tl_tracy_welcome) == 1170 && sizeof(tl_tracy_query) == 13, "as on the wire");
_Static_assert((int)TL_TRACY_NO_ITEM < (int)TL_TRACY_NO_NUMBER, "an item fits a byte");

#define SIZES(name, in_76, in_82) {in_76, in_82},
static const int sizes[][2] = {TL_TRACY_ITEMS(SIZES)};

bool tl_tracy_protocol_of(uint32_t version, tl_tracy_protocol *protocol) {
    if (version != TL_TRACY_0_13 && version != TL_TRACY_0_14)
        return false;
    *protocol = (tl_tracy_protocol){.version = version};
    memset(protocol->item, TL_TRACY_NO_ITEM, sizeof protocol->item);
    memset(protocol->number, TL_TRACY_NO_NUMBER, sizeof protocol->number);
    uint8_t number = 0;
    for (size_t item = 0; item < TL_COUNT(sizes); item++) {
        int size = sizes[item][version == TL_TRACY_0_14];
        if (size < 0)
            continue;
        protocol->item[number] = (uint8_t)item;
        protocol->number[item] = number++;
        protocol->size[item] = (uint8_t)size;
    }
    return true;
}
