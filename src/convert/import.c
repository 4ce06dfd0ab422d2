#include "convert/import_internal.h"

#include "os/os.h"

#include <errno.h>
#include <stdio.h>

enum { WINDOW_SIZE = 256 << 10, RUN_SIZE = 32 << 20, MOST_ROWS = 8192, MOST_SITES = 1 << 16 };

/* A time after this, in 2001, is taken to count from 1970. */
#define EPOCH_SIZED_NS INT64_C(1000000000000000000)

/* ---- What the stages share ---- */

static void skip(tl_importer *self, const char *what, tl_text name, uint64_t count, bool is_event) {
    enum { LONGEST_NAME = 48 };
    if (!count)
        return;
    tl_import_result *result = self->result;
    tl_pair pair = {tl_text_of(what), {name.data, tl_min(name.size, LONGEST_NAME)}};
    uint32_t number = tl_import_table_find(&self->skips, pair.first, pair.second, true);
    if (!number) { /* the table leaves room for these two */
        pair = (tl_pair){tl_text_of(is_event ? "other events" : "other fields"), TL_NAMELESS};
        number = self->skips.count + 1;
        number += number <= result->skip_count && result->skips[number - 1].is_event != is_event;
    }
    tl_import_skip *entry = &result->skips[number - 1];
    if (!entry->count) {
        (void)snprintf(entry->what, sizeof entry->what, pair.second.size ? "%s \"%.*s\"" : "%s%.*s",
                       pair.first.data, (int)pair.second.size, pair.second.data);
        entry->is_event = is_event;
        result->skip_count = tl_max(result->skip_count, number);
    }
    entry->count += count;
}

void tl_import_skip_events(tl_importer *self, const char *what, tl_text name, uint64_t count) {
    skip(self, what, name, count, true);
}

void tl_import_skip_parts(tl_importer *self, const char *what, tl_text name, uint64_t count) {
    skip(self, what, name, count, false);
}

/* A process's rows are together, its own first. Rows that share a group by chance do no harm. */
static uint64_t group_of(const tl_pair *row) {
    uint64_t process = tl_hash(row->first.data, row->first.size) << 32 | UINT64_C(1) << 63;
    return TL_IS(row->second, TL_ID_OF_PROCESS)
               ? process
               : process | (uint32_t)tl_hash(row->second.data, row->second.size) | 1;
}

void tl_import_submit(tl_importer *self, tl_import_item *item) {
    item->key.group = item->row.number ? 0 : group_of(&item->row.pair);
    int64_t time_ns = item->key.time_ns;
    if (time_ns != TL_NO_TIME) {
        int64_t end_ns = time_ns + (int64_t)item->duration_ns;
        self->first_ns = time_ns < self->first_ns ? time_ns : self->first_ns;
        self->last_ns = end_ns > self->last_ns ? end_ns : self->last_ns;
        tl_import_row_use *use = &TL_ITEMS(tl_import_row_use, &self->row_uses)[item->row.number];
        use->has_events = true;
        if (item->kind == TL_IMPORT_ZONE && (!use->has_zones || time_ns > use->latest_ns))
            *use = (tl_import_row_use){true, true, time_ns};
    }
    tl_import_item_sort(item, &self->by_time);
}

/* ---- From start to end ---- */

static void start(tl_importer *self, tl_import_sizes sizes, tl_import_result *result) {
    size_t most_rows = sizes.most_rows ? sizes.most_rows : MOST_ROWS;
    *self = (tl_importer){result,
                          .rows = tl_import_table_make(most_rows),
                          .sites = tl_import_table_make(sizes.most_rows ? most_rows : MOST_SITES),
                          .skips = tl_import_table_make(TL_IMPORT_SKIPS - 2),
                          .first_ns = INT64_MAX,
                          .last_ns = INT64_MIN};
    self->by_thread = self->by_id = self->by_time =
        tl_sorter_make(sizes.run_size ? sizes.run_size : RUN_SIZE);
    self->row_uses = self->facts = self->details = self->label = tl_buffer_make(&tl_heap);
    self->failed = !tl_buffer_extend(&self->row_uses, (most_rows + 1) * sizeof(tl_import_row_use));
}

static void release(tl_importer *self) {
    tl_import_table_free(&self->rows);
    tl_import_table_free(&self->sites);
    tl_import_table_free(&self->skips);
    tl_sorter_free(&self->by_thread);
    tl_sorter_free(&self->by_id);
    tl_sorter_free(&self->by_time);
    tl_buffer_free(&self->row_uses);
    tl_buffer_free(&self->facts);
    tl_buffer_free(&self->details);
    tl_buffer_free(&self->label);
}

