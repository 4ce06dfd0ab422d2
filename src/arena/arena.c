#include "arena/arena.h"

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)

static const uint64_t full_catalog = 32 * MIB, full_backlog = 24 * MIB;
static const uint64_t full_pools[TL_POOLS] = {64 * MIB, 48 * MIB};
static const uint32_t chunk_sizes[TL_POOLS] = {4 * KIB, 64 * KIB};

uint64_t tl_arena_full_size(void) {
    return TL_ARENA_HEADER_SIZE + full_catalog + full_pools[0] + full_pools[1];
}

bool tl_arena_plan(tl_arena_layout *layout, uint64_t size_limit) {
    /* Every region shrinks in proportion. */
    uint64_t whole = tl_arena_full_size() - TL_ARENA_HEADER_SIZE;
    if (size_limit < 32 * KIB)
        return false;
    uint64_t room = tl_min(size_limit - TL_ARENA_HEADER_SIZE, whole);
    *layout = (tl_arena_layout){
        .magic = TL_ARENA_MAGIC,
        .version = TL_ARENA_VERSION,
        .chunk_header_size = sizeof(tl_chunk),
        .catalog_offset = TL_ARENA_HEADER_SIZE,
        .catalog_size = full_catalog * room / whole / TL_CHUNK_UNIT * TL_CHUNK_UNIT,
        .backlog_limit = full_backlog * room / whole,
    };
    layout->size = layout->catalog_offset + layout->catalog_size;
    for (int pool = 0; pool < TL_POOLS; pool++) {
        uint64_t count = full_pools[pool] * room / whole / chunk_sizes[pool];
        layout->pools[pool].offset = layout->size;
        layout->pools[pool].chunk_size = chunk_sizes[pool];
        layout->pools[pool].chunk_count = (uint32_t)count;
        layout->size += count * chunk_sizes[pool];
    }
    return true;
}

static bool is_region(uint64_t offset, uint64_t length, size_t size) {
    return offset >= TL_ARENA_HEADER_SIZE && offset % TL_CHUNK_UNIT == 0 && offset <= size &&
           length <= size - offset;
}

bool tl_arena_view(tl_arena *arena, void *memory, size_t size, tl_error *error) {
    *arena = (tl_arena){.header = memory, .base = memory, .mapped_size = size};
    const tl_arena_layout *layout = &arena->layout;
    if (size >= TL_ARENA_HEADER_SIZE)
        arena->layout = arena->header->layout;
    if (layout->magic == TL_ARENA_MAGIC && layout->version > TL_ARENA_VERSION)
        return tl_error_set(error, "the program's libtickline is newer than this tickline");
    bool valid = layout->magic == TL_ARENA_MAGIC && size / TL_CHUNK_UNIT <= UINT32_MAX &&
                 layout->chunk_header_size >= sizeof(tl_chunk) &&
                 layout->chunk_header_size < TL_CHUNK_UNIT && layout->chunk_header_size % 8 == 0 &&
                 is_region(layout->catalog_offset, layout->catalog_size, size);
    for (int pool = 0; pool < TL_POOLS && valid; pool++) {
        uint64_t chunk_size = layout->pools[pool].chunk_size;
        valid = chunk_size && chunk_size % TL_CHUNK_UNIT == 0 &&
                is_region(layout->pools[pool].offset, chunk_size * layout->pools[pool].chunk_count,
                          size);
    }
    return valid || tl_error_set(error, "the program's shared memory has been overwritten");
}

static int pool_of(const tl_arena *arena, uint32_t id) {
    for (int pool = 0; pool < TL_POOLS; pool++) {
        uint64_t within = (uint64_t)id * TL_CHUNK_UNIT - arena->layout.pools[pool].offset;
        uint64_t chunk_size = arena->layout.pools[pool].chunk_size;
        if (within < chunk_size * arena->layout.pools[pool].chunk_count && within % chunk_size == 0)
            return pool;
    }
    return -1;
}

static tl_chunk *chunk_at(const tl_arena *arena, uint32_t id) {
    return (tl_chunk *)(void *)(arena->base + (size_t)id * TL_CHUNK_UNIT);
}

tl_chunk *tl_arena_chunk(const tl_arena *arena, uint32_t id, uint32_t *size) {
    int pool = pool_of(arena, id);
    if (pool < 0)
        return NULL;
    *size = arena->layout.pools[pool].chunk_size;
    return chunk_at(arena, id);
}

static uint32_t id_of(const tl_arena *arena, int pool, uint32_t index) {
    return (uint32_t)((arena->layout.pools[pool].offset +
                       (uint64_t)index * arena->layout.pools[pool].chunk_size) /
                      TL_CHUNK_UNIT);
}

