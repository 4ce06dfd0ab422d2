#include "base/hash.h"
#include "convert/cut_internal.h"

#define PLOT_KINDS (TL_KIND(PLOT) | TL_KIND(PLOT_INT) | TL_KIND(PLOT_UINT))
#define LOCK_USES                                                                                  \
    (TL_KIND(LOCK_MARK) | TL_KIND(LOCK_WAIT) | TL_KIND(LOCK_OBTAINED) | TL_KIND(LOCK_RELEASED) |   \
     TL_KIND(LOCK_FAILED))

/* The latest record about one thing. */
typedef struct {
    tl_key key;
    uint64_t time_ns, value, extra;
    tl_buffer site, text;
    uint32_t kind; /* 0 once it is written, or if it has only been used so far */
    bool is_used;
} declaration;

tl_declared tl_declared_make(tl_source *source) {
    tl_keyed none = TL_KEYED(declaration);
    return (tl_declared){source, none, none, none, none, none, none, none, none};
}

void tl_declared_free(tl_declared *self) {
    tl_keyed *tables[] = {&self->masks,  &self->channels, &self->parameters, &self->modules,
                          &self->states, &self->plots,    &self->locks,      &self->lock_names};
    for (size_t i = 0; i < sizeof tables / sizeof(void *); i++) {
        for (declaration *at = NULL; (at = tl_keyed_next(tables[i], at));) {
            tl_buffer_free(&at->site);
            tl_buffer_free(&at->text);
        }
        tl_keyed_free(tables[i]);
    }
}

static tl_text site_of(const tl_declared *self, const tl_record *record) {
    return tl_reader_site(&self->source->reader, record->site);
}

static uint64_t name_of(const tl_declared *self, const tl_record *record) {
    tl_site site = tl_site_decode(site_of(self, record));
    tl_text name = record->kind == TL_RECORD_CHANNEL ? site.channel : site.name;
    return tl_hash(name.data, name.size);
}

static declaration *entry_for(tl_declared *self, tl_keyed *table, uint32_t process, uint64_t id) {
    declaration *entry = tl_keyed_put(table, process, id);
    if (tl_copy_require(self->source->copy, entry))
        entry->site.allocator = entry->text.allocator = &tl_heap;
    return entry;
}

/* Writing adds no entries, so `entry` stays where it is. */
static void write_entry(tl_declared *self, declaration *entry) {
    tl_source *source = self->source;
    if (!entry || !entry->kind)
        return;
    uint64_t start_ns = tl_max(source->from_ns, source->trace->header.origin_ns);
    tl_record record = {entry->kind,
                        0,
                        tl_max(entry->time_ns, start_ns),
                        .value = entry->value,
                        .extra = entry->extra,
                        .text = tl_buffer_text(&entry->text)};
    entry->kind = 0;
    tl_source_put(source, tl_thread_of_process(entry->key.scope), tl_buffer_text(&entry->site),
                  record);
}

static declaration *keep(tl_declared *self, tl_keyed *table, uint32_t process, uint64_t id,
                         const tl_record *record, uint64_t extra) {
    declaration *entry = entry_for(self, table, process, id);
    if (!entry || record->time_ns < entry->time_ns)
        return NULL;
    tl_text site = site_of(self, record);
    entry->site.size = entry->text.size = 0;
    tl_buffer_add(&entry->text, record->text.data, record->text.size);
    tl_buffer_add(&entry->site, site.data, site.size);
    (void)tl_copy_require(self->source->copy, !entry->site.failed && !entry->text.failed);
    entry->kind = record->kind;
    entry->time_ns = record->time_ns;
    entry->value = record->value;
    entry->extra = extra;
    return entry;
}

static void forget(tl_keyed *table, uint32_t process, const tl_record *record) {
    declaration *entry = tl_keyed_find(table, process, record->value);
    if (entry && entry->time_ns <= record->time_ns) {
        tl_buffer_free(&entry->site);
        tl_buffer_free(&entry->text);
        tl_keyed_remove(table, entry);
    }
}

