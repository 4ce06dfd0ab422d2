/* pprof's format: one gzipped Profile message, with the field numbers of its profile.proto.
 *
 * A message's repeated fields may be mixed, and pprof adds up samples of one stack. So strings,
 * functions and samples are written as they are met. */
#include "convert/export.h"
#include "convert/numbering.h"
#include "convert/protobuf.h"
#include "query/flame_paths.h"

#define ZLIB_CONST
#include <zlib.h>

enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME = 9,
    PROFILE_DURATION = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
};
enum { TYPE_NAME = 1, TYPE_UNIT = 2 };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES = 2, SAMPLE_LABEL = 3 };
enum { LABEL_KEY = 1, LABEL_TEXT = 2, LABEL_NUMBER = 3 };
enum { MAPPING_ID = 1, MAPPING_LIMIT = 3, MAPPING_FILE = 5, MAPPING_BUILD_ID = 6 };
enum { MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_INLINED = 10 }; /* and files and lines, between */
enum { LOCATION_ID = 1, LOCATION_MAPPING = 2, LOCATION_ADDRESS = 3, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER = 2 };
enum { FUNCTION_ID = 1, FUNCTION_NAME = 2, FUNCTION_FILE = 4, FUNCTION_LINE = 5 };

typedef struct {
    tl_export *job;
    z_stream zip;
    tl_buffer out; /* whole fields of the Profile, not yet compressed */
    /* The sample, location or mapping being made, while what it refers to goes to `out`. */
    tl_buffer message;
    tl_buffer text; /* anyone's, until the next call */
    tl_numbering strings, functions;
    bool failed; /* out of memory */
} pprof;

static void compress_out(pprof *self, int mode) {
    uint8_t bytes[16 << 10];
    self->zip.next_in = self->out.data;
    self->zip.avail_in = (uInt)self->out.size;
    do {
        self->zip.next_out = bytes;
        self->zip.avail_out = sizeof bytes;
        self->failed |= deflate(&self->zip, mode) == Z_STREAM_ERROR;
        (void)fwrite(bytes, 1, sizeof bytes - self->zip.avail_out, self->job->out);
    } while (!self->zip.avail_out);
    self->out.size = 0;
}

static void add_message(pprof *self, unsigned field) {
    tl_proto_bytes(&self->out, field, tl_buffer_text(&self->message));
    self->message.size = 0;
    if (self->out.size > TL_EXPORT_FLUSH_SIZE)
        compress_out(self, Z_NO_FLUSH);
}

static uint64_t string_id(pprof *self, tl_text text) {
    uint64_t id = 0;
    if (text.size && tl_numbering_add(&self->strings, text, &id))
        tl_proto_string(&self->out, PROFILE_STRING, text);
    return id;
}

/* It has no system name, or pprof would cut from the name what looks like C++ parameters. */
static bool add_function(pprof *self, tl_text name, tl_text file, uint32_t line, uint64_t *id) {
    self->text.size = 0;
    tl_site_encode(&self->text, &(tl_site){name, .file = file, .line = line});
    if (!tl_numbering_add(&self->functions, tl_buffer_text(&self->text), id))
        return false;
    uint64_t name_id = string_id(self, name), file_id = string_id(self, file);
    size_t function = tl_proto_open(&self->out, PROFILE_FUNCTION);
    tl_proto_number(&self->out, FUNCTION_ID, *id);
    tl_proto_number(&self->out, FUNCTION_NAME, name_id);
    tl_proto_number(&self->out, FUNCTION_FILE, file_id);
    tl_proto_number(&self->out, FUNCTION_LINE, line);
    tl_proto_close(&self->out, function);
    return true;
}

static void add_line(pprof *self, uint64_t function, uint32_t number) {
    size_t line = tl_proto_open(&self->message, LOCATION_LINE);
    tl_proto_number(&self->message, LINE_FUNCTION, function);
    tl_proto_number(&self->message, LINE_NUMBER, number);
    tl_proto_close(&self->message, line);
}

static void add_type(pprof *self, unsigned field, const char *name, const char *unit) {
    tl_proto_number(&self->message, TYPE_NAME, string_id(self, tl_text_of(name)));
    tl_proto_number(&self->message, TYPE_UNIT, string_id(self, tl_text_of(unit)));
    add_message(self, field);
}

static void add_label(pprof *self, const char *key, unsigned field, uint64_t value) {
    size_t label = tl_proto_open(&self->message, SAMPLE_LABEL);
    tl_proto_number(&self->message, LABEL_KEY, string_id(self, tl_text_of(key)));
    tl_proto_number(&self->message, field, value);
    tl_proto_close(&self->message, label);
}

