#include "cli/attach.h"
#include "cli/cli.h"

int tl_ps_network(tl_style style, uint64_t listen_ns) {
    (void)style;
    (void)listen_ns;
    return tl_cli_say("this tickline cannot listen for announcements");
}
