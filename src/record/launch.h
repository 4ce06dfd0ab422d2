/* The recorder of `tickline run`: starts a program, takes the arena that it hands over, and drains
 * it until the program has ended. The arena outlives the program, so a kill loses nothing. */
#ifndef TL_RECORD_LAUNCH_H
#define TL_RECORD_LAUNCH_H

#include "arena/arena.h"

typedef struct {
    bool recorded; /* an instrumented process was found, and the file is its trace */
    uint64_t zones, lost_events, problems, stalls, bytes, elapsed_ns;
    uint32_t threads;
    uint32_t processes_left_out; /* further instrumented ones */
    bool still_running;          /* the recorded process outlived the one that was launched */
    tl_error failure;            /* why recording stopped early; empty if it did not */
} tl_recording;

/* A value for one of the program's parameters, set once it is declared and its time has come. */
typedef struct {
    tl_text name;
    int64_t value;
    uint64_t after_ns;
    bool done;
} tl_launch_setting;

typedef struct {
    char *const *arguments;
    const char *output;
    tl_launch_setting *settings;
    size_t setting_count;
    /* Called a few times a second while the program runs. May be null. */
    void (*progress)(const tl_recording *recording);

    /* For a live viewer; either may be null. The first comes once the program has been started,
     * when threads may be made: they will have every signal blocked. The second comes with the
     * arena once the file holds the new trace, and with null when the arena may no longer be used.
     */
    void (*on_start)(void *context);
    void (*on_arena)(void *context, const tl_arena *arena);
    void *context;
} tl_launch;

typedef enum {
    TL_LAUNCH_RAN,
    TL_LAUNCH_NO_RECORDER, /* these three started nothing; `failure` says why */
    TL_LAUNCH_NOT_FOUND,
    TL_LAUNCH_NOT_RUNNABLE,
} tl_launch_result;

/* A file already at `output` is replaced only once there is something to record. */
tl_launch_result tl_launch_record(const tl_launch *launch, tl_recording *recording,
                                  tl_os_child *child);

#endif
