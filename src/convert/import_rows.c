#include "convert/import_rows.h"

#include <stdlib.h>

enum { LONGEST_NAME = 4096 };
/* Commands choose a process by its pid, so one with a text for that gets a number that no system
 * gives out, as in the export. */
enum { SPARE_PIDS = 10000000 };

static bool is_process(const tl_row_state *row) {
    return row->process == row;
}

static tl_row_state **rows_in(const tl_buffer *list) {
    return TL_ITEMS(tl_row_state *, list);
}

static size_t count_in(const tl_buffer *list) {
    return list->size / sizeof(void *);
}

/* With no `process`, it is one. */
static tl_row_state *add_row(tl_import_rows *self, tl_buffer *list, tl_pair ids,
                             tl_row_state *process) {
    tl_row_state *row = tl_buffer_reserve(list, sizeof(void *)) ? calloc(1, sizeof *row) : NULL;
    self->importer->failed |= !row;
    if (!row)
        return NULL;
    tl_buffer_add(list, &row, sizeof(void *));
    row->process = process ? process : row;
    row->last_start_ns = TL_NO_TIME;
    row->pid = row->tid = row->name = row->group = row->open = row->waiting =
        tl_buffer_make(&tl_heap);
    tl_buffer_add(&row->pid, ids.first.data, ids.first.size);
    tl_buffer_add(&row->tid, ids.second.data, ids.second.size);
    return row;
}

static void free_row(tl_import_rows *self, tl_row_state *row) {
    if (row->track)
        tl_writer_end_track(self->writer, row->track);
    if (row->overlaps)
        tl_writer_end_track(self->writer, row->overlaps);
    tl_buffer *buffers[] = {&row->pid,   &row->tid,  &row->name,
                            &row->group, &row->open, &row->waiting};
    for (size_t i = 0; i < TL_COUNT(buffers); i++) {
        self->importer->failed |= buffers[i]->failed;
        tl_buffer_free(buffers[i]);
    }
    free(row);
}

static tl_row_state *find(tl_import_rows *self, tl_pair ids) {
    uint32_t number = tl_import_table_find(&self->importer->rows, ids.first, ids.second, false);
    if (number)
        return rows_in(&self->numbered)[number - 1];
    for (size_t i = 0; i < count_in(&self->others); i++) {
        tl_row_state *row = rows_in(&self->others)[i];
        if (tl_text_equal(tl_buffer_text(&row->tid), ids.second) &&
            tl_text_equal(tl_buffer_text(&row->pid), ids.first))
            return row;
    }
    if (TL_IS(ids.second, TL_ID_OF_PROCESS))
        return add_row(self, &self->others, ids, NULL);
    tl_row_state *process = find(self, (tl_pair){ids.first, tl_text_of(TL_ID_OF_PROCESS)});
    return process ? add_row(self, &self->others, ids, process) : NULL;
}

tl_row_state *tl_import_rows_find(tl_import_rows *self, const tl_import_ref *row) {
    return row->number ? rows_in(&self->numbered)[row->number - 1] : find(self, row->pair);
}

/* A process has its number before any of its threads. */
tl_import_rows tl_import_rows_make(tl_importer *importer, tl_writer *writer) {
    tl_import_rows self = {importer, writer, tl_buffer_make(&tl_heap), tl_buffer_make(&tl_heap), 0};
    for (uint32_t number = 1; number <= importer->rows.count && !importer->failed; number++) {
        tl_pair ids = tl_import_table_get(&importer->rows, number);
        tl_row_state *row =
            add_row(&self, &self.numbered, ids,
                    TL_IS(ids.second, TL_ID_OF_PROCESS)
                        ? NULL
                        : find(&self, (tl_pair){ids.first, tl_text_of(TL_ID_OF_PROCESS)}));
        if (row)
            row->number = number;
    }
    return self;
}

void tl_import_rows_drop_others(tl_import_rows *self, bool with_processes) {
    tl_row_state **rows = rows_in(&self->others);
    size_t kept = 0;
    for (size_t i = 0; i < count_in(&self->others); i++) {
        if (with_processes || !is_process(rows[i]))
            free_row(self, rows[i]);
        else
            rows[kept++] = rows[i];
    }
    self->others.size = kept * sizeof(void *);
}

void tl_import_rows_free(tl_import_rows *self) {
    tl_import_rows_drop_others(self, true);
    for (size_t i = 0; i < count_in(&self->numbered); i++)
        free_row(self, rows_in(&self->numbered)[i]);
    tl_buffer_free(&self->numbered);
    tl_buffer_free(&self->others);
}

static void set_text(tl_import_rows *self, tl_buffer *kept, tl_text text) {
    tl_import_skip_parts(self->importer, "ends of texts that were too long", TL_NAMELESS,
                         text.size > LONGEST_NAME);
    kept->size = 0;
    tl_buffer_add(kept, text.data, tl_min(text.size, LONGEST_NAME));
}

