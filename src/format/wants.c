#include "format/wants.h"

static void note(tl_wants *self, uint64_t key, tl_want want) {
    if (self->limit && self->seen.count >= self->limit)
        tl_map_clear(&self->seen);
    tl_map_entry *entry = tl_map_put(&self->seen, key);
    if (entry)
        entry->number = want;
    self->failed |= !entry;
}

static void take_frames(tl_wants *self, tl_text stack, tl_want innermost, tl_want others) {
    tl_stack_frame frames[TL_STACK_LIMIT];
    for (size_t i = 0, count = tl_stack_decode(stack, frames); i < count; i++) {
        tl_want want = i ? others : innermost;
        uint64_t key = tl_frame_key(frames[i]);
        if (frames[i].module != TL_NO_MODULE && tl_wants_reason(self, key) < want &&
            (!self->on_frame || self->on_frame(self, frames[i], want)))
            note(self, key, want);
    }
}

static void take_site(tl_watcher *watcher, tl_text encoded) {
    tl_wants *self = (tl_wants *)watcher;
    tl_site site = tl_site_decode(encoded);
    if (site.stack.size)
        take_frames(self, site.stack, TL_WANT_STACK, TL_WANT_STACK);
    uint64_t key = site.file.size ? tl_path_key(site.file) : 0;
    if (key && !tl_wants_reason(self, key) && (!self->on_file || self->on_file(self, site.file)))
        note(self, key, TL_WANT_FIRST);
}

static void take_stack(tl_watcher *watcher, tl_text stack, tl_record_kind kind) {
    bool is_crash = kind == TL_RECORD_CRASH;
    take_frames((tl_wants *)watcher, stack, is_crash ? TL_WANT_FIRST : TL_WANT_HOT,
                is_crash ? TL_WANT_FIRST : TL_WANT_CALLER);
}

void tl_wants_start(tl_wants *wants, tl_allocator *allocator) {
    *wants = (tl_wants){{.site = take_site, .stack = take_stack}, .seen = tl_map_make(allocator)};
}

void tl_wants_free(tl_wants *wants) {
    tl_map_free(&wants->seen);
}
