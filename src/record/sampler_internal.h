/* Shared by the sampler's files. sampler_start.c opens it, sampler.c turns the kernel's reports
 * into records, sampler_census.c knows who is who, and sampler_stacks.c what is at an address. */
#ifndef TL_RECORD_SAMPLER_INTERNAL_H
#define TL_RECORD_SAMPLER_INTERNAL_H

#include "os/unwind.h"
#include "record/sampler.h"

/* A new process stays out of the file for this long, unless it has more to show than a few
 * switches. Most forks are on their way to an exec, and would only leave an empty process. */
#define TL_SAMPLER_PROBATION_NS (20 * TL_MILLISECOND)

typedef struct {
    uint32_t id, own_id; /* the system's; the second is 0 until it is needed */
    uint32_t in_file;    /* 0 until its process is */
    uint32_t source;     /* of its reports; those of earlier sources are repeats */
    tl_thread_state state;
    uint32_t cpu;
    uint64_t state_ns;
    bool is_followed; /* the kernel has reported it, and not its end */
    bool is_drained, is_missing;
    uint8_t sweeps; /* since its end */
    char name[16];
} tl_sampled_thread;

/* A record that waits for its process to enter the file. A sample among them has no user frames. */
typedef struct {
    tl_record_kind kind;
    uint64_t time_ns, extra;
} tl_early_record;

/* One program that a process runs, from a fork or an exec to the next exec or its end. */
typedef struct tl_sampled_process {
    uint32_t id, parent_id;
    uint32_t in_file;
    uint64_t born_ns, ended_ns; /* 0 if that was unseen, or is yet to come */
    bool is_forked, is_drained, is_contained, has_arguments;
    uint8_t sweeps;
    char *program; /* null from an exec until its first mapping */

    tl_map threads; /* by id; those that have ended stay a while, for a drain to find */
    uint32_t followed;
    tl_early_record early[8]; /* of its only thread */
    size_t early_count;

    /* Its own track a second time, so that the drain's records and ours each keep their order. */
    tl_track *track;
    tl_usage usage;
    bool has_usage;

    tl_buffer mappings; /* sampler_stacks.c's */
    uint64_t mappings_ns;

    struct tl_sampled_process *older; /* an ended one with the same id */
} tl_sampled_process;

struct tl_sampler {
    tl_census census;
    tl_sampling *sampling;
    tl_os_perf_terms terms;
    tl_os_perf *perf; /* null if the system refused, and after the finish */
    tl_buffer fact;   /* TL_FACT_SAMPLING */
    tl_family *family;
    tl_writer *writer;
    bool failed; /* out of memory */

    uint32_t root, root_parent;
    uint64_t start_ns; /* of an attach: what came before it has been read from the system instead */
    bool has_read_start;
    bool awaits_exec;        /* the events go on a moment before the child takes its new name */
    uint64_t now_ns;         /* all reports up to then have been taken */
    uint64_t blind_until_ns; /* some reports before then may be missing */
    uint64_t tended_ns, swept_ns;

    tl_map processes; /* by id: the newest */
    tl_map drained;   /* by id in the file */

    tl_map modules; /* by a file's identity */
    tl_os_unwinder *unwinder;
    uint64_t kernel_key; /* 0 until that module has been written */
};

/* ---- sampler_census.c. Null is out of memory. ---- */

void tl_sampler_start_census(tl_sampler *self);
void tl_sampler_free_census(tl_sampler *self);

/* The newest with that id, which may have ended; or null. */
tl_sampled_process *tl_sampler_find(const tl_sampler *self, uint32_t id);
/* Ends any other with that id. */
tl_sampled_process *tl_sampler_add_process(tl_sampler *self, uint32_t id, uint64_t born_ns);
/* For one whose birth was not seen. */
tl_sampled_process *tl_sampler_discover(tl_sampler *self, uint32_t id);
void tl_sampler_set_program(tl_sampler *self, tl_sampled_process *process, const char *path);
/* Puts it into the file, unless it is there. False if the trace has failed. */
bool tl_sampler_enter(tl_sampler *self, tl_sampled_process *process);
void tl_sampler_end_process(tl_sampler *self, tl_sampled_process *process, uint64_t time_ns);

/* A thread that the kernel reports. A new one gets `name`, or for null the one that it has now. */
tl_sampled_thread *tl_sampler_follow(tl_sampler *self, tl_sampled_process *process, uint32_t id,
                                     const char *name);
void tl_sampler_name_thread(tl_sampler *self, const tl_sampled_process *process,
                            tl_sampled_thread *thread, const char *name);
void tl_sampler_end_thread(tl_sampler *self, tl_sampled_process *process, tl_sampled_thread *thread,
                           uint64_t time_ns);

/* Enters those whose probation is over, plots their use of the machine, and forgets the dead. */
void tl_sampler_tend(tl_sampler *self);

/* ---- sampler.c ---- */

/* Takes the reports up to then. Returns how long the next can wait. */
uint64_t tl_sampler_read(tl_sampler *self, uint64_t until_ns);

/* A record on the process's own track. The process is in the file. */
void tl_sampler_write(tl_sampler *self, const tl_sampled_process *process, tl_record record,
                      const tl_stack_frame *frames, size_t count);
void tl_sampler_set_state(tl_sampler *self, tl_sampled_process *process, tl_sampled_thread *thread,
                          tl_thread_state state, uint32_t cpu, uint64_t time_ns);

/* ---- sampler_stacks.c ---- */

void tl_sampler_map(tl_sampler *self, tl_sampled_process *process, const tl_os_mapping *mapping,
                    uint64_t time_ns);
/* Adds those that the process has now. */
void tl_sampler_read_mappings(tl_sampler *self, tl_sampled_process *process, uint32_t thread_id);
void tl_sampler_copy_mappings(tl_sampler *self, tl_sampled_process *to,
                              const tl_sampled_process *from);
void tl_sampler_drop_mappings(tl_sampled_process *process);
/* Frees the modules that nobody maps, if they are many or `all` is set. */
void tl_sampler_prune_modules(tl_sampler *self, bool all);

/* Both need the writer to have started. `frames` has room for TL_STACK_LIMIT. */
tl_stack_frame tl_sampler_kernel_frame(tl_sampler *self);
size_t tl_sampler_frames(tl_sampler *self, tl_sampled_process *process,
                         const tl_os_perf_event *event, tl_stack_frame *frames);

#endif
