#include "cli/attach.h"

void tl_attach_remote(tl_recording *recording, const char *target) {
    tl_error_set(&recording->failure, "'%s' is not a process id", target);
}
