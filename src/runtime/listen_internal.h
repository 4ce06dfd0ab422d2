/* Shared by the listener's files. All of this belongs to the listener's thread once that runs.
 *
 *   a connection:  stranger --HELLO--> the recorder --START--> is sent the recording
 *
 *   a recording:   none --WELCOME--> promised --START--> running --seal--> sealed --FAREWELL-->
 * none
 *                     '------ early: at the program's start ----^
 *
 * A recording outlives its recorder's connection for as long as that asked, so it can be resumed.
 */
#ifndef TL_RUNTIME_LISTEN_INTERNAL_H
#define TL_RUNTIME_LISTEN_INTERNAL_H

#include "drain/family.h"
#include "runtime/crash.h"
#include "wire/wire.h"

#define TL_LISTEN_VARIABLE "TICKLINE_LISTEN"
#define TL_LISTEN_FOR_EVER UINT64_MAX

/* ---- listen.c ---- */

extern const tl_crash_saver tl_listen_saver;

/* ---- listen_settings.c ---- */

enum { TL_LISTEN_SOCKETS = 2, TL_LISTEN_ADDRESS_SIZE = 128 };

typedef struct {
    tl_os_address addresses[TL_LISTEN_SOCKETS];
    size_t address_count;
    char token[TL_TOKEN_LIMIT + 2];
    uint64_t start_wait_ns, exit_wait_ns;
    bool has_exit_wait, announces;
} tl_listen_settings;

/* A null token is the environment's, as all the rest is. Returns 0 or a negative errno, with words
 * for it. */
int tl_listen_settings_read(tl_listen_settings *settings, const char *address, const char *token,
                            const char **reason);
/* Whether the environment has an address for this process, and a wait. Signal-safe. */
bool tl_listen_settings_wait(void);
/* The environment's address. False if there is none, or it is an ancestor's. */
bool tl_listen_settings_take_address(char address[TL_LISTEN_ADDRESS_SIZE]);
bool tl_listen_is_ancestors_port(uint16_t port);

/* Opens those of the addresses that the machine has, all on one port, and fills that in. */
int tl_listen_open_sockets(tl_listen_settings *settings, tl_os_file sockets[TL_LISTEN_SOCKETS]);

/* ---- listen_backlog.c: the file's bytes that the recorder may not have yet ---- */

typedef struct {
    struct tl_backlog_piece *oldest, *newest, *spare;
    uint64_t saved, written; /* offsets in the file: it holds what lies between them */
} tl_backlog;

/* Returns 0 or a negative errno. */
int tl_backlog_write(tl_backlog *backlog, const void *data, size_t size);
/* Some of the bytes from `offset` on, which is within what it holds. */
tl_text tl_backlog_at(const tl_backlog *backlog, uint64_t offset);
/* False, with no effect, unless `offset` is within what it holds. */
bool tl_backlog_forget_until(tl_backlog *backlog, uint64_t offset);
void tl_backlog_free(tl_backlog *backlog);

/* ---- listen_recording.c ---- */

typedef struct {
    uint64_t id;      /* 0 while there is none */
    bool is_running;  /* `family` is in use */
    bool is_early;    /* it began without a recorder, and is for the first to take any of it */
    bool has_terms;   /* a recorder's START has been acted on */
    tl_ending ending; /* 0 until it is sealed */
    uint64_t sealed_ns, hold_ns, changes;
    char offset[160]; /* a CLOCK_OFFSET fact that came before the beginning */
    tl_backlog backlog;
    tl_writer writer;
    tl_family family;
} tl_served;

/* What is known of the connection to the recorder, which a new one starts afresh. */
typedef struct {
    tl_link link;
    bool has_started, has_had_end;
    uint64_t sent;     /* the offset in the file of the next DATA */
    uint64_t alive_ns; /* when it last did what it should; or, once it is closed, when that was */
    uint64_t status_at_ns, controls_at_ns, controls_hash;
} tl_recorder_link;

enum { TL_STRANGERS = 16 };

typedef struct {
    tl_link link;
    uint64_t since_ns;
    tl_os_address source;
} tl_stranger;

typedef struct {
    tl_probe *probe;
    tl_listen_settings settings;
    tl_os_heap heap;
    bool is_on_from_birth; /* the reader is, and no drain has taken it over */
    bool is_leaving;       /* the program is ending, so no new recording begins */

    tl_os_file sockets[TL_LISTEN_SOCKETS];
    uint64_t accept_at_ns, tend_at_ns, instance;
    tl_stranger strangers[TL_STRANGERS];
    tl_recorder_link recorder;
    tl_served served;
} tl_listener;

static inline bool tl_served_has_begun(const tl_served *served) {
    return served->is_running || served->ending;
}

/* Whether a new recorder can still have all of it. */
static inline bool tl_served_is_untaken(const tl_served *served) {
    return served->is_early && !served->backlog.saved;
}

/* To a new recorder. Unless it is untaken, any that was there must have been discarded. */
void tl_served_promise(tl_listener *self);
void tl_served_begin(tl_listener *self, const char *channels, uint32_t stacks,
                     bool with_descendants);
/* Returns how long it can wait. */
uint64_t tl_served_poll(tl_listener *self);
void tl_served_add_offset(tl_listener *self, tl_text fact);
void tl_served_seal(tl_listener *self, tl_ending why);
void tl_served_discard(tl_listener *self);
/* Lets go of what tl_listen_open_at_birth has kept, if no recording has taken it. */
void tl_served_forgo_birth(tl_listener *self);

/* ---- listen_recorder.c: talking to the recorder ---- */

/* Makes the stranger that sent this HELLO the recorder and takes its link, or says why not. */
tl_refusal tl_recorder_admit(tl_listener *self, tl_link *link, tl_input hello);
void tl_recorder_hear(tl_listener *self);
/* Sends what is due, and gives up on a recorder that is gone. */
void tl_recorder_speak(tl_listener *self);

/* ---- listen_strangers.c: the port ---- */

/* Waits for up to `ns` for any connection, and deals with what came. */
void tl_listen_exchange(tl_listener *self, uint64_t ns);
void tl_listen_close_sockets(tl_listener *self);

#endif
