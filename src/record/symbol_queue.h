/* What a finder is yet to be told or asked, in batches. A batch's frames are taken a module at a
 * time, so that each module is read once even where they do not all fit in memory. */
#ifndef TL_RECORD_SYMBOL_QUEUE_H
#define TL_RECORD_SYMBOL_QUEUE_H

#include "record/symbol_finder.h"

typedef struct {
    tl_buffer notes, frames;
    size_t notes_taken, frames_taken;
} tl_symbol_queue;

tl_symbol_queue tl_symbol_queue_make(tl_allocator *allocator);
/* Closes the descriptors that are still in it. */
void tl_symbol_queue_free(tl_symbol_queue *queue);

static inline size_t tl_symbol_queue_size(const tl_symbol_queue *queue) {
    return queue->notes.size + queue->frames.size;
}

/* These are as the finder's, and are false when out of memory. Nothing may be added between the
 * first step and the last. */
bool tl_symbol_queue_process(tl_symbol_queue *queue, uint32_t process_id, tl_text program);
bool tl_symbol_queue_module(tl_symbol_queue *queue, const tl_module *module, int descriptor);
bool tl_symbol_queue_file(tl_symbol_queue *queue, tl_text path);
bool tl_symbol_queue_frame(tl_symbol_queue *queue, tl_stack_frame frame, tl_want want);

/* Gives the finder one thing. False, and the queue is empty again, if none was left. */
bool tl_symbol_queue_step(tl_symbol_queue *queue, tl_finder *finder);

#endif
