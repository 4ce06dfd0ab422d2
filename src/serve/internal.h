/* Shared by the server's own files. Routes that only read the trace need route.h alone. */
#ifndef TL_SERVE_INTERNAL_H
#define TL_SERVE_INTERNAL_H

#include "serve/jobs.h"
#include "serve/route.h"
#include "serve/server.h"

enum { TL_SECRET_SIZE = 32 }; /* hexadecimal digits: 128 bits */

typedef enum {
    TL_PROGRAM_NONE,
    TL_PROGRAM_RUNNING,
    TL_PROGRAM_ENDED,
    TL_PROGRAM_GONE,     /* ended, we do not know how */
    TL_PROGRAM_DETACHED, /* no longer recorded */
} tl_program_state;

typedef struct {
    tl_trace trace;
    const char *name;
} tl_baseline;

struct tl_server {
    const char *path, *name;
    int listener; /* -1 once the daemon owns it */
    uint16_t port;
    struct MHD_Daemon *daemon;
    char token[TL_SECRET_SIZE + 1], ticket[TL_SECRET_SIZE + 1], url[80], ticket_url[80];
    _Atomic bool ticket_used;
    tl_jobs jobs;

    /* These never change once it has started, so a request works on plain copies. */
    tl_buffer baselines; /* tl_baseline */

    /* The recorder never takes this lock, which is held while a file is opened. */
    pthread_mutex_t opening;
    tl_timeline *timeline; /* null while waiting; never changes after that */
    _Atomic bool has_begun;

    _Atomic tl_program_state program; /* stored after the next two, and loaded before them */
    int exit_code, signal;

    pthread_mutex_t lending; /* held while `controls` is read or used */
    tl_controls *controls;
};

/* A request as it came. Its texts are terminated, and last until it is answered. */
typedef struct {
    const char *name, *value;
} tl_argument;

typedef struct tl_exchange {
    tl_server *server;
    int socket;
    const char *method, *path;
    const char *host, *origin, *authorization; /* null if absent */
    tl_argument arguments[32];
    size_t argument_count;
    const char *flaw;             /* why it is malformed, if it is */
    const char *allow, *location; /* headers for the answer, if it needs them */
} tl_exchange;

/* Checks a request, finds its route, and leaves the answer in `request`. */
void tl_dispatch(tl_request *request);

/* Whether the request may come from the page, going by its Host and Origin; whether it has the
 * token; and whether it has the ticket, which that uses up. Each fails the request if not. */
bool tl_guard_origin(tl_request *request);
bool tl_guard_token(tl_request *request);
bool tl_guard_ticket(tl_request *request);

/* The trace, opened if need be. Null while there is none; `error` then says why, unless it has just
 * not begun. */
tl_timeline *tl_server_timeline(tl_server *server, tl_error *error);

/* These need no trace, and get none. */
extern const tl_route tl_state_routes[], tl_control_routes[];

/* Whether channels and parameters can be changed now. */
bool tl_server_is_controllable(tl_server *server);

/* The built page, which cmake/embed.cmake writes. It ends with a null name. */
typedef struct {
    const char *name;
    const unsigned char *bytes;
    size_t size;
} tl_page_file;

extern const tl_page_file tl_page_files[];

#endif
