#include "arena/settings.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/view.h"

#include <stdlib.h>

static const char help[] =
    "usage: tickline run [OPTIONS] [--] PROGRAM [ARGUMENTS...]\n"
    "\n"
    "Runs an instrumented program and records it. The program keeps the standard streams and gets\n"
    "every signal, and tickline exits as it did.\n"
    "\n"
    "  -o, --output FILE  the trace to write (default: PROGRAM's name, with .tick, in this "
    "folder)\n"
    "  --channels LIST    switch channels off and on, such as -gfx,+net; * is all of them\n"
    "  --set NAME=VALUE   set a parameter once the program declares it; with @TIME after the "
    "value,\n"
    "                     not before that time, such as quality=2@1.5s; may be repeated\n"
    "  --view             show the trace in the browser while it is recorded, and after that "
    "until\n"
    "                     Ctrl-C; --port N and --no-open are as for tickline view\n"
    "  -q, --quiet        no progress line or summary; warnings are still shown\n";

static unsigned drawn_at; /* the progress line's column, from 1; 0 if there is none */

static void add_count(tl_buffer *out, uint64_t count, const char *noun) {
    tl_text_grouped(out, count);
    tl_text_format(out, " %s%s", noun, count == 1 ? "" : "s");
}

/* The program writes to the same terminal. So this stays at the right edge, and puts the cursor
 * back where the program left it. */
static void draw_progress(const tl_recording *recording) {
    enum { WIDTH = 56 };
    unsigned columns = tl_os_status_columns();
    if (columns <= WIDTH)
        return;
    tl_buffer line = tl_buffer_make(&tl_heap);
    if (recording->failure.message[0]) {
        tl_buffer_add_string(&line, "recording has stopped");
    } else if (recording->recorded) {
        add_count(&line, recording->zones, "zone");
        tl_buffer_add_string(&line, ", ");
        tl_text_size(&line, recording->bytes);
        tl_text_format(&line, ", %u s", (unsigned)(recording->elapsed_ns / TL_SECOND));
    } else {
        tl_buffer_add_string(&line, "no instrumented process yet");
    }
    unsigned size = (unsigned)tl_min(line.size, WIDTH - strlen("[tickline: ]"));
    unsigned start = columns - size - (unsigned)strlen("[tickline: ]");
    drawn_at = drawn_at && drawn_at < start ? drawn_at : start;
    (void)fprintf(stderr, "\0337\033[%uG\033[K\033[%uG[tickline: %.*s]\0338", drawn_at, start,
                  (int)size, tl_buffer_text(&line).data);
    tl_buffer_free(&line);
}

static void print_summary(const tl_recording *recording, const char *output) {
    tl_buffer out = tl_buffer_make(&tl_heap), file = out;
    add_count(&out, recording->zones, "zone");
    tl_buffer_add_string(&out, " on ");
    add_count(&out, recording->threads, "thread");
    tl_buffer_add_string(&out, " in ");
    tl_text_duration(&out, recording->elapsed_ns);
    tl_text_format(&out, ", saved to %s (", output);
    tl_text_size(&out, recording->bytes);
    tl_cli_say("%.*s)", (int)out.size, tl_buffer_text(&out).data);

    if (!recording->threads)
        tl_cli_say("the recorded process had no events; children that it forked are not recorded");
    if (recording->stalls) {
        out.size = 0;
        add_count(&out, recording->stalls, "time");
        tl_cli_say("threads waited %.*s for the recorder, which lengthened their open zones",
                   (int)out.size, tl_buffer_text(&out).data);
    }

    tl_buffer_add_string(&file, output[0] == '-' ? "./" : "");
    tl_text_shell(&file, output);
    if (recording->problems) {
        out.size = 0;
        add_count(&out, recording->problems, "problem");
        tl_cli_say("%.*s; see: tickline info %.*s", (int)out.size, tl_buffer_text(&out).data,
                   (int)file.size, tl_buffer_text(&file).data);
    }
    tl_cli_say("next: tickline stats %.*s", (int)file.size, tl_buffer_text(&file).data);
    tl_buffer_free(&out);
    tl_buffer_free(&file);
}

static void report(const tl_recording *recording, const tl_launch *launch, bool quiet) {
    if (recording->failure.message[0]) {
        tl_cli_say("%s; %s", recording->failure.message,
                   recording->bytes ? "recording stopped there, and what was written can be read"
                                    : "nothing was recorded");
        return;
    }
    if (!recording->recorded) {
        tl_cli_say("nothing was recorded: %s is not instrumented, and no instrumented process "
                   "under it reached the recorder in time",
                   launch->arguments[0]);
        tl_cli_say(
            "include <tickline/tickline.h>, mark code with TICKLINE_ZONE(\"name\"), and build "
            "with $(pkg-config --cflags --libs tickline), which defines TICKLINE_ENABLE");
        return;
    }
    for (size_t i = 0; i < launch->setting_count; i++)
        if (!launch->settings[i].done)
            tl_cli_say("warning: '%.*s' was not set: %s", (int)launch->settings[i].name.size,
                       launch->settings[i].name.data,
                       launch->settings[i].after_ns > recording->elapsed_ns
                           ? "the program ended before its time"
                           : "the program had no such parameter, or ended at once");
    if (recording->lost_events)
        tl_cli_say("warning: %llu events were lost; tickline info says why",
                   (unsigned long long)recording->lost_events);
    if (recording->processes_left_out)
        tl_cli_say("warning: only the first instrumented process was recorded; %u more ran",
                   recording->processes_left_out);
    if (recording->still_running)
        tl_cli_say("warning: the recorded process is still running; recording ended with %s",
                   launch->arguments[0]);
    if (!quiet)
        print_summary(recording, launch->output);
}

