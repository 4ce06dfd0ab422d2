/* Recording what lies in the arena's header and catalog rather than in chunks. Either side may
 * change it, so the drain looks at each poll, and quick changes may come out as one. */
#include "arena/settings.h"
#include "drain/stacks.h"

/* Whether the entry is new or its count has moved. `*before` is -1 for a new one. */
static bool has_moved(tl_drain *drain, uint32_t id, uint32_t count, int64_t *before) {
    tl_map_entry *entry = tl_map_put(&drain->entries, id);
    if (!entry) {
        tl_sink_out_of_memory(&drain->writer->sink);
        return false;
    }
    *before = (int64_t)entry->number - 1;
    entry->number = (uint64_t)count + 1;
    return *before != count;
}

/* What a channel did before a reader `joins` is no part of its trace. */
static void record_channel(tl_drain *drain, uint32_t id, const tl_channel *channel, bool joins) {
    tl_writer *writer = drain->writer;
    uint32_t flips = atomic_load(&channel->flips);
    int64_t before;
    if (!(atomic_load(&channel->flags) & TL_CHANNEL_IN_USE) ||
        !has_moved(drain, id, flips, &before) || !tl_writer_select(writer, drain->no_thread))
        return;
    tl_site site = {.channel = tl_catalog_bytes(&drain->arena, id)};
    uint64_t start_ns = atomic_load(&channel->flip_start_ns),
             end_ns = atomic_load(&channel->flip_end_ns);
    bool is_on = tl_channel_is_wanted(channel), switched = flips && !joins;
    /* Of several flips since the last look, only the last has left its times. */
    if (!switched || !start_ns || flips != (before < 0 ? 0 : before) + 1 ||
        flips != atomic_load(&channel->flips))
        start_ns = tl_min(drain->settings_ns, start_ns && switched ? start_ns : UINT64_MAX);
    start_ns = tl_min(tl_max(start_ns, drain->arena.layout.start_ns), drain->now_ns);
    end_ns = switched ? tl_max(start_ns, tl_min(end_ns, drain->now_ns + TL_SECOND)) : start_ns;
    tl_writer_rewind(writer, start_ns);
    tl_writer_record(writer, &(tl_record){TL_RECORD_CHANNEL, tl_writer_site(writer, &site),
                                          start_ns, end_ns - start_ns, atomic_load(&channel->mask),
                                          .extra = (is_on ? TL_CHANNEL_ON : 0U) |
                                                   (switched ? TL_CHANNEL_SWITCHED : 0U)});
}

static void record_channels(tl_drain *drain, bool joins) {
    record_channel(drain, 0, &drain->arena.header->default_channel, joins);
    tl_catalog_walk walk = {.next = atomic_load(&drain->arena.header->channels)};
    for (const tl_channel *channel;
         (channel = tl_catalog_step(&drain->arena, &walk, TL_ENTRY_CHANNEL, sizeof *channel));)
        record_channel(drain, walk.id, channel, joins);
}

bool tl_drain_parameter(tl_drain *drain, uint32_t id, int64_t value, uint64_t flags,
                        uint64_t time_ns) {
    const tl_parameter_entry *entry = tl_catalog_at(&drain->arena, id, sizeof *entry);
    if (!entry || entry->entry.kind != TL_ENTRY_PARAMETER)
        return false;
    tl_site site = {.name = tl_catalog_bytes(&drain->arena, id)};
    tl_writer_record(
        drain->writer,
        &(tl_record){TL_RECORD_PARAMETER, tl_writer_site(drain->writer, &site), time_ns,
                     .value = (uint64_t)value,
                     .extra = flags | (entry->is_boolean ? TL_PARAMETER_BOOLEAN : 0U)});
    return true;
}

/* The program's own changes come in chunks. These are a recorder's, or all the present values. */
static void record_parameters(tl_drain *drain, bool all) {
    tl_catalog_walk walk = {.next = atomic_load(&drain->arena.header->parameters)};
    for (const tl_parameter_entry *entry;
         (entry = tl_catalog_step(&drain->arena, &walk, TL_ENTRY_PARAMETER, sizeof *entry));) {
        uint32_t requests = atomic_load(&entry->requests);
        int64_t before;
        bool requested = has_moved(drain, walk.id, requests, &before) && requests;
        if ((all || requested) && tl_writer_select(drain->writer, drain->no_thread))
            (void)tl_drain_parameter(drain, walk.id, atomic_load(&entry->value),
                                     all ? TL_PARAMETER_LISTED : TL_PARAMETER_BY_RECORDER,
                                     drain->now_ns);
    }
}

