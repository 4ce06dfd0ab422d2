/* Random traces, written twice: through the real writer, and as plain lists of what is in them. */
#ifndef TESTS_MODEL_H
#define TESTS_MODEL_H

#include "format/writer.h"

#define MODEL_ORIGIN_NS                                                                            \
    (200ULL * 24 * 3600 * TL_SECOND) /* a machine that has been up for months                      \
                                      */
enum { MODEL_THREADS = 5, MODEL_TEXT_SIZE = 40 };

/* A zone or a record. Sites are numbered; site n is named "site n". All fields are 8 bytes wide, so
 * that two of these compare as bytes. */
typedef struct {
    uint64_t thread, site, start_ns, duration_ns;
    uint64_t child_ns, depth, nested, fate; /* zones */
    uint64_t kind, value, extra; /* records. A zone has kind 0, and its colour as value */
    char text[MODEL_TEXT_SIZE];
} model_event;

typedef struct {
    tl_buffer file;
    tl_buffer events;  /* model_event; each thread's in the order that a reader gives them */
    size_t byte_limit; /* writes past it fail */
    int error;         /* the writer's */
} model;

/* Uses random_below. A small `scale` makes small blocks and spans. Free with model_free. */
model model_make(size_t steps, size_t scale, size_t byte_limit, tl_allocator *allocator);
void model_free(model *self);

typedef struct {
    tl_buffer events; /* model_event */
    bool opened, complete, damaged;
} model_reading;

/* Everything that the real reader finds in a file. The caller frees `events`. */
model_reading model_read(const char *path);

/* Sorts by thread, and otherwise keeps the order. */
void model_group_by_thread(tl_buffer *events);

/* Makes one with blocks of a random size, and writes it to a file. */
model model_save(const char *path, size_t steps);

/* The lists have the same events, in any order, apart from those at no site of the model's, such as
 * a merge or a cut adds. It frees both. */
void model_assert_same(tl_buffer *found, tl_buffer *expected);

/* Leaves out the records that a copy renumbers or carries in, which test_symbols.c has. */
extern bool model_is_for_copying;

#endif
