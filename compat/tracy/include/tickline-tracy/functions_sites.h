/* From Tracy's locations and names, which have no room for a tag, to Tickline's sites. Included by
 * functions.h; none of these names is for programs.
 *
 * Sites come from tickline_site_register, by content, with a cache in front of it. A key is made of
 * a location's fields and not its address, and the name is compared on every hit. So a location may
 * move, and its memory may be used again, as when one plugin takes another's place.
 *
 * Registered sites last for ever, so only so many are made. Later names get one-off sites, whose
 * strings travel with each event: slower, but in flat memory. */
#ifndef TICKLINE_TRACY_FUNCTIONS_SITES_H
#define TICKLINE_TRACY_FUNCTIONS_SITES_H

#include <tickline/tickline.h>

TICKLINE_MAY_SHADOW_

/* C++ has no cast between a number and a pointer that C has too. */
#ifdef __cplusplus
#define TICKLINE_TRACY_POINTER_(type, number) reinterpret_cast<type>(number)
#else
#define TICKLINE_TRACY_POINTER_(type, number) ((type)(uintptr_t)(number))
#endif

/* A change to any of these, or to the structures below, takes a new name for the storage. */
enum {
    TICKLINE_TRACY_SET_BITS_ = 14,
    TICKLINE_TRACY_WAYS_ = 4,        /* a set is one cache line */
    TICKLINE_TRACY_TEXT_ = 4096 + 1, /* the library marks a name as cut if it has this many bytes */
    TICKLINE_TRACY_SITE_COST_ = 256, /* the library's bytes for a site, less its strings */
    TICKLINE_TRACY_SMALL_ROOM_ = 448,
    TICKLINE_TRACY_SMALL_COUNT_ = 4096,
    TICKLINE_TRACY_LARGE_ROOM_ = 3 * (TICKLINE_TRACY_TEXT_ + 7),
    TICKLINE_TRACY_LARGE_COUNT_ = 64
};

/* The two words are stored apart, by any thread. One from each of two stores matches no key. */
struct tickline_tracy_way {
    tickline_site *site;
    uint64_t check; /* the key, exclusive-or the site's address */
};

/* A one-off site between ___tracy_alloc_srcloc and its zone. Its strings follow it. */
struct tickline_tracy_loan {
    tickline_site site;
    uint64_t is_out;
};

struct tickline_tracy_gpu {
    tickline_gpu gpu;
    uint32_t bits; /* of its counter, once that has been seen to wrap */
    uint64_t last; /* the latest timestamp, with the wraps undone */
};

/* One for the process. Only the pages that are used take memory. */
struct tickline_tracy_state {
    struct tickline_tracy_way sets[1 << TICKLINE_TRACY_SET_BITS_][TICKLINE_TRACY_WAYS_];
    struct tickline_tracy_gpu gpus[256];
    struct {
        struct tickline_tracy_loan loan;
        char room[TICKLINE_TRACY_SMALL_ROOM_];
    } small_loans[TICKLINE_TRACY_SMALL_COUNT_];
    struct {
        struct tickline_tracy_loan loan;
        char room[TICKLINE_TRACY_LARGE_ROOM_];
    } large_loans[TICKLINE_TRACY_LARGE_COUNT_];
    size_t static_size, allocated_size; /* of the sites registered for each kind of location */
    uint64_t locks;
    uint32_t evictions;
    int32_t is_started;
};

#define TICKLINE_TRACY_STATIC_LIMIT_ (40u << 20)
#define TICKLINE_TRACY_ALLOCATED_LIMIT_ (4u << 20)

/* A site with only a name, for any function of this file. */
#define TICKLINE_TRACY_FIXED_SITE_(symbol, name)                                                   \
    static struct tickline_local symbol TICKLINE_UNUSED_ = {                                       \
        {&tickline_inline_unbound, 0, 0, 0, 0, name, "", "", TICKLINE_NULL_}}

/* For events with no name. All sites here are in the default channel, so it also tells whether
 * looking one up is worth while. */
TICKLINE_TRACY_FIXED_SITE_(tickline_tracy_unnamed, "");
TICKLINE_TRACY_FIXED_SITE_(tickline_tracy_not_kept, "(location not kept)");

static struct tickline_tracy_state *tickline_tracy_known_state;

