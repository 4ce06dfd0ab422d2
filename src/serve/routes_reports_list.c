#include "serve/routes_reports_list.h"

#include "os/os.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

enum { KEPT_ROWS = 10000, KEPT_TEXT = 8 << 20, KEPT_RESULTS = 16, KEPT_BYTES = 32 << 20 };
enum { USUAL_LIMIT = 100, MOST_LIMIT = 1000 };
/* A growing file is different at every request. So there, the result of a query that took over a
 * second stands for this many times as long as it took. */
enum { FRESH_TIMES = 4 };

/* What decides the rows, before they are searched and sorted. It has no padding. */
typedef struct {
    bool (*gather)(const tl_list *, tl_trace *, tl_listing *, tl_buffer *);
    const tl_timeline *timeline;
    uint64_t options[3], from_ns, to_ns, origin_ns, wall_ns, process;
} subject;

/* It never changes once it is made, but for `used_ns`. */
typedef struct {
    subject subject;
    uint64_t file_size, fresh_until_ns, used_ns;
    tl_keeping keeping; /* it owns the `search` */
    tl_listing listing;
    tl_table table;
    tl_buffer members;
} result;

typedef struct {
    tl_request *request;
    const tl_list *list;
    subject subject;
    tl_keeping keeping;
    tl_listing listing; /* empty, with the order that is asked for */
    uint64_t offset, limit;
} question;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static result *results[KEPT_RESULTS]; /* under `lock`; null where there is none */

static void result_free(result *self) {
    if (!self)
        return;
    tl_listing_abandon(&self->listing);
    tl_buffer_free(&self->table.order);
    tl_buffer_free(&self->members);
    free((void *)self->keeping.search);
    free(self);
}

/* One with no rows yet, or null. */
static result *result_make(const question *asked) {
    result *self = malloc(sizeof *self);
    if (!self)
        return NULL;
    *self = (result){asked->subject, asked->request->trace->size, .keeping = asked->keeping,
                     .listing = asked->listing, .members = tl_buffer_make(&tl_heap)};
    self->table.order = tl_buffer_make(&tl_heap);
    self->listing.keeping = &self->keeping;
    if (asked->keeping.search && !(self->keeping.search = strdup(asked->keeping.search))) {
        result_free(self);
        return NULL;
    }
    return self;
}

static bool result_finish(result *self) {
    self->table = tl_listing_table(&self->listing);
    return !self->listing.failed && !self->members.failed;
}

/* ---- Which result will do ---- */

static bool is_about(const result *self, const question *asked) {
    return self && memcmp(&self->subject, &asked->subject, sizeof(subject)) == 0 &&
           (self->file_size == asked->request->trace->size ||
            (asked->request->snapshot->growing && tl_os_monotonic_ns() < self->fresh_until_ns));
}

static bool has_same_search(const result *self, const question *asked) {
    const char *own = self->keeping.search, *other = asked->keeping.search;
    return own && other ? strcmp(own, other) == 0 : own == other;
}

static bool has_the_page(const result *self, const question *asked) {
    const tl_listing *rows = &self->listing;
    if (rows->sort != asked->listing.sort || rows->reversed != asked->listing.reversed ||
        !has_same_search(self, asked) || asked->offset < self->keeping.skip)
        return false;
    return !rows->stopped ||
           asked->offset - self->keeping.skip + asked->limit <= self->table.row_count;
}

/* Then they are also held in the order that they came in. */
static bool has_every_row(const result *self, const question *asked) {
    return self->table.row_count == self->listing.count && !self->listing.has_cutoff &&
           (!self->keeping.search || has_same_search(self, asked));
}

static result *find(const question *asked, bool (*fits)(const result *, const question *)) {
    for (size_t i = 0; i < KEPT_RESULTS; i++) {
        if (is_about(results[i], asked) && fits(results[i], asked)) {
            results[i]->used_ns = tl_os_monotonic_ns();
            return results[i];
        }
    }
    return NULL;
}

static size_t weight_of(const result *self) {
    return self->listing.cells.size + self->listing.text.size;
}

/* Takes `added` over, and drops those that were used longest ago until it fits. */
static void keep(result *added) {
    added->used_ns = tl_os_monotonic_ns();
    for (;;) {
        size_t weight = weight_of(added);
        result **vacant = NULL, **oldest = NULL;
        for (result **slot = results; slot < results + KEPT_RESULTS; slot++) {
            weight += *slot ? weight_of(*slot) : 0;
            if (!*slot)
                vacant = slot;
            else if (!oldest || (*slot)->used_ns < (*oldest)->used_ns)
                oldest = slot;
        }
        if (!oldest || (vacant && weight <= KEPT_BYTES)) {
            *(vacant ? vacant : results) = added;
            return;
        }
        result_free(*oldest);
        *oldest = NULL;
    }
}

/* ---- Answering ---- */

/* Some texts come with a number, which the command line has no use for but the page has. */
static void add_numbers(tl_buffer *out, const tl_list *list, const tl_value *row) {
    const struct {
        const char *column, *member;
    } numbers[] = {{"name", list->name_number},
                   {"thread", "layout_thread"},
                   {"zone", "zone_color"},
                   {"holder_zone", "holder_zone_color"}};
    for (size_t i = 0; i < TL_COUNT(numbers); i++) {
        size_t column = tl_columns_find(list->columns, numbers[i].column);
        if (numbers[i].member && column < list->columns.count)
            tl_text_format(out, ",\"%s\":%" PRIu64, numbers[i].member, row[column].number);
    }
}

