/* Keeping the latest declaration of each thread, plot, lock and GPU context in the catalog. A slot
 * is used again once its lock is destroyed or its thread is found dead. */
#include "base/hash.h"
#include "probe/probe.h"

enum { SMALLEST_SLOT = 64, PLACES_CHECKED = 4 };

static size_t slot_size(uint32_t size_class) {
    return (size_t)SMALLEST_SLOT << size_class;
}

/* The catalog may have been overwritten, so the slot's own word for its size is checked. */
static tl_declaration_entry *slot_at(const tl_probe *probe, uint32_t id, uint32_t *size_class) {
    tl_declaration_entry *slot = tl_catalog_at(&probe->arena, id, sizeof *slot);
    *size_class = slot ? slot->size_class % TL_DECLARATION_CLASSES : 0;
    return slot ? tl_catalog_at(&probe->arena, id, slot_size(*size_class)) : NULL;
}

static void free_slot(tl_probe *probe, tl_declarations *shard, uint32_t id) {
    uint32_t size_class;
    tl_declaration_entry *slot = slot_at(probe, id, &size_class);
    if (!slot)
        return;
    atomic_store_explicit(&slot->size, 0, memory_order_release);
    slot->next_free = shard->free[size_class];
    shard->free[size_class] = id;
}

static void forget(tl_probe *probe, tl_declarations *shard, uint64_t key) {
    const tl_map_entry *entry = tl_map_find(&shard->slots, key);
    if (entry) {
        free_slot(probe, shard, (uint32_t)entry->number);
        tl_map_remove(&shard->slots, key);
    }
}

/* Each thread that declares checks a few others, which keeps them in proportion to the living. */
static void forget_dead_threads(tl_probe *probe, tl_declarations *shard) {
    for (size_t i = 0; i < tl_min(PLACES_CHECKED, shard->slots.count); i++) {
        tl_map_entry *before = shard->slots.entries + shard->checked % shard->slots.capacity;
        tl_map_entry *entry = tl_map_next(&shard->slots, before);
        entry = entry ? entry : tl_map_next(&shard->slots, NULL);
        shard->checked = (size_t)(entry - shard->slots.entries);
        uint32_t thread_id = (uint32_t)(entry->number >> 32);
        if (thread_id && !tl_os_thread_exists(thread_id))
            forget(probe, shard, entry->key);
    }
}

static tl_declaration_entry *take_slot(tl_probe *probe, tl_declarations *shard, size_t bytes,
                                       uint32_t *id) {
    uint32_t size_class = 0;
    while (slot_size(size_class) < sizeof(tl_declaration_entry) + bytes)
        size_class++;
    size_t size = slot_size(size_class);
    tl_declaration_entry *slot = tl_catalog_at(&probe->arena, *id = shard->free[size_class], size);
    if (slot) {
        shard->free[size_class] = slot->next_free;
        return slot;
    }
    /* Sites must not go without because of these. */
    if (probe->declared_size + size > probe->arena.layout.catalog_size / 4 ||
        !(slot = tl_catalog_add(probe, size, id)))
        return NULL;
    probe->declared_size += size;
    slot->entry = (tl_entry){TL_ENTRY_DECLARATION, sizeof *slot, 0, 0};
    slot->size_class = size_class;
    tl_catalog_link(&probe->arena.header->declarations, &slot->entry, *id);
    return slot;
}

/* Each store is a release, which pairs with the acquires in the drain's copy_declaration. */
static void fill(tl_declaration_entry *slot, uint32_t tag, const tl_event_bytes *bytes) {
    uint32_t sequence = atomic_load_explicit(&slot->sequence, memory_order_relaxed) | 1;
    atomic_store_explicit(&slot->sequence, sequence, memory_order_release);
    char *at = (char *)(slot + 1);
    for (const tl_text *piece = bytes->pieces; piece < bytes->pieces + TL_COUNT(bytes->pieces);
         piece++)
        for (size_t i = 0; i < piece->size; i++)
            __atomic_store_n(at++, piece->data[i], __ATOMIC_RELEASE);
    atomic_store_explicit(&slot->tag, tag, memory_order_release);
    atomic_store_explicit(&slot->size, (uint32_t)bytes->size, memory_order_release);
    /* Not merely a release: a reader that joins after this sees it, or the caller sees the reader.
     */
    atomic_store(&slot->sequence, sequence + 1);
}