TICKLINE_INLINE_ int tickline_tracy_is_on(void) {
    return tickline_inline_tag(&tickline_tracy_unnamed.site) != 0;
}

/* Null if the process's Tickline is too old for these functions, or there is none. */
TICKLINE_INLINE_ const tickline_runtime *tickline_tracy_runtime(void) {
    const tickline_runtime *runtime = tickline_call_runtime();
    return runtime && runtime->size > offsetof(tickline_runtime, put_text) ? runtime
                                                                           : TICKLINE_NULL_;
}

static inline TICKLINE_COLD_ TICKLINE_UNUSED_ struct tickline_tracy_state *
tickline_tracy_find_state(void) {
    const tickline_runtime *runtime = tickline_tracy_runtime();
    struct tickline_tracy_state *state =
        TICKLINE_CAST_(struct tickline_tracy_state *,
                       runtime ? runtime->storage("tracy 1", sizeof *state) : TICKLINE_NULL_);
    if (state)
        __atomic_store_n(&tickline_tracy_known_state, state, __ATOMIC_RELEASE);
    return state;
}

/* May be null. */
TICKLINE_INLINE_ struct tickline_tracy_state *tickline_tracy_get_state(void) {
    struct tickline_tracy_state *state =
        __atomic_load_n(&tickline_tracy_known_state, __ATOMIC_ACQUIRE);
    return __builtin_expect(!!state, 1) ? state : tickline_tracy_find_state();
}

/* ---- The cache. No key is 0, which an empty way would match. ---- */

TICKLINE_INLINE_ struct tickline_tracy_way *tickline_tracy_set(struct tickline_tracy_state *state,
                                                               uint64_t key) {
    return state->sets[key >> (64 - TICKLINE_TRACY_SET_BITS_)];
}

TICKLINE_INLINE_ tickline_site *tickline_tracy_cached(struct tickline_tracy_state *state,
                                                      uint64_t key) {
    const struct tickline_tracy_way *set = tickline_tracy_set(state, key);
    for (size_t i = 0; i < TICKLINE_TRACY_WAYS_; i++) {
        /* Acquire pairs with the release in tickline_tracy_register. */
        tickline_site *site = __atomic_load_n(&set[i].site, __ATOMIC_ACQUIRE);
        if (__builtin_expect(
                (__atomic_load_n(&set[i].check, __ATOMIC_RELAXED) ^ TICKLINE_ID_(site)) == key, 1))
            return site;
    }
    return TICKLINE_NULL_;
}

/* A lasting site like `once`, or null if `*size` has reached its limit. */
static inline TICKLINE_UNUSED_ tickline_site *
tickline_tracy_register(struct tickline_tracy_state *state, uint64_t key, const tickline_site *once,
                        size_t *size, size_t limit) {
    if (__atomic_load_n(size, __ATOMIC_RELAXED) >= limit)
        return TICKLINE_NULL_;
    tickline_site *site = tickline_site_register(TICKLINE_NULL_, once->name, once->function,
                                                 once->file, once->line, once->color);
    if (!site)
        return TICKLINE_NULL_;
    if (!__atomic_load_n(&site->tag, __ATOMIC_RELAXED)) /* or it had only left the cache */
        __atomic_fetch_add(size,
                           TICKLINE_TRACY_SITE_COST_ + __builtin_strlen(site->name) +
                               __builtin_strlen(site->function) + __builtin_strlen(site->file),
                           __ATOMIC_RELAXED);
    struct tickline_tracy_way *set = tickline_tracy_set(state, key);
    const tickline_site *stale = tickline_tracy_cached(state, key);
    size_t way = 0;
    while (way < TICKLINE_TRACY_WAYS_ && __atomic_load_n(&set[way].site, __ATOMIC_RELAXED) != stale)
        way++;
    if (way == TICKLINE_TRACY_WAYS_)
        way = __atomic_fetch_add(&state->evictions, 1, __ATOMIC_RELAXED) % TICKLINE_TRACY_WAYS_;
    __atomic_store_n(&set[way].site, site, __ATOMIC_RELEASE);
    __atomic_store_n(&set[way].check, key ^ TICKLINE_ID_(site), __ATOMIC_RELAXED);
    return site;
}

/* ---- Locations and names that the program keeps ---- */

