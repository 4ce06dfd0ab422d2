/* Long queries. Each may take a good part of the server's memory, so they take turns, in the order
 * of their arrival. They run below the priority of tiles, which must stay quick. */
#ifndef TL_SERVE_JOBS_H
#define TL_SERVE_JOBS_H

#include "format/trace.h"

#include <pthread.h>

enum { TL_JOBS_AT_ONCE = 2 };

typedef struct tl_job {
    void (*work)(void *context);
    void *context;
    tl_watch watch;
    bool is_numbered;
    uint64_t number; /* the client's, for asking how far it has come */

    struct tl_jobs *jobs; /* private */
    struct tl_job *next;
} tl_job;

typedef struct tl_jobs {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    tl_job *first; /* the oldest; the first TL_JOBS_AT_ONCE may run */
    bool is_closed;
} tl_jobs;

#define TL_JOBS_INITIALIZER                                                                        \
    { .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER }

/* Returns when the job's work has. It is cancelled if the other end of `socket` closes. False if it
 * was cancelled, or could not start. */
bool tl_jobs_run(tl_jobs *jobs, tl_job *job, int socket);

/* False if no job of this number is waiting or running. */
bool tl_jobs_progress(tl_jobs *jobs, uint64_t number, uint32_t *progress);

/* Cancels every job, present and future. */
void tl_jobs_close(tl_jobs *jobs);

#endif