/* False if the slot is free or being rewritten; whoever does that also sends the new one. */
static bool copy_declaration(const tl_drain *drain, uint32_t id, tl_buffer *out, uint32_t *tag) {
    const tl_declaration_entry *slot = tl_catalog_at(&drain->arena, id, sizeof *slot);
    uint32_t sequence = atomic_load(&slot->sequence), size = atomic_load(&slot->size);
    size_t header_size = slot->entry.header_size;
    const char *whole = tl_catalog_at(&drain->arena, id, header_size + size);
    *tag = atomic_load(&slot->tag);
    out->size = 0;
    if (sequence % 2 || !size || !whole || !tl_buffer_extend(out, size))
        return false;
    for (size_t i = 0; i < size; i++)
        out->data[i] = (uint8_t)__atomic_load_n(whole + header_size + i, __ATOMIC_ACQUIRE);
    return atomic_load(&slot->sequence) == sequence;
}

void tl_drain_declarations(tl_drain *drain) {
    tl_writer *writer = drain->writer;
    drain->declarations_unsent = atomic_load(&drain->arena.header->declarations_unsent);
    tl_buffer ids = tl_buffer_make(writer->allocator), bytes = ids;
    tl_catalog_walk walk = {.next = atomic_load(&drain->arena.header->declarations)};
    while (
        tl_catalog_step(&drain->arena, &walk, TL_ENTRY_DECLARATION, sizeof(tl_declaration_entry)))
        tl_buffer_add(&ids, &walk.id, sizeof walk.id);
    for (size_t i = TL_LENGTH(uint32_t, &ids), total = 0;
         i-- && tl_writer_select(writer, drain->no_thread);) {
        tl_drain_event event = {.time_ns = drain->settings_ns};
        bool copied = copy_declaration(drain, TL_ITEMS(uint32_t, &ids)[i], &bytes, &event.tag);
        if ((total += bytes.size) > drain->arena.layout.catalog_size) /* the list has a loop */
            break;
        if (!copied)
            continue;
        event.text = tl_buffer_text(&bytes);
        if (tl_drain_unwrap(&event))
            (void)tl_drain_declare(drain, NULL, &event);
    }
    if (ids.failed || bytes.failed)
        tl_sink_out_of_memory(&writer->sink);
    tl_buffer_free(&ids);
    tl_buffer_free(&bytes);
}

void tl_drain_settings(tl_drain *drain, bool first) {
    const tl_arena_header *header = drain->arena.header;
    tl_writer *writer = drain->writer;
    if (!drain->options.end_ns)
        drain->now_ns = tl_os_monotonic_ns();
    uint64_t checked_ns = drain->now_ns;
    uint64_t mask = atomic_load(&header->capture_mask);
    uint32_t changes = atomic_load(&header->channel_changes);
    uint32_t requests = atomic_load(&header->parameter_requests);
    /* A reader that was there from the start gets these in chunks, if they could be sent. */
    bool missed =
        (first && (!drain->options.from_birth || drain->joined_late || drain->options.end_ns)) ||
        (drain->has_shed_names && !drain->sheds) ||
        (mask && drain->declarations_unsent != atomic_load(&header->declarations_unsent));
    drain->has_shed_names &= !missed;
    if (missed)
        tl_drain_declarations(drain);
    if (first || changes != drain->channel_changes)
        record_channels(drain, first && !drain->options.from_birth && !drain->options.end_ns);
    if ((first || mask != drain->capture_mask) && tl_writer_select(writer, drain->no_thread))
        tl_writer_record(writer,
                         &(tl_record){TL_RECORD_MASK, 0, drain->settings_ns, .value = mask});
    if (requests != drain->parameter_requests && (!first || drain->options.from_birth))
        record_parameters(drain, false);
    if (missed)
        record_parameters(drain, true);
    tl_drain_modules(drain);
    drain->capture_mask = mask;
    drain->channel_changes = changes;
    drain->parameter_requests = requests;
    drain->settings_ns = checked_ns;
}
