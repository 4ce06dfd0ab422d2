/* Frame images as JPEG, each with the frame that it shows. */
#ifndef TL_QUERY_IMAGES_H
#define TL_QUERY_IMAGES_H

#include "query/frames.h"

#define TL_IMAGE_KINDS (TL_FRAME_KINDS | TL_KIND(FRAME_IMAGE))

typedef struct {
    tl_text set;
    uint32_t process; /* its id in the file */
    int64_t frame;    /* below 0 for a frame from before the trace */
    uint64_t time_ns; /* of the call */
    uint32_t width, height, frames_ago;
    tl_text jpeg;
} tl_frame_image;

/* Reads a FRAME_IMAGE event of `set`. Its bytes lie in the event or in `storage`. False if the
 * record is no image that JPEG can hold, or if `storage` has failed. */
bool tl_frame_image_read(tl_frame_image *image, const tl_frame_set *set, const tl_replay *replay,
                         const tl_event *event, tl_buffer *storage);

/* Appends a file name without its ending. It is one short, visible part of a path whatever the set
 * is called, and it differs between sets. */
void tl_frame_image_name(tl_buffer *out, const tl_trace *trace, const tl_frame_image *image);

/* Returns false to stop. */
typedef bool tl_image_function(void *context, const tl_frame_image *image);

/* Gives the images in order of time, and counts those that cannot be read. False when out of
 * memory. */
bool tl_images_visit(tl_trace *trace, const tl_filter *filter, tl_image_function *take,
                     void *context, uint64_t *unreadable);

#endif