static void add_page(const question *asked, const result *from) {
    tl_buffer *out = &asked->request->body;
    const tl_list *list = asked->list;
    uint64_t first = asked->offset - from->keeping.skip;
    uint64_t end = tl_min(first + asked->limit, from->table.row_count);
    tl_value row[TL_TABLE_COLUMN_LIMIT];
    tl_buffer_add_string(out, "{\"rows\":[");
    for (uint64_t place = first; place < end; place++) {
        tl_table_row(&from->table, place, row);
        tl_buffer_add_string(out, place > first ? ",\n{" : "\n{");
        tl_row_members_json(out, list->columns, row);
        add_numbers(out, list, row);
        tl_buffer_add_byte(out, '}');
    }
    if (from->listing.stopped)
        tl_buffer_add_string(out, "],\"total\":null");
    else
        tl_text_format(out, "],\"total\":%" PRIu64, from->listing.count);
    if (from->listing.sort != TL_UNSORTED && from->table.row_count < from->listing.count)
        tl_text_format(out, ",\"reach\":%zu", from->table.row_count);
    else
        tl_buffer_add_string(out, ",\"reach\":null");
    tl_buffer_add(out, from->members.data, from->members.size);
    tl_buffer_add_byte(out, '}');
}

static bool answer_from_kept(const question *asked) {
    const result *found = find(asked, has_the_page);
    if (found) {
        add_page(asked, found);
        return true;
    }
    found = find(asked, has_every_row);
    result *made = found ? result_make(asked) : NULL;
    if (!made)
        return false;
    tl_table unsorted = found->table;
    unsorted.order = tl_buffer_make(&tl_heap);
    tl_listing_add_table(&made->listing, &unsorted);
    tl_buffer_add(&made->members, found->members.data, found->members.size);
    bool ok = result_finish(made);
    if (ok)
        add_page(asked, made);
    result_free(made);
    return ok;
}

/* Null when out of memory, or cancelled. */
static result *read_file(const question *asked) {
    tl_trace *trace = asked->request->trace;
    uint64_t began_ns = tl_os_monotonic_ns();
    result *made = result_make(asked);
    if (!made || !asked->list->gather(asked->list, trace, &made->listing, &made->members) ||
        !result_finish(made) || tl_trace_is_cancelled(trace)) {
        result_free(made);
        return NULL;
    }
    uint64_t took_ns = tl_os_monotonic_ns() - began_ns;
    if (took_ns > TL_SECOND)
        made->fresh_until_ns = began_ns + (1 + FRESH_TIMES) * took_ns;
    return made;
}

static bool answer_from_file(question *asked) {
    result *made = read_file(asked);
    if (made && !has_the_page(made, asked) && asked->keeping.skip != asked->offset) {
        result_free(made); /* the rows before the page had all the text that is kept */
        asked->keeping.skip = asked->offset;
        made = read_file(asked);
    }
    if (!made)
        return tl_request_fail(asked->request, 500, "out of memory");
    add_page(asked, made);
    pthread_mutex_lock(&lock);
    keep(made);
    pthread_mutex_unlock(&lock);
    return true;
}

static bool read_order(question *asked) {
    tl_request *request = asked->request;
    const tl_list *list = asked->list;
    uint64_t reverse = 0;
    if (!tl_request_number(request, "reverse", 1, &reverse))
        return false;
    asked->listing = (tl_listing){
        .columns = list->columns, .sort = TL_UNSORTED, .reversed = reverse, .limit = KEPT_ROWS};
    const char *sort = tl_request_text(request, "sort");
    tl_error error;
    if (!tl_listing_sort_by(&asked->listing, sort ? sort : list->sort, &error))
        return tl_request_fail(request, 400, "%s", error.message);

    const char *set = tl_request_text(request, "set"), *search = tl_request_text(request, "search");
    asked->keeping = (tl_keeping){.text_limit = KEPT_TEXT,
                                  .search = search && *search ? search : set,
                                  .searched = tl_columns_find(list->columns, list->searched),
                                  .whole = set != NULL};
    /* Rows that are kept from the first can be sorted again. */
    if (asked->listing.sort == TL_UNSORTED && asked->offset + asked->limit > KEPT_ROWS)
        asked->keeping.skip = asked->offset;
    return true;
}

bool tl_list_answer(tl_request *request, tl_list list) {
    question asked = {request, &list, .limit = USUAL_LIMIT};
    list.filter = TL_KEEP_ALL;
    if (!tl_request_number(request, "from_ns", UINT64_MAX, &list.filter.from_ns) ||
        !tl_request_number(request, "to_ns", UINT64_MAX, &list.filter.to_ns) ||
        !tl_request_number(request, "offset", INT64_MAX, &asked.offset) ||
        !tl_request_number(request, "limit", MOST_LIMIT, &asked.limit) ||
        !tl_request_process(request, &list.filter.processes) || !read_order(&asked))
        return false;
    if (list.filter.from_ns > list.filter.to_ns)
        return tl_request_fail(request, 400, "from_ns is later than to_ns");
    request->trace->skips_checks = true;
    const tl_file_header *header = &request->trace->header;
    asked.subject = (subject){list.gather,         request->timeline, {0},
                              list.filter.from_ns, list.filter.to_ns, header->origin_ns,
                              header->wall_ns,     request->process};
    memcpy(asked.subject.options, list.options, sizeof list.options);

    pthread_mutex_lock(&lock);
    bool answered = answer_from_kept(&asked);
    pthread_mutex_unlock(&lock);
    return answered || answer_from_file(&asked);
}
