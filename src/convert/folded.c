/* Folded stacks: the lines of tickline flame --folded, with no limit on the number of paths. Their
 * readers add up the lines of one path, so each part of the tree is printed as it comes. */
#include "convert/export.h"
#include "query/flame_paths.h"

static bool print_part(void *context, const tl_flame_tree *part) {
    tl_export *job = context;
    job->has_any |= tl_flame_count(part) > 1;
    return tl_flame_print_folded(&(tl_flame_paths){part, job->trace, .hot = job->hot}, job->out);
}

bool tl_export_folded(tl_export *job) {
    tl_flame_parts parts = {print_part, job};
    tl_sample_filter filter = tl_export_samples(job);
    tl_flame_shape shape = {.by_thread = job->by_thread};
    tl_flame_options options = {job->from_ns, job->to_ns, .by_thread = job->by_thread};
    return tl_export_had_memory(
        job, job->hot ? tl_flame_gather_sample_parts(job->hot, &filter, &shape, &parts)
                      : tl_flame_gather_parts(job->trace, &options, &parts));
}
