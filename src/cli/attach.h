/* What `tickline attach` and `tickline ps` share with their parts for other machines, and with
 * other commands that take a process. */
#ifndef TL_CLI_ATTACH_H
#define TL_CLI_ATTACH_H

#include "query/table.h"
#include "record/recording.h"

/* Says why a process cannot be reached, for one of tl_family_find's errors. Returns TL_EXIT_BAD. */
int tl_attach_say_unreachable(uint32_t process_id, int error);

/* Reads the value of --seconds, or says what is wrong with it. */
bool tl_attach_parse_seconds(const char *given, uint64_t *ns);

/* The default output's name, less its ending. `process_id` is 0 for HOST:PORT. */
void tl_attach_name_output(char name[128], const char *target, uint32_t process_id);

/* A recording's `announce`. */
void tl_attach_announce(const tl_recording *recording);

/* Takes --retry ('T') or --reconnect ('R') with its value, or says what is wrong with it. */
bool tl_attach_remote_option(tl_recording *recording, int option, const char *given);
#define TL_ATTACH_RECONNECT_NS (30 * TL_SECOND)

/* Records from `target`, which is anything but a number, until tl_recording_wait says to stop or
 * the program ends. The recording is open and catches interrupts. The caller closes it, and prints
 * its `failure` or its summary. */
void tl_attach_remote(tl_recording *recording, const char *target);

/* `tickline ps --network`: listens for `listen_ns` (0 for the default) and prints what it heard.
 * Returns the exit status. */
int tl_ps_network(tl_style style, uint64_t listen_ns);

#endif
