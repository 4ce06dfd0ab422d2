/* The recorder of `tickline attach HOST:PORT`. The program makes the file's bytes; this saves them,
 * and trusts nothing that comes. */
#ifndef TL_RECORD_REMOTE_H
#define TL_RECORD_REMOTE_H

#include "record/recording.h"

typedef struct {
    const char *target; /* HOST:PORT */
    const char *token;  /* may be empty */
    uint64_t retry_ns;  /* how long to keep trying for a program that is not there yet */
    uint64_t reconnect_ns;
    /* For what the user should know while it goes on. */
    int (*say)(const char *format, ...) __attribute__((format(printf, 1, 2)));
} tl_remote_options;

/* Records until the recording says to stop or the program ends. Trouble is its `failure`. */
void tl_remote_record(tl_recording *recording, const tl_remote_options *options);

#endif
