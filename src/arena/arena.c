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
    *arena = (tl_arena){.header = memory, .mapped_size = size};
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

void tl_arena_switch(const tl_arena *arena, bool on) {
    atomic_store(&arena->header->channel.bound, on);
    atomic_store(&arena->header->channel.unbound, -(int32_t)on);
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
    return (tl_chunk *)(void *)((char *)arena->header + (size_t)id * TL_CHUNK_UNIT);
}

tl_chunk *tl_arena_chunk(const tl_arena *arena, uint32_t id, uint32_t *size) {
    int pool = pool_of(arena, id);
    if (pool < 0)
        return NULL;
    *size = arena->layout.pools[pool].chunk_size;
    return chunk_at(arena, id);
}

/* The count of changes keeps a top that was popped and pushed again from looking untouched. */
static uint64_t new_top(uint64_t top, uint32_t id) {
    return ((top >> 32) + 1) << 32 | id;
}

uint32_t tl_arena_take(const tl_arena *arena, tl_pool_kind pool) {
    /* The newest free chunk is the warmest. Pairs with the exchange in tl_arena_give_back. */
    _Atomic uint64_t *stack = &arena->header->pools[pool].free;
    for (uint64_t top = atomic_load(stack); pool_of(arena, (uint32_t)top) == (int)pool;) {
        uint32_t next = atomic_load(&chunk_at(arena, (uint32_t)top)->next);
        if (atomic_compare_exchange_weak(stack, &top, new_top(top, next)))
            return (uint32_t)top;
    }
    _Atomic uint32_t *fresh = &arena->header->pools[pool].fresh;
    for (uint32_t used = atomic_load(fresh); used < arena->layout.pools[pool].chunk_count;)
        if (atomic_compare_exchange_weak(fresh, &used, used + 1))
            return (uint32_t)((arena->layout.pools[pool].offset +
                               (uint64_t)used * arena->layout.pools[pool].chunk_size) /
                              TL_CHUNK_UNIT);
    return 0;
}

void tl_arena_announce(const tl_arena *arena, uint32_t id) {
    /* Pairs with the exchange by which the drain takes the whole stack. */
    uint32_t top = atomic_load(&arena->header->announced);
    do
        atomic_store_explicit(&chunk_at(arena, id)->next, top, memory_order_relaxed);
    while (!atomic_compare_exchange_weak(&arena->header->announced, &top, id));
}

void tl_arena_give_back(const tl_arena *arena, uint32_t id) {
    int pool = pool_of(arena, id);
    _Atomic uint64_t *stack = &arena->header->pools[pool].free;
    uint64_t top = atomic_load(stack);
    do
        atomic_store_explicit(&chunk_at(arena, id)->next, (uint32_t)top, memory_order_relaxed);
    while (!atomic_compare_exchange_weak(stack, &top, new_top(top, id)));
    atomic_fetch_add(&arena->header->freed_bytes, arena->layout.pools[pool].chunk_size);
}
