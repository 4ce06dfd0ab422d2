#include "base/text.h"
#include "cli/attach.h"
#include "cli/cli.h"
#include "record/remote.h"
#include "wire/wire.h"

#include <stdlib.h>

bool tl_attach_remote_option(tl_recording *recording, int option, const char *given) {
    if (option == 'R')
        return (tl_text_parse_duration(given, &recording->reconnect_ns) &&
                recording->reconnect_ns <= TL_WIRE_LONGEST_HOLD_NS) ||
               !tl_cli_say("--reconnect needs a time of up to 1h, such as 30s, not '%s'", given);
    recording->retry_ns = UINT64_MAX;
    return strcmp(given, "forever") == 0 || tl_text_parse_duration(given, &recording->retry_ns) ||
           !tl_cli_say("--retry needs a time such as 30s, or forever, not '%s'", given);
}

void tl_attach_remote(tl_recording *recording, const char *target) {
    const char *token = getenv(TL_TOKEN_VARIABLE);
    tl_remote_options options = {target, token ? token : "", recording->retry_ns,
                                 recording->reconnect_ns, tl_cli_say};
    if (strlen(options.token) > TL_TOKEN_LIMIT)
        tl_error_set(&recording->failure, TL_TOKEN_VARIABLE " is over %d bytes", TL_TOKEN_LIMIT);
    else if (recording->blocks)
        tl_error_set(&recording->failure, "--block goes with a process id: no program waits for "
                                          "the network");
    else if (recording->sampling.is_wanted)
        tl_error_set(
            &recording->failure,
            "--sample and --switches go with a process id: only the program's own machine can "
            "record those, so run tickline attach PID there");
    else
        tl_remote_record(recording, &options);
}