static uint64_t key_for(uint64_t kind, uint64_t value) {
    return tl_hash((const uint64_t[]){kind, value}, 2 * sizeof value) >> 1;
}

/* Equal for two declarations if the later replaces the earlier. */
static uint64_t key_of(const tickline_event *event, const tl_event_bytes *bytes) {
    uint64_t kind = bytes->detail.kind, value = bytes->detail.value;
    tl_text name =
        event->name.data || !event->site ? bytes->pieces[2] : tl_text_of(event->site->name);
    if (kind == TICKLINE_KIND_PLOT_SETTINGS)
        value = tl_hash(name.data, name.size);
    else if (kind == TICKLINE_KIND_APP_INFO)
        value = tl_hash(bytes->pieces[5].data, bytes->pieces[5].size);
    return key_for(kind, value);
}

static void release(tl_declarations *shard) {
    atomic_store_explicit(&shard->count, (uint32_t)shard->slots.count, memory_order_relaxed);
    tl_latch_release(&shard->latch);
}

void tl_declaration_forget(tl_probe *probe, uint32_t kind, uint64_t value) {
    uint64_t key = key_for(kind, value);
    tl_declarations *shard = &probe->declarations[key % TL_DECLARATION_SHARDS];
    if (!shard->count || !tl_latch_take(&shard->latch))
        return;
    forget(probe, shard, key);
    release(shard);
}

void tl_declaration_keep(tl_probe *probe, const tickline_event *event) {
    if ((event->tag & TL_KIND_MASK) == TICKLINE_KIND_LOCK_DESTROY) {
        tl_declaration_forget(probe, TICKLINE_KIND_LOCK_NAME, event->value);
        return;
    }
    tl_event_bytes bytes;
    tl_event_lay_out(event, &bytes);
    tl_detail *detail = &bytes.detail;
    bool of_thread =
        detail->kind == TICKLINE_KIND_THREAD_NAME || detail->kind == TICKLINE_KIND_THREAD_GROUP;
    /* To a reader that comes later, the lock was not created just then. */
    if (detail->kind == TICKLINE_KIND_LOCK_CREATE)
        detail->kind = TICKLINE_KIND_LOCK_NAME;
    if (of_thread && !detail->value)
        detail->value = tl_os_thread_id();

    uint64_t key = key_of(event, &bytes);
    tl_declarations *shard = &probe->declarations[key % TL_DECLARATION_SHARDS];
    if (!tl_latch_take(&shard->latch))
        return;
    shard->slots.allocator = &tl_os_pages;
    forget(probe, shard, key);
    if (of_thread)
        forget_dead_threads(probe, shard);
    uint32_t id = 0;
    tl_declaration_entry *slot = take_slot(probe, shard, bytes.size, &id);
    tl_map_entry *entry = slot ? tl_map_put(&shard->slots, key) : NULL;
    if (entry) {
        entry->number = (of_thread ? detail->value << 32 : 0) | id;
        slot->key = of_thread ? 0 : key;
        fill(slot, event->tag & ~(uint32_t)TL_KIND_MASK, &bytes);
    } else if (slot) {
        free_slot(probe, shard, id);
    }
    release(shard);
}

void tl_declarations_inherit(tl_probe *probe) {
    for (tl_declarations *shard = probe->declarations;
         shard < probe->declarations + TL_DECLARATION_SHARDS; shard++) {
        if (!shard->latch.holder) /* or another thread was in the middle of changing it */
            tl_map_free(&shard->slots);
        *shard = (tl_declarations){.slots = tl_map_make(&tl_os_pages)};
    }
    tl_catalog_walk walk = {.next = atomic_load(&probe->arena.header->declarations)};
    for (tl_declaration_entry *slot;
         (slot = tl_catalog_step(&probe->arena, &walk, TL_ENTRY_DECLARATION, sizeof *slot));) {
        uint64_t key = slot->key & INT64_MAX;
        tl_declarations *shard =
            &probe->declarations[(key ? key : walk.steps) % TL_DECLARATION_SHARDS];
        tl_map_entry *entry =
            key && slot->size && slot->sequence % 2 == 0 ? tl_map_put(&shard->slots, key) : NULL;
        if (entry && !entry->number)
            entry->number = walk.id;
        else
            free_slot(probe, shard, walk.id);
        shard->count = (uint32_t)shard->slots.count;
    }
}