TICKLINE_INLINE_ uint64_t tickline_tracy_key(const char *name, const char *function,
                                             const char *file, uint32_t line, uint32_t rgb) {
    return (TICKLINE_ID_(name) * UINT64_C(0x9e3779b97f4a7c15) +
            TICKLINE_ID_(function) * UINT64_C(0xc2b2ae3d27d4eb4f) +
            TICKLINE_ID_(file) * UINT64_C(0xd6e8feb86659fd93) +
            (TICKLINE_CAST_(uint64_t, rgb) << 32 | line) * UINT64_C(0xff51afd7ed558ccd)) |
           1;
}

TICKLINE_APART_ static inline TICKLINE_COLD_ TICKLINE_UNUSED_ tickline_site *
tickline_tracy_uncached(tickline_site *storage, const char *name, const char *function,
                        const char *file, uint32_t line, uint32_t rgb) {
    struct tickline_tracy_state *state = tickline_tracy_get_state();
    tickline_site *once =
        tickline_site_once(storage, TICKLINE_NULL_, name, function, file, line, rgb);
    tickline_site *site =
        state ? tickline_tracy_register(state, tickline_tracy_key(name, function, file, line, rgb),
                                        once, &state->static_size, TICKLINE_TRACY_STATIC_LIMIT_)
              : TICKLINE_NULL_;
    return site ? site : once;
}
TICKLINE_END_SHADOW_

/* Never null. It may be a one-off site in `storage`. */
TICKLINE_INLINE_ tickline_site *tickline_tracy_lookup(tickline_site *storage, const char *name,
                                                      const char *function, const char *file,
                                                      uint32_t line, uint32_t rgb) {
    struct tickline_tracy_state *state =
        __atomic_load_n(&tickline_tracy_known_state, __ATOMIC_ACQUIRE);
    tickline_site *site =
        state ? tickline_tracy_cached(state, tickline_tracy_key(name, function, file, line, rgb))
              : TICKLINE_NULL_;
    return __builtin_expect(site && __builtin_strcmp(site->name, name) == 0, 1)
               ? site
               : tickline_tracy_uncached(storage, name, function, file, line, rgb);
}

/* The site of a plot, a pool, a frame set or a fiber. */
TICKLINE_INLINE_ tickline_site *tickline_tracy_name_site(tickline_site *storage, const char *name) {
    return name ? tickline_tracy_lookup(storage, name, TICKLINE_NULL_, TICKLINE_NULL_, 0, 0)
                : &tickline_tracy_unnamed.site;
}

/* The same, or null while nothing records. */
TICKLINE_INLINE_ tickline_site *tickline_tracy_name_if_on(tickline_site *storage,
                                                          const char *name) {
    return tickline_tracy_is_on() ? tickline_tracy_name_site(storage, name) : TICKLINE_NULL_;
}

/* As in Tracy, a location with no name goes by its function's. */
TICKLINE_INLINE_ tickline_site *
tickline_tracy_location_site(tickline_site *storage,
                             const struct ___tracy_source_location_data *location) {
    if (!location)
        return &tickline_tracy_not_kept.site;
    const char *name = location->name ? location->name : location->function;
    return tickline_tracy_lookup(storage, name ? name : "", location->function, location->file,
                                 location->line, location->color);
}

/* ---- Locations that are allocated for one zone. A handle is the address of a site. ---- */

TICKLINE_INLINE_ uint64_t tickline_tracy_mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
}

static inline TICKLINE_UNUSED_ uint64_t tickline_tracy_hash(tickline_text text) {
    uint64_t hash = tickline_tracy_mix(1, text.size), word = 0;
    if (text.size < sizeof word) {
        for (size_t at = 0; at < text.size; at++)
            word = word << 8 | TICKLINE_CAST_(unsigned char, text.data[at]);
        return tickline_tracy_mix(hash, word);
    }
    for (size_t at = 0; at + sizeof word < text.size; at += sizeof word) {
        __builtin_memcpy(&word, text.data + at, sizeof word);
        hash = tickline_tracy_mix(hash, word);
    }
    __builtin_memcpy(&word, text.data + text.size - sizeof word, sizeof word);
    return tickline_tracy_mix(hash, word);
}

