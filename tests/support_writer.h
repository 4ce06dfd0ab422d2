/* Making TRACE by hand, for tests that must know every time in it. One is made at a time. */
#ifndef TESTS_SUPPORT_WRITER_H
#define TESTS_SUPPORT_WRITER_H

#include "format/writer.h"
#include "support.h"

/* The trace's origin is 0, so its times are those that reports give. */
extern tl_writer trace_writer;

/* Starts TRACE with one process, "game", whose pid is 10 and whose id in the file is 1. */
void trace_start(void);
/* Ends blocks and spans after very few events from here on. */
void trace_small_blocks(size_t block_events, size_t span_events);
void trace_finish(uint64_t time_ns);

/* Adds a process, and returns the track for its records of no thread. */
tl_track *trace_process(uint32_t pid, const char *program);
/* Of the process last added. */
void trace_fact(tl_fact_kind kind, const char *text);

/* A thread of the process last added. */
tl_track *trace_thread(uint32_t system_id, const char *name);

/* A site in src/game.c, function run. */
tl_site site_at(const char *name, uint32_t line);
tl_site site_in(const char *channel, const char *name, uint32_t line);

void put_begin(tl_track *track, uint64_t time_ns, tl_site site);
void put_end(tl_track *track, uint64_t time_ns);

/* A null track is no thread. PUT(main, 50, ALLOC, site_at("", 7), .value = 0x10, .extra = 64) */
void put_record(tl_track *track, tl_site site, tl_record record);
#define PUT(track, time, name, site, ...)                                                          \
    put_record(track, site, (tl_record){.kind = TL_RECORD_##name, .time_ns = (time), __VA_ARGS__})

/* The channel goes on or off at that moment. */
void put_switch(uint64_t time_ns, const char *channel, bool on);

/* The given members of each row, as "a,1 b,2 ". `keys` is a list such as "name,count". */
const char *rows_of(const json_t *rows, const char *keys);

/* The same for the exported events whose phase is one of these letters. */
const char *exported_rows(const char *phases, const char *keys);

/* Info's problems in the same form: kind, line and count. */
const char *problem_places(void);

/* A record of thread "t0", "t1" and so on, inside a zone of its own unless `zone` is null. */
typedef struct {
    size_t thread;
    const char *zone, *name;
    uint32_t line;
    tl_record record;
} planned_record;

/* Records are planned in order of time. The whole of TRACE is then written from them, in tiny
 * blocks and spans, with some threads far ahead of others. That frees the plan. */
void plan_record(tl_buffer *plan, planned_record record);
void write_plan(tl_buffer *plan, size_t thread_count);

#endif
