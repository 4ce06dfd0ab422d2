#include "query/named.h"

tl_named tl_named_make(tl_replay *replay, size_t item_size) {
    return (tl_named){replay, item_size, 0, tl_buffer_make(&tl_heap), tl_map_make(&tl_heap)};
}

void tl_named_free(tl_named *self) {
    tl_buffer_free(&self->items);
    tl_map_free(&self->places);
}

void *tl_named_get(tl_named *self, const tl_event *event, bool *is_new) {
    tl_named_key key = {event->process, tl_replay_name_of(self->replay, event->record.site)};
    tl_map_entry *entry = tl_map_put(&self->places, (uint64_t)key.name << 32 | key.process);
    *is_new = entry && !entry->number;
    if (!entry || (*is_new && !tl_buffer_extend(&self->items, self->item_size))) {
        self->replay->failed = true;
        return NULL;
    }
    if (*is_new) {
        memcpy(tl_named_at(self, self->count), &key, sizeof key);
        entry->number = ++self->count;
    }
    return tl_named_at(self, entry->number - 1);
}
