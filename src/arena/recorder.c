#include "arena/recorder.h"

#include "arena/settings.h"

bool tl_recorder_map(tl_arena *arena, int descriptor, tl_error *error) {
    /* Without the ring's reserve, which few programs use, and which those who need it map. */
    size_t whole = tl_os_shared_size(descriptor), size = tl_min(whole, tl_arena_full_size());
    void *memory = size ? tl_os_map_shared(descriptor, size) : NULL;
    if (!memory)
        return tl_error_set(error, "cannot map the program's shared memory");
    /* Touching a mapping past the end of its file raises SIGBUS. */
    if (tl_arena_view(arena, memory, size, error) &&
        (arena->layout.size <= whole ||
         tl_error_set(error, "the program's shared memory has been overwritten")))
        return true;
    tl_os_unmap(memory, size);
    return false;
}

void tl_recorder_unmap(const tl_arena *arena) {
    tl_os_unmap(arena->base, arena->mapped_size);
}

static void switch_off(const tl_arena *arena) {
    tl_arena_store_text(arena->header->inbox, TL_INBOX_PATH_SIZE, NULL);
    tl_settings_switch_reader(arena, TL_READER_RECORDER, false);
    tl_arena_evict(arena, TL_READER_RECORDER);
    tl_settings_set_list(arena, NULL);
    tl_settings_set_stacks(arena, true, 0);
}

static bool take_claim(const tl_arena *arena, int descriptor) {
    /* The program has the claim for a moment when it looks whether it is free. */
    for (int i = 0; i < 1000; i++) {
        bool was_clearing = atomic_load(&arena->header->clearing);
        if (tl_os_shared_claim(descriptor, TL_CLAIM_OF_RECORDER))
            return true;
        if (i && !was_clearing)
            break;
        tl_os_sleep(TL_MILLISECOND);
    }
    return false;
}

tl_claim tl_recorder_claim(const tl_arena *arena, int descriptor, tl_recorder_terms terms,
                           uint32_t *other) {
    tl_arena_header *header = arena->header;
    *other = 0;
    if (!take_claim(arena, descriptor)) {
        *other = tl_os_shared_claimant(descriptor, TL_CLAIM_OF_RECORDER);
        return TL_CLAIM_BUSY;
    }
    if (!terms.handed_over) {
        bool is_on = tl_arena_readers(arena) >> TL_READER_RECORDER & 1;
        bool is_promised = is_on && !atomic_load(&header->claimed) &&
                           tl_os_monotonic_ns() - arena->layout.start_ns < TL_RECORDER_CLAIM_NS;
        if (is_promised || tl_arena_is_shut_down(arena)) {
            tl_os_shared_give_up(descriptor, TL_CLAIM_OF_RECORDER);
            return is_promised ? TL_CLAIM_BUSY : TL_CLAIM_SHUT_DOWN;
        }
        if (is_on || atomic_load(&header->claimed))
            switch_off(arena);
    }
    atomic_store(&header->recorder_drops, terms.drops);
    atomic_store(&header->recorder_done, 0);
    atomic_store(&header->claimed, 1);
    if (terms.inbox)
        tl_arena_store_text(header->inbox, TL_INBOX_PATH_SIZE, terms.inbox);
    if (terms.channels)
        tl_settings_set_list(arena, terms.channels);
    if (terms.stacks)
        tl_settings_set_stacks(arena, true, terms.stacks);
    return TL_CLAIM_TAKEN;
}

void tl_recorder_release(const tl_arena *arena) {
    switch_off(arena);
    tl_arena_give_back(arena, SIZE_MAX);
    atomic_store(&arena->header->recorder_done, 1);
    atomic_store(&arena->header->claimed, 0);
}

bool tl_recorder_bury(const tl_arena *arena, const tl_os_file *file) {
    tl_arena_header *header = arena->header;
    if (!atomic_load(&header->claimed) || atomic_exchange(&header->clearing, 1))
        return false;
    /* With the claim in hand, no new recorder can come and be switched off by mistake. */
    bool is_dead =
        tl_os_file_is_intact(file) && tl_os_shared_claim(file->descriptor, TL_CLAIM_OF_RECORDER);
    if (is_dead) {
        tl_recorder_release(arena);
        tl_os_shared_give_up(file->descriptor, TL_CLAIM_OF_RECORDER);
    }
    atomic_store(&header->clearing, 0);
    return is_dead;
}