/* A name from before the lock was made is that of an earlier one at its address. */
static void write_lock(tl_declared *self, uint32_t process, uint64_t address) {
    declaration *lock = tl_keyed_find(&self->locks, process, address);
    declaration *name = tl_keyed_find(&self->lock_names, process, address);
    if (!lock || !lock->is_used)
        return;
    write_entry(self, lock);
    if (name && name->time_ns >= lock->time_ns)
        write_entry(self, name);
}

void tl_declared_note(tl_declared *self, uint32_t process, const tl_record *record) {
    declaration *entry;
    switch (record->kind) {
    case TL_RECORD_MASK:
        (void)keep(self, &self->masks, process, 0, record, record->extra);
        break;
    case TL_RECORD_CHANNEL:
        (void)keep(self, &self->channels, process, name_of(self, record), record,
                   record->extra & ~(uint64_t)TL_CHANNEL_SWITCHED);
        break;
    case TL_RECORD_PARAMETER:
        (void)keep(self, &self->parameters, process, name_of(self, record), record,
                   (record->extra & TL_PARAMETER_BOOLEAN) | TL_PARAMETER_LISTED);
        break;
    case TL_RECORD_MODULE:
        entry = keep(self, &self->modules, process, name_of(self, record) + record->value, record,
                     record->extra);
        if (entry && (record->extra & 1))
            entry->kind = 0;
        break;
    case TL_RECORD_SWITCH:
        entry = keep(self, &self->states, process, record->value, record, record->extra);
        if (entry && (TL_SWITCH_STATE(record->extra) == TL_STATE_UNKNOWN ||
                      TL_SWITCH_STATE(record->extra) == TL_STATE_ENDED))
            entry->kind = 0;
        break;
    case TL_RECORD_PLOT_SETTINGS:
        entry = keep(self, &self->plots, process, name_of(self, record), record, record->extra);
        if (entry && entry->is_used)
            write_entry(self, entry);
        break;
    case TL_RECORD_LOCK_DESTROY:
        forget(&self->locks, process, record);
        forget(&self->lock_names, process, record);
        break;
    default:
        (void)keep(self, record->kind == TL_RECORD_LOCK_NAME ? &self->lock_names : &self->locks,
                   process, record->value, record, record->extra);
        write_lock(self, process, record->value);
    }
}

void tl_declared_use(tl_declared *self, uint32_t process, const tl_record *record) {
    bool is_plot = tl_cut_kinds_have(PLOT_KINDS, record);
    if (record->kind == TL_RECORD_LOCK_CREATE || record->kind == TL_RECORD_LOCK_DESTROY) {
        forget(&self->locks, process, record);
        forget(&self->lock_names, process, record);
    }
    if (!is_plot && !tl_cut_kinds_have(LOCK_USES, record))
        return;
    declaration *entry = is_plot ? entry_for(self, &self->plots, process, name_of(self, record))
                                 : entry_for(self, &self->locks, process, record->value);
    if (!entry || entry->is_used)
        return;
    entry->is_used = true;
    if (is_plot)
        write_entry(self, entry);
    else
        write_lock(self, process, record->value);
}

void tl_declared_write_settings(tl_declared *self, uint32_t process) {
    tl_keyed *tables[] = {&self->masks, &self->channels, &self->parameters, &self->modules};
    for (size_t i = 0; i < sizeof tables / sizeof(void *); i++)
        for (declaration *at = NULL; (at = tl_keyed_next(tables[i], at));)
            if (at->key.scope == process)
                write_entry(self, at);
}

void tl_declared_mark_alive(tl_declared *self) {
    for (declaration *at = NULL; (at = tl_keyed_next(&self->states, at));) {
        tl_copy_thread *thread = at->kind ? tl_source_named_thread(self->source, at->value) : NULL;
        if (thread && !thread->is_left_out)
            thread->is_present = true;
        else
            at->kind = 0;
    }
}

void tl_declared_write_states(tl_declared *self) {
    for (declaration *at = NULL; (at = tl_keyed_next(&self->states, at));)
        write_entry(self, at);
}
