#include "cli/attach.h"

#include "arena/settings.h"
#include "base/text.h"
#include "cli/recorder.h"
#include "os/processes.h"
#include "record/local.h"

#include <ctype.h>
#include <errno.h>

static const char help[] =
    "usage: tickline attach PID|HOST:PORT [OPTIONS]\n"
    "\n"
    "Records a running program, and the instrumented processes under it, until Ctrl-C or its end.\n"
    "The program then goes on as before. tickline ps lists those on this machine; one on another\n"
    "needs TICKLINE_LISTEN, and TICKLINE_TOKEN here if it has one there.\n"
    "\n"
    "  -o, --output FILE  the trace to write (default: NAME.PID.tick or HOST-PORT.tick, in this "
    "folder)\n"
    "  --seconds N        stop after this long, such as 10 or 0.5\n"
    "  --retry TIME       with HOST:PORT, wait for the program to be there, such as 30s or "
    "forever\n"
    "  --reconnect TIME   and try for this long after the link is cut (default: 30s)\n"
    "  --no-children      leave out the processes under it\n"
    "  --block            threads wait when the recorder falls behind, rather than drop "
    "events\n" TL_RECORDER_HELP;

int tl_attach_say_unreachable(uint32_t process_id, int error) {
    switch (error) {
    case -ESRCH:
        return tl_cli_say("there is no process %u; tickline ps lists the instrumented ones",
                          process_id);
    case -ENOENT:
        return tl_cli_say("process %u is not instrumented, or has closed Tickline's descriptor; "
                          "tickline ps lists those that can be reached",
                          process_id);
    case -EPERM:
        return tl_cli_say("process %u belongs to another user; run tickline as that user",
                          process_id);
    case -EACCES:
        return tl_cli_say("the system does not let this user look into process %u, as happens "
                          "after a process changes its user or turns PR_SET_DUMPABLE off",
                          process_id);
    default:
        return tl_cli_say("cannot reach process %u: %s", process_id, tl_os_error_text(error));
    }
}

bool tl_attach_parse_seconds(const char *given, uint64_t *ns) {
    char text[64];
    return ((size_t)snprintf(text, sizeof text, "%ss", given) < sizeof text &&
            !given[strspn(given, "0123456789.")] && tl_text_parse_duration(text, ns) && *ns) ||
           !tl_cli_say("--seconds needs a number above 0, such as 10 or 0.5, not '%s'", given);
}

static void say_refused(const tl_recording *recording, uint32_t process_id, int error,
                        uint32_t other) {
    if (error == -EBUSY && other)
        tl_cli_say("process %u is already being recorded, by process %u", process_id, other);
    else if (error == -EBUSY)
        tl_cli_say("process %u is already being recorded", process_id);
    else if (error == -ESHUTDOWN)
        tl_cli_say("process %u has shut Tickline down, and can no longer be recorded", process_id);
    else if (error == -EPROTO)
        tl_cli_say("cannot record process %u: %s", process_id, recording->refusal.message);
    else if (error == -ENOENT && !recording->sampling.is_wanted)
        tl_cli_say(
            "process %u is not instrumented, or has closed Tickline's descriptor; tickline ps "
            "lists those that can be reached, and --sample records any process",
            process_id);
    else
        (void)tl_attach_say_unreachable(process_id, error);
}

/* The names come from outside, and must make a plain file name in this folder. */
void tl_attach_name_output(char name[128], const char *target, uint32_t process_id) {
    char words[TL_OS_PATH_SIZE] = "";
    if (process_id)
        (void)tl_os_process_arguments(process_id, words, sizeof words - 1);
    words[strcspn(words, " :")] = '\0'; /* servers rewrite theirs, as "nginx: master" */
    const char *slash = strrchr(words, '/'), *program = slash ? slash + 1 : words;
    (void)snprintf(name, 128, "%.60s%s%.60s", program, *program ? "." : "", target);
    for (char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '.' && *at != '_')
            *at = '-';
    size_t skipped = strspn(name, "-.");
    memmove(name, name + skipped, strlen(name + skipped) + 1);
}