/* The count of changes keeps a top that was popped and pushed again from looking untouched. */
static uint64_t new_top(uint64_t top, uint32_t id) {
    return ((top >> 32) + 1) << 32 | id;
}

uint32_t tl_arena_take(const tl_arena *arena, tl_pool_kind pool) {
    /* The newest free chunk is the warmest. Pairs with the exchange in tl_arena_let_go. */
    _Atomic uint64_t *stack = &arena->header->pools[pool].free;
    for (uint64_t top = atomic_load(stack); pool_of(arena, (uint32_t)top) == (int)pool;) {
        uint32_t next = atomic_load(&chunk_at(arena, (uint32_t)top)->next);
        if (atomic_compare_exchange_weak(stack, &top, new_top(top, next)))
            return (uint32_t)top;
    }
    _Atomic uint32_t *fresh = &arena->header->pools[pool].fresh;
    for (uint32_t used = atomic_load(fresh); used < arena->layout.pools[pool].chunk_count;)
        if (atomic_compare_exchange_weak(fresh, &used, used + 1))
            return id_of(arena, (int)pool, used);
    return 0;
}

/* A reader that joins sets its bit in `readers` and then looks at `holders`; this does the
 * opposite. So at least one of them sees the other, and the one that sets the chunk's bit is the
 * one that hands it over. */
void tl_arena_announce(const tl_arena *arena, uint32_t id) {
    tl_chunk *chunk = chunk_at(arena, id);
    atomic_fetch_add(&arena->header->announcing, 1);
    atomic_store(&chunk->holders, TL_HELD_BY_THREAD);
    uint32_t readers = tl_arena_readers(arena) & (TL_HELD_BY_THREAD - 1);
    readers &= ~atomic_fetch_or(&chunk->holders, readers);
    for (int reader = 0; reader < TL_READER_ROOM; reader++) {
        if (!(readers >> reader & 1))
            continue;
        /* Pairs with the exchange by which the drain takes the whole stack. */
        _Atomic uint32_t *stack = &arena->header->announced[reader];
        uint32_t top = atomic_load(stack);
        do
            atomic_store_explicit(&chunk->links[reader], top, memory_order_relaxed);
        while (!atomic_compare_exchange_weak(stack, &top, id));
    }
    atomic_fetch_sub(&arena->header->announcing, 1);
}

void tl_arena_let_go(const tl_arena *arena, uint32_t id, uint32_t holder) {
    int pool = pool_of(arena, id);
    if (atomic_fetch_and(&chunk_at(arena, id)->holders, ~holder) != holder)
        return;
    _Atomic uint64_t *stack = &arena->header->pools[pool].free;
    uint64_t top = atomic_load(stack);
    do
        atomic_store_explicit(&chunk_at(arena, id)->next, (uint32_t)top, memory_order_relaxed);
    while (!atomic_compare_exchange_weak(stack, &top, new_top(top, id)));
    atomic_fetch_add(&arena->header->freed_bytes, arena->layout.pools[pool].chunk_size);
}

/* The next chunk after `id` that has ever been used; looking at another would give it memory. */
static uint32_t next_used(const tl_arena *arena, uint32_t id) {
    for (int pool = 0; pool < TL_POOLS; pool++) {
        uint64_t used = tl_min(atomic_load(&arena->header->pools[pool].fresh),
                               arena->layout.pools[pool].chunk_count);
        uint32_t first = id_of(arena, pool, 0);
        uint32_t next =
            id < first ? first : id + arena->layout.pools[pool].chunk_size / TL_CHUNK_UNIT;
        if (next < id_of(arena, pool, (uint32_t)used) && pool_of(arena, next) == pool)
            return next;
    }
    return 0;
}

uint32_t tl_arena_adopt(const tl_arena *arena, tl_reader_kind reader, uint32_t id) {
    while ((id = next_used(arena, id))) {
        _Atomic uint32_t *holders = &chunk_at(arena, id)->holders;
        for (uint32_t seen = atomic_load(holders);
             (seen & TL_HELD_BY_THREAD) && !(seen >> reader & 1);)
            if (atomic_compare_exchange_weak(holders, &seen, seen | 1U << reader))
                return id;
    }
    return 0;
}

void tl_arena_evict(const tl_arena *arena, tl_reader_kind reader) {
    /* A thread may have read `readers` just before the switch. One that is stopped, or dead, is not
     * waited for long. */
    for (int i = 0; i < 500 && atomic_load(&arena->header->announcing); i++)
        tl_os_sleep(TL_MILLISECOND);
    atomic_store(&arena->header->announced[reader], 0);
    for (uint32_t id = 0; (id = next_used(arena, id));)
        tl_arena_let_go(arena, id, 1U << reader);
}
