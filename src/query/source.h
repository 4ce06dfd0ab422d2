/* A source file as the trace has it, with the samples of each line. No file but the trace is read.
 *
 * A line's own samples are those taken in its instructions. Unless inlined functions count on their
 * own, that includes the code that was inlined at it. */
#ifndef TL_QUERY_SOURCE_H
#define TL_QUERY_SOURCE_H

#include "query/hot.h"

typedef struct {
    tl_key key; /* its id is the line's number */
    tl_tallied tallied;
    uint32_t frame; /* of its hottest address */
} tl_sampled_line;

typedef struct {
    const tl_hot *hot;
    tl_text path;
    tl_text sampled_path; /* the same file, as the samples have it */
    tl_map same; /* by where a path's bytes are: 1 if it is another file, 2 if it is this one */
    bool is_stored;
    tl_buffer text;
    tl_keyed lines; /* tl_sampled_line, for those with samples; in order once they are counted */
} tl_lines;

/* `hot` has been started. `path` is as sites and frames have it, and must last. */
tl_lines tl_lines_make(const tl_hot *hot, tl_text path);
void tl_lines_free(tl_lines *source);

/* Each at most once; false when out of memory. In the second, `hot` gathers along the way. */
bool tl_lines_read(tl_lines *source);
bool tl_lines_count(tl_lines *source, tl_hot *hot, const tl_sample_filter *filter);

extern const tl_columns tl_lines_columns;

/* The lines from `first` to `last`. Those that the trace has no text for come only if sampled. */
bool tl_lines_list(const tl_lines *source, uint64_t first, uint64_t last, tl_listing *listing);

/* ---- Which files there are ---- */

extern const tl_columns tl_source_files_columns;

/* Whether two paths are of one file. A site's is as the compiler was given it, often relative,
 * while a frame's is whole. Out of memory, they are not. */
bool tl_source_files_are_one(const tl_hot *hot, tl_text first, tl_text second);

/* Those that the trace stores, or that `hot` has samples in, if their paths fit. */
bool tl_source_files_list(const tl_hot *hot, tl_patterns paths, tl_listing *listing);

/* Adds to `path` the one of those that is `name`, or else ends in a slash and `name`. */
bool tl_source_files_choose(const tl_hot *hot, tl_text name, tl_buffer *path, tl_error *error);

/* The first and last sampled lines of a function, in the file of its hottest. */
void tl_lines_extent(const tl_hot *hot, uint32_t function, uint64_t *first, uint64_t *last);

#endif