void tl_attach_announce(const tl_recording *recording) {
    tl_buffer length = tl_buffer_make(&tl_heap);
    tl_text_duration(&length, recording->duration_ns);
    if (recording->duration_ns)
        tl_cli_say("recording to %s for %.*s", recording->output, (int)length.size,
                   tl_buffer_text(&length).data);
    else
        tl_cli_say("recording to %s until Ctrl-C", recording->output);
    tl_buffer_free(&length);
}

static int record(tl_cli_recorder *recorder, const char *target, uint32_t process_id) {
    tl_recording *recording = &recorder->recording;
    if (!tl_recording_open(recording))
        return tl_cli_say("%s", recording->failure.message);
    int result = 0;
    uint32_t other = 0;
    if (tl_recording_catch_interrupts(recording) && process_id)
        result = tl_local_attach(recording, process_id, &other);
    else if (!recording->failure.message[0])
        tl_attach_remote(recording, target);
    tl_recording_close(recording);
    if (result < 0 && result != -ECANCELED)
        say_refused(recording, process_id, result, other);
    else if (!tl_cli_recorder_report(recorder))
        tl_cli_say("nothing was recorded");
    if (!process_id && recording->bytes)
        tl_cli_symbolize_remote(recording->output, &recording->symbols, recorder->is_quiet);
    return recording->has_begun && !recording->failure.message[0] ? TL_EXIT_DONE : TL_EXIT_BAD;
}

static int attach(int count, char **arguments) {
    static const struct option options[] = {TL_RECORDER_OPTIONS,
                                            {"seconds", required_argument, NULL, 'S'},
                                            {"no-children", no_argument, NULL, 'C'},
                                            {"block", no_argument, NULL, 'b'},
                                            {"retry", required_argument, NULL, 'T'},
                                            {"reconnect", required_argument, NULL, 'R'},
                                            {0}};
    static tl_cli_recorder recorder;
    tl_recording *recording = &recorder.recording;
    recording->reconnect_ns = TL_ATTACH_RECONNECT_NS;
    bool is_for_remote = false;
    for (int option;
         (option = tl_cli_option(&tl_command_attach, count, arguments, ":ho:q", options)) != -1;) {
        recording->leaves_descendants_out |= option == 'C';
        recording->blocks |= option == 'b';
        is_for_remote |= option == 'T' || option == 'R';
        if ((option == 'T' || option == 'R') && !tl_attach_remote_option(recording, option, optarg))
            return TL_EXIT_BAD;
        if (option == 'S' ? !tl_attach_parse_seconds(optarg, &recording->duration_ns)
                          : !tl_cli_recorder_option(&recorder, option))
            return TL_EXIT_BAD;
    }
    if (optind + 1 != count || !arguments[optind][0])
        return tl_cli_say("attach takes one process id or HOST:PORT; see tickline attach --help");
    if (strlen(recorder.channels) >= TL_CHANNEL_LIST_SIZE)
        return tl_cli_say("the list of channels is over %d bytes", TL_CHANNEL_LIST_SIZE - 1);

    const char *target = arguments[optind];
    tl_os_process process = {0};
    uint64_t number;
    if (!target[strspn(target, "0123456789")]) {
        if (is_for_remote)
            return tl_cli_say("--retry and --reconnect go with HOST:PORT");
        if (!tl_text_parse_number(target, INT32_MAX, &number))
            return tl_cli_say("'%s' is too large for a process id", target);
        int result = tl_os_process_describe((uint32_t)number, &process);
        if (result < 0)
            return tl_attach_say_unreachable((uint32_t)number, result);
    }
    char name[128];
    tl_attach_name_output(name, target, process.id);
    if (!tl_cli_recorder_prepare(&recorder, name))
        return TL_EXIT_BAD;
    recording->announce = recorder.is_quiet ? NULL : tl_attach_announce;
    int status = record(&recorder, target, process.id);
    tl_view_finish(&recorder.view, recording, NULL);
    return status;
}

const tl_command tl_command_attach = {"attach", "record a program that is running", help, attach};
