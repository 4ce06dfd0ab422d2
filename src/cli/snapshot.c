#include "record/snapshot.h"

#include "base/text.h"
#include "cli/attach.h"
#include "cli/recorder.h"

#include <errno.h>

static const char help[] =
    "usage: tickline snapshot PID [OPTIONS]\n"
    "\n"
    "Saves what the flight recorders of a running program and its descendants hold, as one trace.\n"
    "They do not pause for it. A program has one with TICKLINE_RING=64M, or tickline_ring_start.\n"
    "\n"
    "  -o, --output FILE  the trace to write (default: snapshot.PID.tick, or the next free name)\n"
    "  --no-children      only the process itself\n" TL_SYMBOL_HELP
    "  -q, --quiet        no summary; warnings are still shown\n";

/* An earlier snapshot cannot be taken again, so it is not replaced unless it is named. */
static void name_output(char *name, size_t size, uint32_t process_id) {
    (void)snprintf(name, size, "snapshot.%u.tick", process_id);
    for (unsigned count = 2; tl_os_same_file(name, name); count++)
        (void)snprintf(name, size, "snapshot.%u-%u.tick", process_id, count);
}

static int run(int count, char **arguments) {
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'}, {"no-children", no_argument, NULL, 'C'},
        {"quiet", no_argument, NULL, 'q'},        TL_SYMBOL_OPTIONS,
        {"help", no_argument, NULL, 'h'},         {0}};
    static tl_cli_recorder recorder;
    tl_recording *recording = &recorder.recording;
    for (int option; (option = tl_cli_option(&tl_command_snapshot, count, arguments, ":ho:q",
                                             options)) != -1;) {
        recording->leaves_descendants_out |= option == 'C';
        if (!tl_cli_recorder_option(&recorder, option))
            return TL_EXIT_BAD;
    }
    uint64_t number;
    if (optind + 1 != count || !tl_text_parse_number(arguments[optind], INT32_MAX, &number))
        return tl_cli_say("snapshot takes one process id; see tickline snapshot --help");
    uint32_t process_id = (uint32_t)number;
    if (!recording->output) {
        name_output(recorder.default_output, sizeof recorder.default_output, process_id);
        recording->output = recorder.default_output;
    }
    if (!tl_recording_open(recording))
        return tl_cli_say("%s", recording->failure.message);
    int result = tl_snapshot_record(recording, process_id);
    tl_recording_close(recording);
    if (result == -ENODATA)
        return tl_cli_say("process %u has no flight recorder; start it with TICKLINE_RING=64M, or "
                          "record from now on with tickline attach",
                          process_id);
    if (result < 0)
        return tl_attach_say_unreachable(process_id, result);
    (void)tl_cli_recorder_report(&recorder);
    return recording->failure.message[0] ? TL_EXIT_BAD : TL_EXIT_DONE;
}

const tl_command tl_command_snapshot = {"snapshot", "save a running program's flight recorder",
                                        help, run};
