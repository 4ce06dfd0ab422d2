#include "probe/probe.h"

/* Returns the entry's id, or 0 when the catalog is full. */
static uint32_t add_to_catalog(const tl_arena *arena, const tickline_site *site) {
    tl_text texts[] = {tl_text_of(site->name), tl_text_of(site->function), tl_text_of(site->file)};
    tl_site_entry entry = {.kind = TL_ENTRY_SITE,
                           .header_size = sizeof entry,
                           .line = site->line,
                           .color = site->color};
    size_t size = sizeof entry;
    for (size_t i = 0; i < TL_COUNT(texts); i++) {
        entry.flags |= texts[i].size > TL_NAME_LIMIT ? TL_DETAIL_CUT : 0;
        entry.sizes[i] = (uint16_t)tl_min(texts[i].size, TL_NAME_LIMIT);
        size += entry.sizes[i];
    }
    size = (size + TL_CATALOG_UNIT - 1) / TL_CATALOG_UNIT * TL_CATALOG_UNIT;

    uint64_t offset = TL_CATALOG_UNIT + atomic_fetch_add(&arena->header->catalog_used, size);
    if (offset > arena->layout.catalog_size || size > arena->layout.catalog_size - offset)
        return 0;
    char *at = (char *)arena->header + arena->layout.catalog_offset + offset;
    memcpy(at, &entry, sizeof entry);
    at += sizeof entry;
    for (size_t i = 0; i < TL_COUNT(texts); at += entry.sizes[i++])
        memcpy(at, texts[i].data, entry.sizes[i]);
    return (uint32_t)(offset / TL_CATALOG_UNIT);
}

static void point(tickline_site *site, const void *state) {
    /* Release pairs with the acquire in tickline_inline_tag, which then reads the tag. */
    __atomic_store_n(&site->state, (const int32_t *)state, __ATOMIC_RELEASE);
}

uint32_t tl_site_bind(tl_probe *probe, tickline_site *site) {
    static const int32_t off_for_good = 0;
    tl_arena_header *header = probe ? probe->arena.header : NULL;
    if (!header || !tl_arena_is_on(&probe->arena)) {
        point(site, header ? (const void *)&header->channel.unbound : &off_for_good);
        return 0;
    }
    uint32_t tag = __atomic_load_n(&site->tag, __ATOMIC_ACQUIRE);
    if (!tag) {
        uint32_t ours = add_to_catalog(&probe->arena, site) << TL_TAG_SHIFT;
        if (!ours) {
            tl_probe_count_drop(probe, TL_DROP_NO_SITE, 1);
            return 0;
        }
        /* Of two threads here at once, one leaves an entry that nothing names. */
        if (__atomic_compare_exchange_n(&site->tag, &tag, ours, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE))
            tag = ours;
        if (probe->on_first_use)
            probe->on_first_use(NULL);
    }
    point(site, &header->channel.bound);
    return tag;
}
