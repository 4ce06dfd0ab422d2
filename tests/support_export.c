#include "support_export.h"

#include "base/text.h"
#include "format/run.h"

#include <ctype.h>

process *export_trace(const char *const *words) {
    const char *all[16] = {TICKLINE, "export", TRACE, "-o", "out", "--format"};
    for (size_t i = 0; words[i]; i++)
        all[6 + i] = words[i];
    return assert_exit(finish(start(all)), 0);
}

const char *read_back(const char *const *words) {
    (void)export_trace(words);
    return assert_exit(RUN(READER_PYTHON, "-I", READER_SCRIPT, words[0], "out"), 0)->output;
}

const char *decoded(bool is_gzipped, const char *schema, const char *message) {
    const char *folder = getenv("TICKLINE_SCHEMAS") ? getenv("TICKLINE_SCHEMAS") : READER_SCHEMAS;
    if (schema && access(format("%s/%s", folder, schema), R_OK) != 0) {
        print_message("skipped: %s is not in %s; TICKLINE_SCHEMAS can name another folder\n",
                      schema, folder);
        skip();
    }
    const char *command = is_gzipped ? "gzip -dc <out >plain && \"$@\" <plain" : "\"$@\" <out";
    process *protoc = schema ? RUN("/bin/sh", "-c", command, "sh", READER_PROTOC, "-I", folder,
                                   "--decode", message, schema)
                             : RUN("/bin/sh", "-c", command, "sh", READER_PROTOC, "--decode_raw");
    char *text = assert_exit(protoc, 0)->output, *to = text;
    for (const char *at = text; *at;) {
        at += strspn(at, " ");
        assert_false(schema && isdigit((unsigned char)*at));
        while (*at && *at != '\n')
            *to++ = *at++;
        at += *at == '\n';
        *to++ = ' ';
    }
    *to = '\0';
    return text;
}

static int compare_lines(const void *first, const void *second) {
    return strcmp(*(char *const *)first, *(char *const *)second);
}

const char *sorted_lines(const char *text) {
    size_t count = count_lines(text);
    char **lines = keep(calloc(count + 1, sizeof *lines)), *rest = keep(strdup(text));
    for (size_t i = 0; i < count; i++)
        lines[i] = strsep(&rest, "\n");
    qsort(lines, count, sizeof *lines, compare_lines);
    char *sorted = keep(calloc(strlen(text) + 1, 1)), *end = sorted;
    for (size_t i = 0; i < count; i++)
        end = stpcpy(stpcpy(end, lines[i]), "\n");
    return sorted;
}

void put_timed(tl_track *track, const char *name, uint64_t start_ns, uint64_t end_ns) {
    put_begin(track, start_ns, site_at(name, 1));
    put_end(track, end_ns);
}

static tl_cell *cell_on(tl_track *track, const char *name) {
    assert_true(tl_writer_select(&trace_writer, track));
    tl_site site = site_at(name, 1);
    return tl_writer_cell(&trace_writer, tl_writer_site(&trace_writer, &site));
}

void put_placed(tl_track *track, const char *name, uint64_t start_ns, uint64_t end_ns) {
    tl_writer_place_zone(&trace_writer, cell_on(track, name), start_ns, end_ns);
}

enum { THREADS = 3, ZONES = 600, DEEPEST = 6 };

typedef struct made_zone {
    struct made_zone *parent;
    const char *name;
    size_t thread, depth;
    uint64_t start_ns, end_ns;
} made_zone;

/* The file has a code of its own for a zone with nothing inside. */
static void put_leaf(tl_track *track, const made_zone *zone) {
    tl_cell *cell = cell_on(track, zone->name);
    tl_run run;
    if (!tl_run_open(&run, &trace_writer, zone->start_ns))
        abort();
    tl_run_leaf(&run, cell, zone->start_ns, zone->end_ns);
    tl_run_close(&run);
}

static void add_path(tl_buffer *out, const made_zone *zone, uint64_t from_ns) {
    if (zone->parent && zone->parent->start_ns >= from_ns) {
        add_path(out, zone->parent, from_ns);
        tl_buffer_add_byte(out, '>');
    }
    tl_buffer_add_string(out, zone->name);
}

const char *write_crowded_zones(uint64_t from_ns, uint64_t to_ns) {
    made_zone *zones = keep(calloc(ZONES, sizeof *zones));
    made_zone *tops[THREADS] = {0};
    tl_track *tracks[THREADS];
    uint64_t now_ns = 0;
    trace_start();
    trace_small_blocks(7, 40);
    for (uint32_t i = 0; i < THREADS; i++)
        tracks[i] = trace_thread(10 + i, format("t%u", i));
    for (size_t count = 0; count < ZONES;) {
        size_t thread = random_below(THREADS);
        made_zone *top = tops[thread];
        now_ns += random_below(8) == 0;
        if (top && (top->depth == DEEPEST || random_below(3) == 0)) {
            if (random_below(8) == 0) {
                top->name = format("%s'", top->name);
                tl_writer_rename(&trace_writer, (uint32_t)top->depth + 1,
                                 cell_on(tracks[thread], top->name), now_ns);
            }
            put_end(tracks[thread], top->end_ns = now_ns);
            tops[thread] = top->parent;
            continue;
        }
        zones[count] = (made_zone){
            top, format("z%zu", count), thread, top ? top->depth + 1 : 0, now_ns, UINT64_MAX};
        made_zone *zone = &zones[count++];
        if (random_below(4)) {
            put_begin(tracks[thread], now_ns, site_at(zone->name, 1));
            tops[thread] = zone;
            continue;
        }
        zone->end_ns = now_ns += random_below(4) == 0;
        put_leaf(tracks[thread], zone);
    }
    trace_finish(++now_ns);
    tl_buffer out = tl_buffer_make(&tl_heap);
    for (const made_zone *zone = zones; zone < zones + ZONES; zone++) {
        if (zone->start_ns < from_ns || zone->start_ns >= to_ns)
            continue;
        tl_text_format(&out, "t%zu ", zone->thread);
        add_path(&out, zone, from_ns);
        tl_text_format(&out, " %ju+%ju\n", (uintmax_t)zone->start_ns,
                       (uintmax_t)(tl_min(zone->end_ns, now_ns) - zone->start_ns));
    }
    tl_buffer_add_byte(&out, '\0');
    return sorted_lines(keep(out.data));
}