void tl_import_rows_describe(tl_import_rows *self, tl_row_state *row, const tl_import_item *item) {
    tl_decimal index;
    if (item->kind == TL_IMPORT_LABELS) {
        set_text(self, &row->group, item->text);
    } else if (item->kind == TL_IMPORT_NAME) {
        set_text(self, &row->name, item->text);
        if (!is_process(row)) {
            set_text(self, &row->group, item->more);
            row->kind = (tl_track_kind)item->code;
        }
        row->system_id = item->value;
    } else if (!tl_decimal_of(item->text, &index) ||
               !tl_decimal_scale(&index, 0, &row->sort_index)) {
        row->sort_index = 0;
    }
}

/* Its name goes in the importer's label. An id that is no system's is the name, for want of one. */
static uint32_t identify(tl_import_rows *self, const tl_row_state *row) {
    tl_text id = tl_buffer_text(is_process(row) ? &row->pid : &row->tid);
    tl_buffer *label = &self->importer->label;
    uint64_t number = row->system_id - 1;
    bool is_number = (row->system_id || tl_import_unsigned(id, &number)) && number <= UINT32_MAX;
    label->size = 0;
    tl_buffer_add(label, row->name.data, row->name.size);
    if (!label->size && !is_number && !TL_IS(id, TL_ID_MISSING))
        tl_buffer_add(label, id.data, id.size);
    return is_number ? (uint32_t)number : 0;
}

uint32_t tl_import_rows_process(tl_import_rows *self, tl_row_state *row) {
    tl_row_state *process = row->process;
    if (process->process_id)
        return process->process_id;
    uint32_t system_id = identify(self, process);
    if (!system_id && !process->system_id && !TL_IS(tl_buffer_text(&process->pid), "0") &&
        !TL_IS(tl_buffer_text(&process->pid), TL_ID_MISSING))
        system_id = SPARE_PIDS + ++self->spare_pids;
    tl_buffer *label = &self->importer->label;
    bool has_both = label->size && process->group.size;
    tl_buffer_add_string(label, has_both ? " (" : "");
    tl_buffer_add(label, process->group.data, process->group.size);
    tl_buffer_add_string(label, has_both ? ")" : "");
    return process->process_id =
               tl_writer_add_process(self->writer, system_id, tl_buffer_text(label));
}

tl_track *tl_import_rows_track(tl_import_rows *self, tl_row_state *row) {
    if (row->track)
        return row->track;
    tl_writer *writer = self->writer;
    uint32_t process = tl_import_rows_process(self, row);
    if (is_process(row))
        return row->track = tl_writer_add_process_track(writer, process);
    uint32_t system_id = identify(self, row);
    tl_text name = tl_buffer_text(&self->importer->label);
    row->track = row->kind ? tl_writer_add_named_track(writer, process, row->kind, name)
                           : tl_writer_add_track(writer, process, system_id);
    if (row->track && !row->kind && name.size)
        tl_writer_name_track(writer, row->track, name);
    if (row->track && row->group.size)
        tl_writer_group_track(writer, row->track, tl_buffer_text(&row->group));
    return row->track;
}

tl_track *tl_import_rows_overlaps(tl_import_rows *self, tl_row_state *row) {
    if (row->overlaps)
        return row->overlaps;
    uint32_t process = tl_import_rows_process(self, row);
    tl_buffer *label = &self->importer->label;
    (void)identify(self, row);
    if (!label->size && !is_process(row)) {
        tl_buffer_add_string(label, "thread ");
        if (!TL_IS(tl_buffer_text(&row->tid), TL_ID_MISSING))
            tl_buffer_add(label, row->tid.data, row->tid.size);
    }
    tl_buffer_add_string(label, " (overlapping)");
    return row->overlaps = tl_writer_add_named_track(self->writer, process, TL_TRACK_CUSTOM,
                                                     tl_buffer_text(label));
}

static int compare_places(const tl_row_state *a, const tl_row_state *b) {
    if (a->sort_index != b->sort_index)
        return a->sort_index < b->sort_index ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

static int compare_rows(const void *left, const void *right) {
    const tl_row_state *a = *(tl_row_state *const *)left, *b = *(tl_row_state *const *)right;
    return a->process != b->process ? compare_places(a->process, b->process) : compare_places(a, b);
}

/* Our own export lists only what its trace had, and in that order. */
void tl_import_rows_list(tl_import_rows *self) {
    tl_buffer sorted = tl_buffer_make(&tl_heap);
    tl_buffer_add(&sorted, self->numbered.data, self->numbered.size);
    bool is_own = self->importer->is_own;
    const tl_import_row_use *uses = TL_ITEMS(tl_import_row_use, &self->importer->row_uses);
    if (sorted.size && !is_own)
        qsort(sorted.data, count_in(&sorted), sizeof(void *), compare_rows);
    for (size_t i = 0; i < count_in(&sorted); i++)
        if (is_own || uses[rows_in(&sorted)[i]->number].has_events)
            (void)tl_import_rows_track(self, rows_in(&sorted)[i]);
    self->importer->failed |= sorted.failed;
    tl_buffer_free(&sorted);
}
