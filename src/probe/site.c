/* Giving a site its entry in the catalog, and the word that tells it whether to record. */
#include "probe/probe.h"

/* Returns the entry's tag, or 0 when the catalog is full. */
static uint32_t add_to_catalog(tl_probe *probe, const tickline_site *site, uint32_t channel) {
    tl_text texts[] = {tl_text_of(site->name), tl_text_of(site->function), tl_text_of(site->file)};
    tl_site_entry entry = {.kind = TL_ENTRY_SITE,
                           .header_size = sizeof entry,
                           .line = site->line,
                           .color = site->color,
                           .channel = channel};
    size_t size = sizeof entry;
    for (size_t i = 0; i < TL_COUNT(texts); i++) {
        entry.flags |= texts[i].size > TL_NAME_LIMIT ? TL_DETAIL_CUT : 0;
        entry.sizes[i] = (uint16_t)tl_min(texts[i].size, TL_NAME_LIMIT);
        size += entry.sizes[i];
    }
    uint32_t id;
    char *at = tl_catalog_add(probe, size, &id);
    if (!at)
        return 0;
    memcpy(at, &entry, sizeof entry);
    at += sizeof entry;
    for (size_t i = 0; i < TL_COUNT(texts); at += entry.sizes[i++])
        memcpy(at, texts[i].data, entry.sizes[i]);
    return id << TL_TAG_SHIFT;
}

/* All the one-off sites of a channel share one empty entry. */
static uint32_t tag_in(tl_probe *probe, tickline_site *site, tl_channel *channel) {
    static const tickline_site empty = {0};
    bool once = site->flags & TICKLINE_SITE_ONCE_;
    uint32_t *word = once && channel ? (uint32_t *)&channel->anonymous : &site->tag;
    uint32_t tag = __atomic_load_n(word, __ATOMIC_ACQUIRE);
    if (tag)
        return tag;
    uint32_t ours = channel ? add_to_catalog(probe, once ? &empty : site, channel->id) : 0;
    if (!ours) {
        tl_probe_count_drop(probe, TL_DROP_NO_SITE, 1);
        return 0;
    }
    void (*on_first_use)(void **) = probe->on_first_use;
    if (on_first_use)
        on_first_use(NULL);
    /* Of two threads here at once, one leaves an entry that nothing names. */
    return __atomic_compare_exchange_n(word, &tag, ours, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)
               ? ours
               : tag;
}

static bool follows_its_zone(const tickline_site *site) {
    return site->channel && (site->channel->flags & TICKLINE_CHANNEL_ANY_);
}

static tl_channel *channel_of(tl_probe *probe, const tickline_site *site) {
    return follows_its_zone(site) ? &probe->arena.header->default_channel
                                  : tl_channel_use(probe, site->channel);
}

uint32_t tl_site_tag(tl_probe *probe, tickline_site *site) {
    uint32_t tag = __atomic_load_n(&site->tag, __ATOMIC_ACQUIRE);
    return tag ? tag : tag_in(probe, site, channel_of(probe, site));
}

static void point(tickline_site *site, const void *state) {
    /* Release pairs with the acquire in tickline_inline_tag, which then reads the tag. */
    if (!(site->flags & TICKLINE_SITE_ONCE_))
        __atomic_store_n(&site->state, (const int32_t *)state, __ATOMIC_RELEASE);
}

uint32_t tl_site_bind(tl_probe *probe, tickline_site *site) {
    static const int32_t off_for_good = 0;
    if (!probe) {
        point(site, &off_for_good);
        return 0;
    }
    tl_arena_header *header = probe->arena.header;
    if (!tl_arena_readers(&probe->arena)) {
        if (!atomic_load_explicit(&header->has_past, memory_order_relaxed))
            atomic_store(&header->has_past, 1);
        point(site, &header->unbound);
        return 0;
    }
    tl_channel *channel = channel_of(probe, site);
    uint32_t tag = tag_in(probe, site, channel);
    if (!tag || !channel)
        return 0;
    _Atomic uint64_t *state = follows_its_zone(site) ? &header->any : &channel->state;
    point(site, state);
    return (uint32_t)atomic_load(state) ? tag : 0;
}

typedef struct {
    tickline_site site;
    tickline_channel channel;
} registered;

static bool make_site(tl_probe *probe, void *object, const tl_key *key) {
    static const int32_t unbound = -1;
    registered *made = object;
    (void)probe;
    made->channel = (tickline_channel){key->texts[3], key->numbers[3], key->numbers[4]};
    made->site = (tickline_site){.state = &unbound,
                                 .line = (uint32_t)key->numbers[1],
                                 .color = (uint32_t)key->numbers[2],
                                 .name = key->texts[0],
                                 .function = key->texts[1],
                                 .file = key->texts[2],
                                 .channel = &made->channel};
    return true;
}

tickline_site *tl_site_register(tl_probe *probe, const tickline_site *model) {
    tickline_channel channel = model->channel ? *model->channel : (tickline_channel){0};
    tl_key key = {{TL_ENTRY_SITE, model->line, model->color, channel.mask, channel.flags},
                  {model->name, model->function, model->file, channel.name}};
    return tl_registry_get(probe, key, sizeof(registered), make_site);
}
