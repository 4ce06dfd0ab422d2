#include "support_writer.h"

#include "base/text.h"
#include "os/os.h"

#include <fcntl.h>

tl_writer trace_writer;
static int file;

static int write_out(void *context, const void *data, size_t size) {
    (void)context;
    return tl_os_write(file, data, size);
}

void trace_start(void) {
    unlink(TRACE);
    file = open(TRACE, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    assert_true(
        tl_writer_start(&trace_writer, &tl_heap, write_out, NULL, 0, 1000000000 * TL_SECOND));
    (void)tl_writer_add_process(&trace_writer, 10, tl_text_of("game"));
}

void trace_small_blocks(size_t block_events, size_t span_events) {
    trace_writer.block_events = block_events;
    trace_writer.span_events = span_events;
}

void trace_finish(uint64_t time_ns) {
    tl_writer_seal(&trace_writer, time_ns, true);
    assert_int_equal(trace_writer.sink.error, 0);
    tl_writer_free(&trace_writer);
    close(file);
}

tl_track *trace_process(uint32_t pid, const char *program) {
    tl_track *whole = tl_writer_add_process_track(
        &trace_writer, tl_writer_add_process(&trace_writer, pid, tl_text_of(program)));
    assert_non_null(whole);
    return whole;
}

void trace_fact(tl_fact_kind kind, const char *text) {
    tl_writer_add_fact(&trace_writer, trace_writer.processes, kind, tl_text_of(text));
}

tl_track *trace_thread(uint32_t system_id, const char *name) {
    tl_track *track = tl_writer_add_track(&trace_writer, trace_writer.processes, system_id);
    assert_non_null(track);
    tl_writer_name_track(&trace_writer, track, tl_text_of(name));
    return track;
}

tl_site site_in(const char *channel, const char *name, uint32_t line) {
    return (tl_site){tl_text_of(name), tl_text_of("run"), tl_text_of("src/game.c"), .line = line,
                     .channel = tl_text_of(channel)};
}

tl_site site_at(const char *name, uint32_t line) {
    return site_in("", name, line);
}

void put_begin(tl_track *track, uint64_t time_ns, tl_site site) {
    assert_true(tl_writer_select(&trace_writer, track));
    tl_cell *cell = tl_writer_cell(&trace_writer, tl_writer_site(&trace_writer, &site));
    assert_true(tl_writer_begin(&trace_writer, cell, 1, time_ns));
}

void put_end(tl_track *track, uint64_t time_ns) {
    assert_true(tl_writer_select(&trace_writer, track));
    tl_writer_end(&trace_writer, time_ns);
}

void put_record(tl_track *track, tl_site site, tl_record record) {
    assert_true(tl_writer_select(&trace_writer, track ? track : trace_writer.no_thread));
    record.site = tl_writer_site(&trace_writer, &site);
    tl_writer_record(&trace_writer, &record);
}

void put_switch(uint64_t time_ns, const char *channel, bool on) {
    PUT(NULL, time_ns, CHANNEL, (tl_site){.channel = tl_text_of(channel)}, .value = 1,
        .extra = TL_CHANNEL_SWITCHED | (on ? TL_CHANNEL_ON : 0));
}

const char *rows_of(const json_t *rows, const char *keys) {
    tl_buffer all = tl_buffer_make(&tl_heap);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        for (const char *key = keys, *end; *key; key = end + (*end == ',')) {
            end = strchrnul(key, ',');
            json_t *value = json_object_getn(json_array_get(rows, i), key, (size_t)(end - key));
            if (!value)
                fail_msg("no member '%.*s'", (int)(end - key), key);
            tl_text_format(&all, "%s%c",
                           json_is_string(value) ? json_string_value(value)
                                                 : (char *)keep(json_dumps(value, JSON_ENCODE_ANY)),
                           *end ? ',' : ' ');
        }
    }
    tl_buffer_add_byte(&all, 0);
    return keep(all.data);
}

const char *exported_rows(const char *phases, const char *keys) {
    json_t *events = EXPORTED();
    for (size_t i = json_array_size(events); i--;)
        if (!strchr(phases, *string(json_array_get(events, i), "ph")))
            json_array_remove(events, i);
    return rows_of(events, keys);
}

const char *problem_places(void) {
    return rows_of(json_object_get(INFO(), "problem_list"), "kind,line,count");
}

void plan_record(tl_buffer *plan, planned_record record) {
    tl_buffer_add(plan, &record, sizeof record);
}

void write_plan(tl_buffer *plan, size_t thread_count) {
    const planned_record *records = TL_ITEMS(planned_record, plan);
    size_t count = TL_LENGTH(planned_record, plan),
           *next = keep(calloc(thread_count, sizeof *next));
    tl_track **tracks = keep(calloc(thread_count, sizeof(void *)));
    trace_start();
    trace_small_blocks(1 + random_below(100), 1 + random_below(1000));
    for (uint32_t i = 0; i < thread_count; i++)
        tracks[i] = trace_thread(100 + i, format("t%u", i));
    for (size_t left = count; left;) {
        size_t thread = random_below(thread_count);
        for (size_t turn = random_below(4) ? random_below(20) : random_below(count);
             turn && next[thread] < count;) {
            const planned_record *planned = &records[next[thread]++];
            if (planned->thread != thread)
                continue;
            if (planned->zone)
                put_begin(tracks[thread], planned->record.time_ns, site_at(planned->zone, 1));
            put_record(tracks[thread], site_at(planned->name, planned->line), planned->record);
            if (planned->zone)
                put_end(tracks[thread], planned->record.time_ns);
            turn--;
            left--;
        }
    }
    trace_finish(records[count - 1].record.time_ns);
    tl_buffer_free(plan);
}