static bool check(const tl_importer *self, tl_error *error) {
    int result = self->by_thread.error ? self->by_thread.error
                 : self->by_id.error   ? self->by_id.error
                                       : self->by_time.error;
    if (self->failed || self->facts.failed || self->details.failed || self->label.failed ||
        result == -ENOMEM)
        return tl_error_set(error, "out of memory");
    return !result || tl_error_set(error, "cannot sort the events on disk: %s; TMPDIR says where",
                                   tl_os_error_text(result));
}

static bool read_input(tl_importer *self, const char *input, size_t window_size, tl_error *error) {
    tl_import_source source;
    if (!tl_import_source_open(&source, input, error)) {
        tl_import_source_close(&source);
        return false;
    }
    tl_json json;
    tl_json_start(&json, &source, window_size);
    bool is_empty = tl_json_peek(&json) == TL_JSON_END, is_trace = false;
    uint64_t events = is_empty ? 0 : tl_import_read(self, &json, &is_trace);
    tl_import_own_finish(self);
    bool ok = !json.failed && !source.failed;
    if (source.is_cut && (ok || json.is_cut))
        ok = tl_error_set(error, "%s is cut short inside its gzip data", source.name);
    if (!ok && events && (json.is_cut || (source.is_cut && !json.failed))) {
        self->result->is_cut = ok = true;
        self->result->cut = *error;
    }
    if (!check(self, error))
        ok = false;
    if (ok && !is_trace)
        ok = tl_error_set(error,
                          is_empty ? "%s is empty"
                                   : "%s is JSON, but not a Chrome trace: it has neither "
                                     "\"traceEvents\" nor events with a \"ph\"",
                          source.name);
    tl_json_free(&json);
    tl_import_source_close(&source);
    return ok;
}

typedef struct {
    int descriptor;
    bool has_header;
} output_file;

static int write_out(void *context, const void *data, size_t size) {
    output_file *file = context;
    tl_file_header header;
    if (!file->has_header && size == sizeof header) {
        tl_file_mark_foreign(memcpy(&header, data, size));
        data = &header;
    }
    file->has_header = true;
    return tl_os_write_quietly(file->descriptor, data, size);
}

static uint64_t wall_time_of(const tl_importer *self) {
    if (self->first_ns >= EPOCH_SIZED_NS)
        return (uint64_t)self->first_ns;
    return self->wall_ns >= EPOCH_SIZED_NS ? (uint64_t)(self->wall_ns + self->first_ns) : 0;
}

static bool write_output(tl_importer *self, int descriptor, const char *output, tl_error *error) {
    if (self->first_ns > self->last_ns)
        self->first_ns = self->last_ns = 0;
    int64_t origin_ns = self->first_ns > (int64_t)TL_SECOND ? self->first_ns : (int64_t)TL_SECOND;
    uint64_t duration_ns = self->result->duration_ns = (uint64_t)(self->last_ns - self->first_ns);
    output_file file = {descriptor, false};
    tl_writer writer;
    if (tl_writer_start(&writer, &tl_heap, write_out, &file, (uint64_t)origin_ns,
                        wall_time_of(self))) {
        tl_import_write(self, &writer, origin_ns - self->first_ns);
        if (self->result->is_cut) /* with no END, every command says that it is not complete */
            tl_writer_flush(&writer);
        else
            tl_writer_seal(&writer, (uint64_t)origin_ns + duration_ns, true);
    }
    int result = writer.sink.error;
    self->failed |= result == -ENOMEM;
    self->result->counts[TL_IMPORTED_ZONES] = writer.zones;
    self->result->bytes = writer.sink.bytes;
    tl_writer_free(&writer);
    return check(self, error) && (!result || tl_error_set(error, "cannot write %s: %s", output,
                                                          tl_os_error_text(result)));
}

bool tl_import(const char *input, int descriptor, const char *output, tl_import_sizes sizes,
               tl_import_result *result, tl_error *error) {
    *result = (tl_import_result){0};
    tl_importer self;
    start(&self, sizes, result);
    bool ok = check(&self, error) &&
              read_input(&self, input, sizes.window_size ? sizes.window_size : WINDOW_SIZE, error);
    if (ok) {
        tl_import_pair_zones(&self);
        tl_sorter_free(&self.by_thread);
        tl_import_pair_ids(&self);
        tl_sorter_free(&self.by_id);
    }
    ok = ok && check(&self, error) && write_output(&self, descriptor, output, error);
    release(&self);
    return ok;
}