TICKLINE_INLINE_ tickline_text tickline_tracy_cut(const char *text, size_t size) {
    const size_t limit = TICKLINE_TRACY_TEXT_;
    return tickline_inline_sized(text ? text : "", !text ? 0 : size < limit ? size : limit);
}

TICKLINE_INLINE_ int tickline_tracy_take(struct tickline_tracy_loan *loan) {
    /* Acquire pairs with the release in tickline_tracy_give_back. */
    return !__atomic_load_n(&loan->is_out, __ATOMIC_RELAXED) &&
           !__atomic_exchange_n(&loan->is_out, 1, __ATOMIC_ACQUIRE);
}

/* Does nothing for a site that is not a loan's. */
TICKLINE_INLINE_ void tickline_tracy_give_back(tickline_site *site) {
    void *loan = site;
    if (site && (site->flags & TICKLINE_SITE_ONCE_))
        __atomic_store_n(&TICKLINE_CAST_(struct tickline_tracy_loan *, loan)->is_out, 0,
                         __ATOMIC_RELEASE);
}

/* A one-off site with copies of a name, a function and a file. Null if all loans are out. */
static inline TICKLINE_UNUSED_ tickline_site *
tickline_tracy_borrow(struct tickline_tracy_state *state, const tickline_text *texts, uint32_t line,
                      uint32_t rgb) {
    struct tickline_tracy_loan *loan = TICKLINE_NULL_;
    char *room = TICKLINE_NULL_;
    /* Where the stack is tells threads apart, so each mostly has the same loan. */
    const uint64_t first = tickline_tracy_mix(0, TICKLINE_ID_(texts) >> 16) >> 32;
    if (texts[0].size + texts[1].size + texts[2].size + 3 <= TICKLINE_TRACY_SMALL_ROOM_)
        for (size_t i = 0; i < TICKLINE_TRACY_SMALL_COUNT_ && !room; i++) {
            const size_t at = (first + i) % TICKLINE_TRACY_SMALL_COUNT_;
            if (tickline_tracy_take(loan = &state->small_loans[at].loan))
                room = state->small_loans[at].room;
        }
    for (size_t at = 0; at < TICKLINE_TRACY_LARGE_COUNT_ && !room; at++)
        if (tickline_tracy_take(loan = &state->large_loans[at].loan))
            room = state->large_loans[at].room;
    if (!room)
        return TICKLINE_NULL_;
    const char *copies[3];
    for (size_t i = 0; i < 3; room += texts[i++].size + 1) {
        __builtin_memcpy(room, texts[i].data, texts[i].size);
        room[texts[i].size] = '\0';
        copies[i] = room;
    }
    return tickline_site_once(&loan->site, TICKLINE_NULL_, copies[0], copies[1], copies[2], line,
                              rgb);
}

/* Never null. The key is a hash of all the content, and 63 bits of it are trusted. */
static inline TICKLINE_UNUSED_ tickline_site *tickline_tracy_allocate(tickline_text name,
                                                                      tickline_text function,
                                                                      tickline_text file,
                                                                      uint32_t line, uint32_t rgb) {
    struct tickline_tracy_state *state =
        tickline_tracy_is_on() ? tickline_tracy_get_state() : TICKLINE_NULL_;
    if (!state)
        return &tickline_tracy_not_kept.site;
    const tickline_text texts[3] = {name.size ? name : function, function, file};
    uint64_t key = TICKLINE_CAST_(uint64_t, rgb) << 32 | line;
    for (size_t i = 0; i < 3; i++)
        key = tickline_tracy_mix(key, tickline_tracy_hash(texts[i])) | 1;
    tickline_site *site = tickline_tracy_cached(state, key);
    if (site)
        return site;
    tickline_site *once = tickline_tracy_borrow(state, texts, line, rgb);
    if (!once)
        return &tickline_tracy_not_kept.site;
    site = tickline_tracy_register(state, key, once, &state->allocated_size,
                                   TICKLINE_TRACY_ALLOCATED_LIMIT_);
    if (site)
        tickline_tracy_give_back(once);
    return site ? site : once;
}

TICKLINE_INLINE_ tickline_site *tickline_tracy_allocated_site(uint64_t handle) {
    return TICKLINE_TRACY_POINTER_(tickline_site *, handle); /* NOLINT(performance-no-int-to-ptr) */
}

TICKLINE_END_SHADOW_

#endif
