#include "convert/walk_pairs.h"

#include "query/memory_blocks.h"

/* A level is written only once time has moved on, so a reallocation or a discard is one step. */
typedef struct {
    uint32_t process, name;
    uint64_t bytes, since_ns;
    bool unwritten;
} level;

typedef struct {
    tl_walk *walk;
    tl_replay replay;
    tl_blocks blocks;
    tl_buffer levels; /* by the pool's index */
} exporter;

static void add_level(exporter *self, const level *pool) {
    tl_walk *walk = self->walk;
    tl_text name = tl_replay_name(&self->replay, pool->name);
    walk->scratch.size = 0;
    tl_buffer_add_string(&walk->scratch, name.size ? "memory: " : "memory");
    tl_buffer_add(&walk->scratch, name.data, name.size);
    tl_walk_open_counter(walk, "memory", tl_buffer_text(&walk->scratch),
                         (tl_drawn_row){pool->process, TL_NO_THREAD}, pool->since_ns, "bytes",
                         (tl_datum){TL_DATUM_COUNT, .bits = pool->bytes});
    tl_walk_close(walk);
}

static void change(exporter *self, const tl_memory_pool *pool) {
    size_t needed = ((size_t)pool->index + 1) * sizeof(level);
    if (needed > self->levels.size &&
        !tl_buffer_extend(&self->levels, needed - self->levels.size)) {
        self->replay.failed = true;
        return;
    }
    level *now = &TL_ITEMS(level, &self->levels)[pool->index];
    if (now->unwritten && now->since_ns != self->replay.now_ns)
        add_level(self, now);
    *now = (level){pool->process, pool->name, pool->bytes, self->replay.now_ns, true};
}

static void take_event(void *context, const tl_event *event) {
    exporter *self = context;
    self->replay.stopped = tl_walk_is_stopped(self->walk);
    tl_blocks_take(&self->blocks, event);
    if (self->blocks.changed)
        change(self, self->blocks.changed);
}

void tl_walk_add_memory(tl_walk *walk) {
    exporter self = {walk, .levels = tl_buffer_make(&tl_heap)};
    tl_replay_start(&self.replay, walk->trace, TL_MEMORY_KINDS);
    self.replay.until_ns = walk->to_ns;
    tl_mistakes mistakes = tl_mistakes_make(&self.replay);
    tl_blocks_start(&self.blocks, &mistakes, (tl_block_visitor){0});
    walk->failed |= !tl_replay_run(&self.replay, take_event, &self);
    tl_blocks_finish(&self.blocks);
    for (size_t i = 0; i < TL_LENGTH(level, &self.levels); i++)
        if (TL_ITEMS(level, &self.levels)[i].unwritten)
            add_level(&self, &TL_ITEMS(level, &self.levels)[i]);
    tl_buffer_free(&self.levels);
    tl_mistakes_free(&mistakes);
    tl_replay_free(&self.replay);
}