/* After its locations. */
static void finish_sample(pprof *self, uint32_t thread, tl_amount amount) {
    const tl_trace *trace = self->job->trace;
    size_t values = tl_proto_open(&self->message, SAMPLE_VALUES);
    tl_buffer_add_number(&self->message, amount.samples);
    tl_buffer_add_number(&self->message, amount.weight);
    tl_proto_close(&self->message, values);
    self->text.size = 0;
    tl_flame_name_thread(&self->text, trace, thread);
    add_label(self, "thread", LABEL_TEXT, string_id(self, tl_buffer_text(&self->text)));
    const tl_member *member = tl_roster_find(&trace->threads, thread);
    if (member)
        add_label(self, "pid", LABEL_NUMBER, tl_trace_process_id(trace, member->process));
    if (member && member->system_id)
        add_label(self, "tid", LABEL_NUMBER, member->system_id);
    add_message(self, PROFILE_SAMPLE);
    self->job->has_any = true;
}

/* ---- Zones: a site is a function, and a location of the same id ---- */

static uint64_t add_site(pprof *self, tl_site site) {
    uint64_t id;
    if (add_function(self, site.name, site.file, site.line, &id)) {
        tl_proto_number(&self->message, LOCATION_ID, id);
        add_line(self, id, site.line);
        add_message(self, PROFILE_LOCATION);
    }
    return id;
}

static bool add_part(void *context, const tl_flame_tree *part) {
    pprof *self = context;
    size_t site_count = tl_intern_count(&part->sites);
    uint64_t *ids = tl_allocate_zeroed(&tl_heap, (site_count + 1) * sizeof *ids);
    if (!ids)
        return false;
    for (uint32_t site = 0; site < site_count; site++)
        ids[site] = add_site(self, tl_site_decode(tl_intern_get(&part->sites, site)));
    for (uint32_t i = 1; i < tl_flame_count(part) && !ferror(self->job->out); i++) {
        const tl_flame_node *node = tl_flame_at(part, i), *outer = node;
        if (!node->count)
            continue;
        size_t locations = tl_proto_open(&self->message, SAMPLE_LOCATIONS);
        for (; tl_flame_has_site(part, outer); outer = tl_flame_at(part, outer->parent))
            tl_buffer_add_number(&self->message, ids[outer->label]);
        tl_proto_close(&self->message, locations);
        finish_sample(self, outer->label, (tl_amount){node->count, node->self_ns});
    }
    tl_release(&tl_heap, ids, (site_count + 1) * sizeof *ids);
    return true;
}

static bool add_zones(pprof *self) {
    add_type(self, PROFILE_SAMPLE_TYPE, "zones", "count");
    add_type(self, PROFILE_SAMPLE_TYPE, "wall", "nanoseconds");
    tl_flame_options options = {self->job->from_ns, self->job->to_ns, .by_thread = true};
    return tl_flame_gather_parts(self->job->trace, &options, &(tl_flame_parts){add_part, self});
}

/* ---- Samples: a frame is a location, numbered from 1 ---- */

static bool add_stack(void *context, const tl_hot_stack *stack) {
    pprof *self = context;
    size_t locations = tl_proto_open(&self->message, SAMPLE_LOCATIONS);
    for (size_t i = 0; i < stack->count; i++)
        tl_buffer_add_number(&self->message, stack->frames[i] + UINT64_C(1));
    tl_proto_close(&self->message, locations);
    finish_sample(self, stack->thread, stack->amount);
    return true;
}

typedef struct {
    tl_key key; /* the module's */
    uint64_t id, last_address;
} mapping;

static void add_locations(pprof *self, tl_keyed *mappings) {
    const tl_hot_functions *all = &self->job->hot->all;
    for (uint32_t place = 0; place < TL_LENGTH(tl_hot_frame, &all->frames); place++) {
        const tl_hot_frame *frame = tl_hot_frame_at(all, place);
        mapping *in = tl_keyed_put(mappings, 0, frame->frame.module);
        self->failed |= !in;
        if (!in)
            return;
        in->id = in->id ? in->id : mappings->count;
        in->last_address = tl_max(in->last_address, frame->frame.address);
        tl_proto_number(&self->message, LOCATION_ID, place + UINT64_C(1));
        tl_proto_number(&self->message, LOCATION_MAPPING, in->id);
        tl_proto_number(&self->message, LOCATION_ADDRESS, frame->frame.address);
        const tl_hot_call *calls = tl_hot_call_at(all, frame->first_call);
        for (const tl_hot_call *call = calls; call < calls + frame->call_count; call++) {
            if (call->function == TL_NO_FUNCTION)
                continue;
            uint64_t function;
            (void)add_function(self, tl_hot_show(all, call->function).name, call->file, 0,
                               &function);
            add_line(self, function, call->line);
        }
        add_message(self, PROFILE_LOCATION);
    }
}