/* The program reads the list from its environment, after whatever is there already. */
static bool add_channels(const char *given) {
    tl_text list = tl_text_of(given), name;
    bool on, valid;
    do
        valid = tl_settings_parse_channel(&list, &name, &on);
    while (valid && list.size);
    const char *before = getenv(TL_CHANNELS_VARIABLE);
    char all[TL_OS_PATH_SIZE];
    int size = snprintf(all, sizeof all, "%s%s%s", before ? before : "",
                        before && *before ? "," : "", given);
    if (!valid)
        tl_cli_say("--channels needs names with commas between, such as -gfx,+net, not '%s'",
                   given);
    else if (size >= (int)sizeof all || setenv(TL_CHANNELS_VARIABLE, all, 1) != 0)
        valid = !tl_cli_say("the list of channels is over %zu bytes", sizeof all - 1);
    return valid;
}

static bool parse_setting(const char *given, tl_launch_setting *setting) {
    const char *equals = strrchr(given, '=');
    if (!equals || equals == given)
        return false;
    *setting = (tl_launch_setting){.name = {given, (size_t)(equals - given)}};
    tl_text value = {equals + 1, strcspn(equals + 1, "@")};
    const char *after = value.data + value.size;
    return (!*after || tl_text_parse_duration(after + 1, &setting->after_ns)) &&
           tl_settings_parse_value(value, &setting->value);
}

static int run(int count, char **arguments) {
    static const struct option options[] = {{"output", required_argument, NULL, 'o'},
                                            {"channels", required_argument, NULL, 'c'},
                                            {"set", required_argument, NULL, 's'},
                                            {"quiet", no_argument, NULL, 'q'},
                                            {"view", no_argument, NULL, 'v'},
                                            {"port", required_argument, NULL, 'p'},
                                            {"no-open", no_argument, NULL, 'n'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    static tl_launch_setting settings[256];
    tl_launch launch = {.settings = settings};
    tl_view view = {0};
    bool quiet = false, viewing = false;
    for (int option;
         (option = tl_cli_option(&tl_command_run, count, arguments, "+:ho:q", options)) != -1;) {
        if (option == 'o')
            launch.output = optarg;
        else if (option == 'q')
            quiet = true;
        else if (option == 'v')
            viewing = true;
        else if (option == 'p')
            view.port = optarg;
        else if (option == 'n')
            view.no_open = true;
        else if (option == 'c' && !add_channels(optarg))
            return TL_EXIT_BAD;
        else if (option == 's' && launch.setting_count == TL_COUNT(settings))
            return tl_cli_say("--set can be given %zu times at most", TL_COUNT(settings));
        else if (option == 's' && !parse_setting(optarg, &settings[launch.setting_count++]))
            return tl_cli_say("--set needs NAME=VALUE or NAME=VALUE@TIME, with a whole number, "
                              "true or false, not '%s'",
                              optarg);
    }
    if (optind == count)
        return tl_cli_say("run needs a program; see tickline run --help");
    if (!viewing && (view.port || view.no_open))
        return tl_cli_say("%s goes with --view", view.port ? "--port" : "--no-open");
    launch.arguments = arguments + optind;
    launch.progress = quiet ? NULL : draw_progress;
    char default_output[256];
    if (!launch.output) {
        const char *slash = strrchr(launch.arguments[0], '/');
        (void)snprintf(default_output, sizeof default_output, "%.240s.tick",
                       slash ? slash + 1 : launch.arguments[0]);
        launch.output = default_output;
    }
    if (viewing && !tl_view_join(&view, &launch))
        return TL_EXIT_BAD;

    tl_recording recording;
    tl_os_child child;
    tl_launch_result result = tl_launch_record(&launch, &recording, &child);
    if (result != TL_LAUNCH_RAN) {
        tl_cli_say("%s", recording.failure.message);
        tl_view_finish(&view, NULL);
        /* 127 and 126 are what a shell would have said. */
        return result == TL_LAUNCH_NOT_FOUND      ? 127
               : result == TL_LAUNCH_NOT_RUNNABLE ? 126
                                                  : TL_EXIT_BAD;
    }
    if (drawn_at && tl_os_status_columns())
        (void)fprintf(stderr, "\0337\033[%uG\033[K\0338", drawn_at);
    report(&recording, &launch, quiet);
    tl_view_finish(&view, recording.bytes ? &child : NULL);
    tl_os_child_mirror_exit(&child);
}

const tl_command tl_command_run = {"run", "run a program and record it", help, run};
