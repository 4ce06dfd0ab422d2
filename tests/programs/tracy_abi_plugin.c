/* Built under two names of one length, so that the loader puts each where the other was. */
#include "tracy_abi.h"

const void *run(void);

/* Returns where its location is. */
const void *run(void) {
    static const location where = {NAME, "run", "plugin.c", 1, 0};
    ___tracy_emit_zone_end(___tracy_emit_zone_begin(&where, 1));
    ___tracy_emit_gpu_zone_begin((struct ___tracy_gpu_zone_begin_data){(uintptr_t)&where, 0, 3});
    ___tracy_emit_gpu_zone_end((struct ___tracy_gpu_zone_end_data){1, 3});
    for (uint16_t query = 0; query < 2; query++)
        ___tracy_emit_gpu_time((struct ___tracy_gpu_time_data){query, query, 3});
    return &where;
}
