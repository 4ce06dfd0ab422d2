#include "base/text.h"
#include "cli/attach.h"
#include "cli/recorder.h"
#include "tracy/capture_link.h"

enum { LEAST_ROOM = 64 << 10 };

static const char help[] =
    "usage: tickline tracy capture HOST:PORT [OPTIONS]\n"
    "\n"
    "Records a program that was built with Tracy 0.13 or 0.14, until Ctrl-C or its end. Such a\n"
    "program listens on port 8086 unless TRACY_PORT says otherwise. Without TRACY_ON_DEMAND it "
    "can\n"
    "be recorded only once, and sends all that it has done since its start.\n"
    "\n"
    "  -o, --output FILE  the trace to write (default: HOST-PORT.tick, in this folder)\n"
    "  --seconds N        stop after this long, such as 10 or 0.5\n"
    "  --retry TIME       wait for the program to be there, such as 30s or forever\n"
    "  --protocol N       speak only 76 (Tracy 0.13) or 82 (0.14); by default, either\n"
    "  --frames-on NAME   the thread that marks frames, which Tracy does not say (default: main)\n"
    "  --no-source        store no source files in the trace\n"
    "  --no-code          store no machine code in the trace\n" TL_RECORDER_SET_HELP
        TL_RECORDER_VIEW_HELP;

static bool parse_protocol(const char *given, uint32_t *version) {
    uint64_t number = 0;
    (void)tl_text_parse_number(given, UINT32_MAX, &number);
    *version = (uint32_t)number;
    return number == TL_TRACY_0_13 || number == TL_TRACY_0_14 ||
           !tl_cli_say("--protocol needs 76 or 82, not '%s'", given);
}

static void warn(const tl_capture_job *job) {
#define AS_WORDS(name, words) words,
    static const char *const words[] = {TL_CAPTURE_NOTES(AS_WORDS)};
    tl_buffer count = tl_buffer_make(&tl_heap);
    for (size_t note = 0; note < TL_COUNT(words); note++) {
        count.size = 0;
        tl_text_grouped(&count, job->notes[note]);
        if (job->notes[note])
            tl_cli_say("warning: %s: %.*s", words[note], (int)count.size,
                       tl_buffer_text(&count).data);
    }
    tl_buffer_free(&count);
}

static int record(tl_cli_recorder *recorder, tl_capture_job *job) {
    tl_recording *recording = &recorder->recording;
    if (!tl_recording_open(recording))
        return tl_cli_say("%s", recording->failure.message);
    /* Most programs can be recorded only once, so this is not left to the first write. */
    int error = tl_os_output_check(recording->file.descriptor, LEAST_ROOM);
    if (error)
        tl_error_set(&recording->failure, "cannot write %s: %s", recording->output,
                     tl_os_error_text(error));
    else if (tl_recording_catch_interrupts(recording))
        tl_capture_record(recording, job);
    tl_recording_close(recording);
    warn(job);
    if (!tl_cli_recorder_report(recorder))
        tl_cli_say("nothing was recorded");
    return recording->has_begun && !recording->failure.message[0] ? TL_EXIT_DONE : TL_EXIT_BAD;
}

static int run(int count, char **arguments) {
    static const struct option options[] = {{"output", required_argument, NULL, 'o'},
                                            {"seconds", required_argument, NULL, 'S'},
                                            {"retry", required_argument, NULL, 'T'},
                                            {"protocol", required_argument, NULL, 'P'},
                                            {"frames-on", required_argument, NULL, 'F'},
                                            {"no-source", no_argument, NULL, TL_OPTION_NO_SOURCE},
                                            {"no-code", no_argument, NULL, TL_OPTION_NO_CODE},
                                            {"set", required_argument, NULL, 's'},
                                            {"view", no_argument, NULL, 'v'},
                                            {"port", required_argument, NULL, 'p'},
                                            {"no-open", no_argument, NULL, 'n'},
                                            {"quiet", no_argument, NULL, 'q'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    static tl_cli_recorder recorder;
    tl_recording *recording = &recorder.recording;
    tl_capture_job job = {.say = tl_cli_say};
    for (int option; (option = tl_cli_option(&tl_command_tracy_capture, count, arguments, ":ho:q",
                                             options)) != -1;) {
        if (option == 'F')
            job.frame_thread = optarg;
        if (!(option == 'S'   ? tl_attach_parse_seconds(optarg, &recording->duration_ns)
              : option == 'T' ? tl_attach_remote_option(recording, option, optarg)
              : option == 'P' ? parse_protocol(optarg, &job.version)
                              : tl_cli_recorder_option(&recorder, option)))
            return TL_EXIT_BAD;
    }
    if (optind + 1 != count)
        return tl_cli_say("tracy capture takes one HOST:PORT; see tickline tracy capture --help");
    job.target = arguments[optind];
    tl_os_heap_keep_lean(); /* or each frame's queues would be fresh pages */
    char name[128];
    tl_attach_name_output(name, job.target, 0);
    if (!tl_cli_recorder_prepare(&recorder, name))
        return TL_EXIT_BAD;
    recording->announce = recorder.is_quiet ? NULL : tl_attach_announce;
    int status = record(&recorder, &job);
    tl_view_finish(&recorder.view, recording, NULL);
    return status;
}

const tl_command tl_command_tracy_capture = {
    "tracy capture", "record a program that was built with Tracy", help, run};
