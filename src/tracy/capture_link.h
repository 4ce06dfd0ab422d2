/* The recorder of `tickline tracy capture`: it reaches a Tracy client, and carries bytes between
 * that and a tl_capture. */
#ifndef TL_TRACY_CAPTURE_LINK_H
#define TL_TRACY_CAPTURE_LINK_H

#include "os/network.h"
#include "record/recording.h"
#include "tracy/capture.h"

typedef struct {
    const char *target; /* HOST:PORT */
    uint32_t version;   /* 0 to find out */
    const char *frame_thread;
    /* For what the user should know while it goes on. */
    int (*say)(const char *format, ...) __attribute__((format(printf, 1, 2)));
    uint64_t notes[TL_CAPTURE_NOTE_COUNT]; /* as they stood at the end */
} tl_capture_job;

/* Records until the recording says to stop or the program ends. Trouble is its `failure`. */
void tl_capture_record(tl_recording *recording, tl_capture_job *job);

/* Its first step, which fills in what the client says of itself. False if the recording has failed
 * or been ended. */
bool tl_capture_connect(tl_recording *recording, const tl_capture_job *job, tl_os_file *socket,
                        tl_capture_options *options);

#endif
