/* A family: the arenas of many processes, drained into one writer as the processes come and go.
 *
 *    handed over --+                   its first event              it ends, execs or shuts down
 *                  +--> claimed --(a new fork waits for)--> drained ---------------------------->
 * gone found by id --+
 *
 * Nothing is kept of a member that is gone. One thread uses a family at a time, and that may be a
 * thread of Tickline's inside a program. Failures to write are the writer's `sink.error`. */
#ifndef TL_DRAIN_FAMILY_H
#define TL_DRAIN_FAMILY_H

#include "drain/drain.h"
#include "os/processes.h"

typedef struct {
    tl_allocator *allocator;
    tl_writer *writer;
    /* Called before the first process enters the trace, to start the writer. After false, every
     * process is turned away. Null if the writer has been started already. */
    bool (*begin)(void *context);
    void *context;
    bool drops;           /* these three are as in tl_recorder_terms */
    const char *inbox;    /* it must outlast the family */
    const char *channels; /* it is copied */
    uint32_t stacks;      /* a tl_stacks_choice */
    bool is_in_program;   /* others may close our descriptors */
    bool (*encode_image)(const tl_image *image, tl_buffer *out);
    tl_census *census; /* if the trace has another source; else null */
} tl_family_options;

typedef struct tl_relative tl_relative;

typedef struct {
    tl_family_options options;
    bool sheds; /* the caller's, at any time: as a drain's */

    /* For the caller to read. */
    uint32_t count;         /* members now */
    uint32_t left_out;      /* processes that could not be recorded */
    uint32_t still_running; /* those in the trace that tl_family_finish let go alive */
    uint32_t shut_down;     /* members that left because they asked for no more recording */
    uint32_t late;    /* arenas that were taken so late that others may have given up waiting */
    tl_error refusal; /* why the last of `left_out` was */

    tl_relative *_Atomic members;
    tl_map held;      /* as for tl_family_find */
    tl_map processes; /* id to tl_relative */
    bool has_begun, has_failed;
    uint64_t checked_ns, flushed_ns;

    /* family_search.c's */
    uint32_t root; /* 0 if nothing is followed */
    bool follows_descendants, root_has_shut_down;
    tl_buffer ids;      /* uint32_t, during a search */
    tl_map turned_away; /* the ids that the last search could not take: 1 if they are counted */
    uint64_t search_at_ns;

    /* family_control.c's */
    tl_buffer channels, wishes;
    uint64_t channels_changed_ns;
} tl_family;

/* The family must then stay where it is. */
void tl_family_start(tl_family *family, tl_family_options options);

/* Calls `begin` if no process has, for the trace's other source. False if that failed. */
bool tl_family_begin(tl_family *family);

/* Lets every process go, without a seal if there has been none. */
void tl_family_free(tl_family *family);

/* Takes an arena that `process_id` has handed over, and the descriptor with it. An error in the
 * descriptor's place counts the process as left out. */
void tl_family_take(tl_family *family, int descriptor, uint32_t process_id);

/* Takes the caller's own arena, which has its pool mapped, under `options.reader`. Only `reader`,
 * `from_birth`, `thread_is_gone` and `context` are used. False if out of memory. */
bool tl_family_take_own(tl_family *family, const tl_arena *arena, tl_drain_options options);

/* Takes a running process, unless it is the caller, and at later polls what it executes; with
 * `descendants`, also those that it has now and those to come. Returns 0 if the family then has a
 * member. Otherwise it has touched no process, and returns one of tl_family_find's errors, or:
 *
 *   -EBUSY      the process has a recorder: `*other`, or 0 if its id is not known
 *   -ESHUTDOWN  it has called tickline_shutdown
 *   -EPROTO     its arena cannot be used; `refusal` says why
 *   -ECANCELED  `begin` failed */
int tl_family_follow(tl_family *family, uint32_t process_id, bool descendants, uint32_t *other);

/* Follows nothing any more, and lets all go but the caller's own arena. */
void tl_family_keep_own_only(tl_family *family);

/* As tl_drain_poll. It flushes the writer too. */
uint64_t tl_family_poll(tl_family *family);

/* Whether any member has yet to end. */
bool tl_family_is_running(const tl_family *family);

/* Drains every event published so far and seals the file, for a program that may be about to die.
 * Recording goes on. */
void tl_family_seal_for_now(tl_family *family);

/* Drains every member for the last time, lets it go, and seals the file. `own` is why for the
 * caller's own arena, if that is a member; the others have ended or are merely stopped. */
void tl_family_finish(tl_family *family, tl_seal own);

/* In a forked child of the process that has the family: closes and unmaps what it inherited of the
 * other members, and touches none of them. The family cannot be used after that. */
void tl_family_leave_parent(tl_family *family);

/* ---- Channels and parameters, of all members at once ---- */

typedef struct {
    tl_text name; /* lasts for the visit only */
    bool is_parameter;
    bool is_on, is_masked; /* a channel's */
    bool is_boolean;       /* a parameter's, with its value */
    int64_t value;
} tl_control;

/* False ends the listing. */
typedef bool tl_control_visit(void *context, const tl_control *control);

/* The channels in use and then the parameters: each name once, as the oldest member has it. */
void tl_family_list_controls(tl_family *family, tl_control_visit *visit, void *context);

/* Replaces the list in the options, and every switch since, for members present and future. */
void tl_family_set_channels(tl_family *family, const char *list);

/* Replaces the choice in the options, likewise. */
void tl_family_set_stacks(tl_family *family, uint32_t choice);

/* False, with no effect, if no member has one of that name; the channel "*" is all of them. A
 * change also reaches processes that join, or declare the name, later. */
bool tl_family_switch_channel(tl_family *family, tl_text name, bool on);
bool tl_family_set_parameter(tl_family *family, tl_text name, int64_t value);

#endif