/* Addresses are the ELF file's own, so each module lies at 0. It says that it has all its symbols,
 * or pprof would look for more and replace ours. */
static void add_mapping(pprof *self, const mapping *own, const tl_module *module) {
    self->text.size = 0;
    for (size_t i = 0; i < module->build_id.size; i++)
        tl_text_format(&self->text, "%02x", (uint8_t)module->build_id.data[i]);
    tl_proto_number(&self->message, MAPPING_ID, own->id);
    tl_proto_number(&self->message, MAPPING_LIMIT,
                    tl_max(own->last_address, own->last_address + 1));
    tl_proto_number(&self->message, MAPPING_FILE, string_id(self, module->path));
    tl_proto_number(&self->message, MAPPING_BUILD_ID, string_id(self, tl_buffer_text(&self->text)));
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINED; field++)
        tl_proto_number(&self->message, field, true);
    add_message(self, PROFILE_MAPPING);
}

/* pprof takes the first for the program. */
static void add_mappings(pprof *self, const tl_keyed *mappings) {
    const tl_trace *trace = self->job->trace;
    tl_text program = tl_roster_count(&trace->processes)
                          ? tl_trace_name(trace, tl_roster_at(&trace->processes, 0))
                          : tl_text_of("");
    for (int others = 0; others < 2; others++) {
        for (mapping *own = NULL; (own = tl_keyed_next(mappings, own));) {
            tl_module module = {.path = tl_text_of("[unknown]")};
            (void)tl_symbols_module(&self->job->hot->all.symbols, own->key.id, &module);
            if (tl_text_equal(module.path, program) != others)
                add_mapping(self, own, &module);
        }
    }
}

static bool add_samples(pprof *self) {
    tl_hot *hot = self->job->hot;
    tl_sample_filter filter = tl_export_samples(self->job);
    if (!tl_hot_gather(hot, &filter, &(tl_hot_tally){add_stack, self, true}))
        return false;
    tl_keyed mappings = TL_KEYED(mapping);
    add_locations(self, &mappings);
    add_mappings(self, &mappings);
    tl_keyed_free(&mappings);
    bool is_time = hot->totals.counter == TL_COUNTER_TIME;
    const char *name = is_time ? "cpu" : tl_counter_name(hot->totals.counter),
               *unit = is_time ? "nanoseconds" : "count";
    add_type(self, PROFILE_SAMPLE_TYPE, "samples", "count");
    add_type(self, PROFILE_SAMPLE_TYPE, name, unit);
    add_type(self, PROFILE_PERIOD_TYPE, name, unit);
    tl_proto_number(&self->out, PROFILE_PERIOD,
                    hot->totals.kept.weight / tl_max(hot->totals.kept.samples, 1));
    return true;
}

bool tl_export_pprof(tl_export *job) {
    enum { GZIP_WINDOW = 15 + 16, USUAL_MEMORY = 8 };
    pprof self = {job, .strings = tl_numbering_make(1), .functions = tl_numbering_make(1)};
    self.out = self.message = self.text = tl_buffer_make(&tl_heap);
    if (deflateInit2(&self.zip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, USUAL_MEMORY,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return tl_export_had_memory(job, false);
    tl_proto_string(&self.out, PROFILE_STRING, tl_text_of(""));
    if (job->trace->header.wall_ns)
        tl_proto_number(&self.out, PROFILE_TIME, job->trace->header.wall_ns + job->from_ns);
    tl_proto_number(&self.out, PROFILE_DURATION, tl_export_duration(job));
    bool ok = job->hot ? add_samples(&self) : add_zones(&self);
    compress_out(&self, Z_FINISH);
    (void)deflateEnd(&self.zip);
    ok = tl_numbering_free(&self.strings) && ok && !self.failed;
    ok = tl_numbering_free(&self.functions) && ok && !self.out.failed && !self.message.failed &&
         !self.text.failed;
    tl_buffer_free(&self.out);
    tl_buffer_free(&self.message);
    tl_buffer_free(&self.text);
    return tl_export_had_memory(job, ok);
}
