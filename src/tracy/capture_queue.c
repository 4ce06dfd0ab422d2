/* Events that wait to be written: in memory up to its limit, and on disk after that. */
#include "tracy/capture_internal.h"

#include <errno.h>
#include <stdlib.h>

static tl_buffer *open_queue(tl_capture *self, tl_capture_lane *lane, tl_capture_way way) {
    if (!lane->is_busy) {
        lane->is_busy = true;
        lane->next_busy = self->busy;
        self->busy = lane;
    }
    tl_capture_queue *queue = &lane->queues[way];
    queue->open.allocator = &tl_heap;
    if (!queue->open.capacity && queue->usual_size && queue->usual_frame + 1 == self->frame) {
        size_t size = queue->usual_size + queue->usual_size / 8;
        if ((queue->open.data = tl_heap.resize(&tl_heap, NULL, 0, size)))
            queue->open.capacity = size;
    }
    return &queue->open;
}

void tl_capture_add_step(tl_capture *self, tl_capture_lane *lane, tl_capture_way way,
                         tl_step step) {
    if (lane)
        tl_buffer_add(open_queue(self, lane, way), &step, sizeof step);
}

void tl_capture_add_any(tl_capture *self, tl_capture_lane *lane, tl_capture_way way,
                        const tl_capture_event *event) {
    tl_packed_event packed = {event->value,
                              event->extra,
                              event->kind,
                              (uint32_t)event->site.size,
                              (uint32_t)event->stack.size,
                              (uint32_t)event->text.size};
    size_t size =
        sizeof packed + tl_padded(event->site.size + event->stack.size + event->text.size);
    tl_step step = {event->time_ns, event->name << 2 | TL_STEP_EVENT, (uint32_t)size};
    tl_buffer *out = lane ? open_queue(self, lane, way) : NULL;
    if (!out || !tl_buffer_reserve(out, sizeof step + size))
        return;
    size_t end = out->size + sizeof step + size;
    memset(out->data + end - 8, 0, 8);
    tl_buffer_add(out, &step, sizeof step);
    tl_buffer_add(out, &packed, sizeof packed);
    tl_buffer_add(out, event->site.data, event->site.size);
    tl_buffer_add(out, event->stack.data, event->stack.size);
    tl_buffer_add(out, event->text.data, event->text.size);
    out->size = end;
}

tl_capture_event tl_capture_unpack(const tl_step *step) {
    const tl_packed_event *packed = (const void *)(step + 1);
    const char *site = (const char *)(packed + 1), *stack = site + packed->site_size;
    return (tl_capture_event){packed->kind,
                              TL_STEP_NAME(step),
                              step->time_ns,
                              packed->value,
                              packed->extra,
                              {site, packed->site_size},
                              {stack, packed->stack_size},
                              {stack + packed->stack_size, packed->text_size}};
}

static void close_chunk(tl_capture *self, tl_capture_queue *queue) {
    tl_buffer *open = &queue->open;
    tl_capture_chunk *chunk = tl_capture_require(self, open->failed ? NULL : malloc(sizeof *chunk));
    if (!chunk) {
        tl_buffer_free(open);
        return;
    }
    *chunk = (tl_capture_chunk){.frame = self->frame,
                                .next_ns = TL_ITEMS(tl_step, open)->time_ns,
                                .size = open->size,
                                .bytes = *open};
    *open = tl_buffer_make(&tl_heap);
    queue->usual_size = chunk->size;
    queue->usual_frame = self->frame;
    *(queue->last ? &queue->last->next : &queue->first) = chunk;
    queue->last = chunk;
    self->spill.memory_limit = 0; /* it then keeps only the last addition in memory */
    if (self->memory_bytes > self->options.memory_limit &&
        tl_spill_add(&self->spill, chunk->bytes.data, chunk->size, &chunk->offset)) {
        tl_buffer_free(&chunk->bytes);
        self->disk_bytes += chunk->size;
    }
    self->memory_bytes += sizeof *chunk + chunk->bytes.capacity;
}

void tl_capture_close_chunks(tl_capture *self) {
    for (tl_capture_lane *lane = self->busy; lane; lane = lane->next_busy)
        for (tl_capture_queue *queue = lane->queues; queue < lane->queues + TL_WAYS; queue++)
            if (queue->open.size || queue->open.failed)
                close_chunk(self, queue);
}

static bool load(tl_capture *self, tl_capture_chunk *chunk) {
    tl_sink *sink = &self->status.writer.sink;
    chunk->bytes = tl_buffer_make(&tl_heap);
    if (!tl_capture_require(self, tl_buffer_extend(&chunk->bytes, chunk->size)))
        return false;
    if (!tl_spill_read(&self->spill, chunk->offset, chunk->bytes.data, chunk->size))
        sink->error = -EIO;
    self->memory_bytes += chunk->bytes.capacity;
    if (!(self->disk_bytes -= chunk->size)) {
        tl_spill_free(&self->spill);
        self->spill = tl_spill_make();
    }
    return !sink->error;
}

tl_capture_cursor tl_capture_peek(tl_capture *self, tl_capture_queue *queue) {
    tl_capture_chunk *chunk = queue->first;
    if (!chunk->bytes.data && !load(self, chunk))
        return (tl_capture_cursor){0};
    return (tl_capture_cursor){(void *)(chunk->bytes.data + chunk->read),
                               (const void *)(chunk->bytes.data + chunk->size)};
}

static void drop_first(tl_capture_queue *queue) {
    tl_capture_chunk *chunk = queue->first;
    if (!(queue->first = chunk->next))
        queue->last = NULL;
    tl_buffer_free(&chunk->bytes);
    free(chunk);
}

void tl_capture_advance(tl_capture *self, tl_capture_queue *queue, const tl_step *next) {
    tl_capture_chunk *chunk = queue->first;
    chunk->read = (size_t)((const uint8_t *)next - chunk->bytes.data);
    if (chunk->read < chunk->size) {
        chunk->next_ns = next->time_ns;
        return;
    }
    self->memory_bytes -= sizeof *chunk + chunk->bytes.capacity;
    drop_first(queue);
}

void tl_capture_hand_over_frames(tl_capture *self, tl_capture_lane *thread) {
    tl_capture_queue *waiting = &self->own.queues[TL_WAY_FRAMES];
    (void)open_queue(self, thread, TL_WAY_FRAMES);
    thread->queues[TL_WAY_FRAMES] = *waiting;
    *waiting = (tl_capture_queue){0};
}

void tl_capture_free_queues(tl_capture_lane *lane) {
    for (tl_capture_queue *queue = lane->queues; queue < lane->queues + TL_WAYS; queue++) {
        while (queue->first)
            drop_first(queue);
        tl_buffer_free(&queue->open);
    }
}
