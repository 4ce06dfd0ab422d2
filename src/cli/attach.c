#include "cli/attach.h"

#include "cli/cli.h"

#include <errno.h>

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
