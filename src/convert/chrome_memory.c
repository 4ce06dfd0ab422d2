#include "convert/chrome_pairs.h"

#include "query/memory_blocks.h"

/* A level is written only once time has moved on, so a reallocation or a discard is one step. */
typedef struct {
    uint32_t process, name;
    uint64_t bytes, since_ns;
    bool unwritten;
} level;

typedef struct {
    tl_chrome *chrome;
    tl_replay replay;
    tl_blocks blocks;
    tl_buffer levels; /* by the pool's index */
} exporter;

static void add_level(exporter *self, const level *pool) {
    tl_chrome *chrome = self->chrome;
    tl_text name = tl_replay_name(&self->replay, pool->name);
    chrome->scratch.size = 0;
    tl_buffer_add_string(&chrome->scratch, name.size ? "memory: " : "memory");
    tl_buffer_add(&chrome->scratch, name.data, name.size);
    tl_chrome_open(chrome, "\"C\",\"cat\":\"memory\"", tl_buffer_text(&chrome->scratch),
                   (tl_chrome_row){pool->process, TL_NO_THREAD}, pool->since_ns);
    tl_chrome_number(chrome, "bytes", pool->bytes);
    tl_chrome_close(chrome);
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
    self->replay.stopped = ferror(self->chrome->file);
    tl_blocks_take(&self->blocks, event);
    if (self->blocks.changed)
        change(self, self->blocks.changed);
}

void tl_chrome_add_memory(tl_chrome *chrome) {
    exporter self = {chrome, .levels = tl_buffer_make(&tl_heap)};
    tl_replay_start(&self.replay, chrome->trace, TL_MEMORY_KINDS);
    tl_mistakes mistakes = tl_mistakes_make(&self.replay);
    tl_blocks_start(&self.blocks, &mistakes, (tl_block_visitor){0});
    chrome->failed |= !tl_replay_run(&self.replay, take_event, &self);
    tl_blocks_finish(&self.blocks);
    for (size_t i = 0; i < TL_LENGTH(level, &self.levels); i++)
        if (TL_ITEMS(level, &self.levels)[i].unwritten)
            add_level(&self, &TL_ITEMS(level, &self.levels)[i]);
    tl_buffer_free(&self.levels);
    tl_mistakes_free(&mistakes);
    tl_replay_free(&self.replay);
}
