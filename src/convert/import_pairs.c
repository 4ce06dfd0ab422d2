/* Each thread's "B" and "E" events, in order of time, into whole zones. An end closes the innermost
 * begin, whatever their names. */
#include "convert/import_internal.h"

enum { MOST_BYTES = 32 << 20 }; /* of the begins that one thread has open */

/* A zone of no length that starts with the one around it has to keep its place among that one's
 * other children. So it stays on the stack, closed, until it can be given that one's rank. */
typedef struct {
    tl_sort_key key;
    size_t offset, size, end_size; /* in `bytes`: the begin, and once closed, its end's details */
    uint32_t parent;               /* 1 + its place; 0 for none */
    uint32_t depth;
} begin;

typedef struct {
    tl_importer *importer;
    tl_buffer stack, bytes;
    uint32_t innermost; /* 1 + its place; 0 for none */
    uint64_t ignored;   /* begins inside that, for which there was no room */
} pairing;

static begin *begin_at(const pairing *self, uint32_t number) {
    return &TL_ITEMS(begin, &self->stack)[number - 1];
}

static size_t weight(const pairing *self) {
    return self->stack.size + self->bytes.size;
}

static void open_zone(pairing *self, const tl_sort_key *key, tl_text bytes) {
    uint32_t depth = self->innermost ? begin_at(self, self->innermost)->depth + 1 : 0;
    if (self->ignored || depth == TL_DEPTH_LIMIT || weight(self) > MOST_BYTES) {
        self->ignored++;
        tl_import_skip_events(self->importer, "begins inside too many others", TL_NAMELESS, 1);
        return;
    }
    tl_buffer_add(&self->stack,
                  &(begin){*key, self->bytes.size, bytes.size, 0, self->innermost, depth},
                  sizeof(begin));
    tl_buffer_add(&self->bytes, bytes.data, bytes.size);
    self->innermost = (uint32_t)TL_LENGTH(begin, &self->stack);
    self->importer->failed |= self->stack.failed || self->bytes.failed;
}

static void submit(pairing *self, const begin *zone, uint64_t rank, uint64_t duration_ns,
                   tl_text end_details) {
    tl_importer *importer = self->importer;
    tl_import_item item;
    tl_import_item_read(&item,
                        (tl_text){(const char *)self->bytes.data + zone->offset, zone->size});
    item.key = zone->key;
    item.key.rank = rank;
    item.kind = TL_IMPORT_ZONE;
    item.extra = 1 + zone->depth;
    item.duration_ns = duration_ns;
    if (duration_ns == UINT64_MAX) {
        importer->result->counts[TL_IMPORTED_UNMATCHED_BEGINS]++;
        item.duration_ns = 0;
        item.code = TL_ZONE_UNFINISHED;
        item.flags = TL_IMPORT_ENDLESS;
    }
    if (end_details.size && item.text.size + end_details.size > TL_IMPORT_ARGUMENTS_LIMIT) {
        tl_import_skip_parts(importer, "arguments of ends, past the limit of one event",
                             TL_NAMELESS, 1);
    } else if (end_details.size) {
        importer->details.size = 0;
        tl_buffer_add(&importer->details, item.text.data, item.text.size);
        tl_buffer_add(&importer->details, end_details.data, end_details.size);
        item.text = tl_buffer_text(&importer->details);
    }
    tl_import_submit(importer, &item);
}

/* Its end's details go straight after it, though closed children may have come between. */
static void defer(pairing *self, begin *zone, tl_text end_details) {
    if (!end_details.size)
        return;
    if (!tl_buffer_reserve(&self->bytes, zone->size + end_details.size)) {
        self->importer->failed = true;
        return;
    }
    size_t offset = self->bytes.size;
    tl_buffer_add(&self->bytes, self->bytes.data + zone->offset, zone->size);
    tl_buffer_add(&self->bytes, end_details.data, end_details.size);
    zone->offset = offset;
    zone->end_size = end_details.size;
}

/* A duration of UINT64_MAX is for one that never ends. */
static void close_zone(pairing *self, uint64_t duration_ns, tl_text end_details) {
    uint32_t number = self->innermost;
    begin *zone = begin_at(self, number);
    self->innermost = zone->parent;
    bool starts_with_parent =
        zone->parent && begin_at(self, zone->parent)->key.time_ns == zone->key.time_ns;
    if (!duration_ns && starts_with_parent && weight(self) < MOST_BYTES / 2) {
        defer(self, zone, end_details);
        return;
    }
    uint64_t rank = duration_ns == UINT64_MAX           ? TL_RANK_ENDLESS
                    : duration_ns || starts_with_parent ? TL_RANK_OF_ZONE(duration_ns)
                                                        : TL_RANK_FIRST;
    submit(self, zone, rank, duration_ns, end_details);
    const begin *end = TL_ITEMS(begin, &self->stack) + TL_LENGTH(begin, &self->stack);
    for (const begin *inner = zone + 1; inner < end; inner++)
        submit(self, inner, rank, 0,
               (tl_text){(const char *)self->bytes.data + inner->offset + inner->size,
                         inner->end_size});
    self->bytes.size = zone->offset;
    self->stack.size = (number - 1) * sizeof(begin);
}

static void take_end(pairing *self, const tl_sort_key *key, tl_text bytes) {
    tl_import_item end;
    tl_import_item_read(&end, bytes);
    if (self->ignored) {
        self->ignored--;
    } else if (self->innermost) {
        close_zone(self, (uint64_t)(key->time_ns - begin_at(self, self->innermost)->key.time_ns),
                   end.text);
    } else {
        self->importer->result->counts[TL_IMPORTED_UNMATCHED_ENDS]++;
        tl_import_detail detail;
        for (tl_input details = tl_input_of(end.text); tl_input_more(&details);) {
            tl_import_detail_read(&detail, &details);
            tl_import_skip_parts(self->importer, "arguments of ends with no begin", TL_NAMELESS, 1);
        }
        tl_import_submit(self->importer,
                         &(tl_import_item){*key, TL_IMPORT_RECORD, TL_RECORD_PROBLEM, 0, end.row,
                                           end.site, .value = 1,
                                           .extra = TL_PROBLEM_MISMATCHED_END});
    }
}

static void end_thread(pairing *self) {
    while (self->innermost && !self->importer->failed)
        close_zone(self, UINT64_MAX, TL_NAMELESS);
    self->ignored = 0;
}

void tl_import_pair_zones(tl_importer *importer) {
    pairing self = {importer, tl_buffer_make(&tl_heap), .bytes = tl_buffer_make(&tl_heap)};
    tl_sort_key key;
    tl_text bytes;
    for (uint64_t thread = 0;
         !tl_import_has_failed(importer) && tl_sorter_next(&importer->by_thread, &key, &bytes);
         thread = key.group) {
        if (key.group != thread)
            end_thread(&self);
        if (tl_import_kind_of(bytes) == TL_IMPORT_BEGIN)
            open_zone(&self, &key, bytes);
        else
            take_end(&self, &key, bytes);
    }
    end_thread(&self);
    tl_buffer_free(&self.stack);
    tl_buffer_free(&self.bytes);
}
