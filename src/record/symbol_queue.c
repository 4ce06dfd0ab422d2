#include "record/symbol_queue.h"

#include <stdlib.h>

enum { NOTE_PROCESS, NOTE_MODULE, NOTE_FILE };

typedef struct {
    uint64_t kind, number;
    tl_text path, build_id;
} note;

typedef struct {
    tl_stack_frame frame;
    tl_want want;
} request;

tl_symbol_queue tl_symbol_queue_make(tl_allocator *allocator) {
    return (tl_symbol_queue){tl_buffer_make(allocator), tl_buffer_make(allocator), 0, 0};
}

static bool add_note(tl_symbol_queue *queue, note one) {
    tl_buffer *notes = &queue->notes;
    if (!tl_buffer_reserve(notes, one.path.size + one.build_id.size + 4 * TL_NUMBER_MAX_SIZE))
        return false;
    tl_buffer_add_number(notes, one.kind);
    tl_buffer_add_number(notes, one.number);
    tl_buffer_add_text(notes, one.path);
    tl_buffer_add_text(notes, one.build_id);
    return true;
}

static bool take_note(tl_symbol_queue *queue, note *one) {
    if (queue->notes_taken == queue->notes.size)
        return false;
    tl_input input = tl_input_of(tl_buffer_text(&queue->notes));
    input.at += queue->notes_taken;
    one->kind = tl_input_number(&input);
    one->number = tl_input_number(&input);
    one->path = tl_input_text(&input);
    one->build_id = tl_input_text(&input);
    queue->notes_taken = (size_t)(input.at - queue->notes.data);
    return true;
}

void tl_symbol_queue_free(tl_symbol_queue *queue) {
    for (note one; take_note(queue, &one);)
        if (one.kind == NOTE_MODULE)
            tl_os_close((int)one.number - 1);
    tl_buffer_free(&queue->notes);
    tl_buffer_free(&queue->frames);
    queue->notes_taken = queue->frames_taken = 0;
}

bool tl_symbol_queue_process(tl_symbol_queue *queue, uint32_t process_id, tl_text program) {
    return add_note(queue, (note){NOTE_PROCESS, process_id, .path = program});
}

bool tl_symbol_queue_module(tl_symbol_queue *queue, const tl_module *module, int descriptor) {
    uint64_t number = descriptor < 0 ? 0 : (uint64_t)descriptor + 1;
    if (add_note(queue, (note){NOTE_MODULE, number, module->path, module->build_id}))
        return true;
    tl_os_close(descriptor);
    return false;
}

bool tl_symbol_queue_file(tl_symbol_queue *queue, tl_text path) {
    return add_note(queue, (note){NOTE_FILE, .path = path});
}

bool tl_symbol_queue_frame(tl_symbol_queue *queue, tl_stack_frame frame, tl_want want) {
    request *added = tl_buffer_extend(&queue->frames, sizeof *added);
    if (added)
        *added = (request){frame, want};
    return added;
}

/* Of those for one frame, the strongest reason comes first. */
static int compare_requests(const void *left, const void *right) {
    const request *a = left, *b = right;
    if (a->frame.module != b->frame.module)
        return a->frame.module < b->frame.module ? -1 : 1;
    if (a->frame.address != b->frame.address)
        return a->frame.address < b->frame.address ? -1 : 1;
    return (int)b->want - (int)a->want;
}

bool tl_symbol_queue_step(tl_symbol_queue *queue, tl_finder *finder) {
    note one;
    if (take_note(queue, &one)) {
        if (one.kind == NOTE_PROCESS)
            tl_finder_add_process(finder, (uint32_t)one.number, one.path);
        else if (one.kind == NOTE_MODULE)
            tl_finder_add_module(finder, &(tl_module){one.path, one.build_id, 0},
                                 (int)one.number - 1);
        else
            tl_finder_take_file(finder, one.path, TL_WANT_FIRST, NULL);
        return true;
    }
    request *all = TL_ITEMS(request, &queue->frames);
    size_t count = TL_LENGTH(request, &queue->frames), at = queue->frames_taken;
    if (at == count) {
        tl_symbol_queue_free(queue);
        return false;
    }
    if (!at)
        qsort(all, count, sizeof *all, compare_requests);
    if (!at || memcmp(&all[at].frame, &all[at - 1].frame, sizeof all->frame) != 0)
        tl_finder_take_frame(finder, all[at].frame, all[at].want);
    queue->frames_taken++;
    return true;
}
