/* A small sampled program for a TRACE that is made by hand, with its source and its x86-64 code.
 *
 *   main    src/game.c:20   calls update
 *   update  src/game.c:10   calls HOSTILE_NAME at line 11, and has clamp inlined at line 12
 *
 * Its 100 samples of time are a millisecond apart, and 10 more count cache misses. */
#ifndef TESTS_SUPPORT_HOT_H
#define TESTS_SUPPORT_HOT_H

#include "support_stacks.h"

#define HOSTILE_NAME "<img src=x onerror=alert(1)>;\"\x1b[2J"
#define HOSTILE_LINE "</script><b>\x1b[31m\xff"

/* After trace_start. It finishes the trace. */
void write_sampled_program(void);

/* `calls` is innermost first, and ends with zeros. */
void put_symbol(tl_stack_frame frame, uint64_t code_start, uint64_t code_size,
                const tl_call *calls);
#define CALL(function, file, line)                                                                 \
    { tl_text_of(function), tl_text_of(file), line }
#define CALLS(...) ((const tl_call[]){__VA_ARGS__, {.line = 0}})

void put_code(tl_stack_frame start, tl_text bytes);
void put_source(const char *path, tl_text text);

/* As put_sample, with any frames, counter and period (tl_sample_extra). */
void put_frames(const tl_track *thread, uint64_t time_ns, uint64_t extra,
                const tl_stack_frame *frames, size_t count);

#endif
