/* The options of `tickline run` and `tickline attach` for sampling and context switches. */
#ifndef TL_CLI_RECORDER_SAMPLING_H
#define TL_CLI_RECORDER_SAMPLING_H

#include "cli/cli.h"
#include "record/sampler.h"

enum { TL_OPTION_SAMPLE = 0x200, TL_OPTION_COUNTER, TL_OPTION_UNWIND, TL_OPTION_SWITCHES };

#define TL_SAMPLING_OPTIONS                                                                        \
    {"sample", optional_argument, NULL, TL_OPTION_SAMPLE},                                         \
        {"counter", required_argument, NULL, TL_OPTION_COUNTER},                                   \
        {"unwind", required_argument, NULL, TL_OPTION_UNWIND}, {                                   \
        "switches", no_argument, NULL, TL_OPTION_SWITCHES                                          \
    }

#define TL_SAMPLING_HELP                                                                           \
    "  --sample[=HZ]      sample call stacks (default: 1000 a second) and record context\n"        \
    "                     switches, of any program, instrumented or not\n"                         \
    "  --unwind HOW       fp, by frame pointers (default); or dwarf, for code built without\n"     \
    "                     them, from 16 KiB of the stack, or as many as in dwarf,60\n"             \
    "  --counter LIST     what to sample by: time (default), cycles, instructions, branches,\n"    \
    "                     branch_misses, cache_references, cache_misses, page_faults\n"            \
    "  --switches         record context switches, with no samples\n"

/* Takes one of those, with `optarg`, and passes over any other; or says what is wrong with it. */
bool tl_cli_sampling_option(tl_sampling *sampling, int option);

/* After the options. False after saying what is wrong. */
bool tl_cli_sampling_prepare(tl_sampling *sampling);

#endif
