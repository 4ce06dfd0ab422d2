/* Machine code to text, by Capstone. It is loaded at first use: relocating its tables would
 * otherwise slow the start of every command, and so of every recorded program. */
#ifndef TL_QUERY_DISASSEMBLY_DECODE_H
#define TL_QUERY_DISASSEMBLY_DECODE_H

#include "base/bytes.h"
#include "base/error.h"

typedef struct tl_decoder tl_decoder;

typedef struct {
    uint32_t size;   /* at least 1 */
    bool is_known;   /* otherwise the text is "(unknown)" */
    uint64_t target; /* of a direct jump or call; otherwise 0 */
    char text[200];
} tl_decoded;

/* `machine` is ELF's. Null on failure. */
tl_decoder *tl_decoder_open(uint32_t machine, bool att, tl_error *error);
/* It may be null. */
void tl_decoder_close(tl_decoder *decoder);

/* Takes one instruction from `size` bytes, which is not 0. */
void tl_decoder_take(tl_decoder *decoder, const uint8_t *bytes, size_t size, uint64_t address,
                     tl_decoded *decoded);

#endif
