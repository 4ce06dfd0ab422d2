/* A real server, and a client for it. What these return lasts until the end of the test. */
#ifndef TESTS_SUPPORT_HTTP_H
#define TESTS_SUPPORT_HTTP_H

#include "support.h"

typedef struct {
    process *process;
    unsigned port;
    char token[65];
} viewer;

typedef struct {
    unsigned status;
    const char *headers;
    tl_text body; /* also terminated */
} reply;

/* Starts a command that prints the page's address, on either stream, and waits for that. */
viewer *start_viewer(const char *const *words);
#define VIEW(file) start_viewer(WORDS(TICKLINE, "view", file, "--no-open"))
/* Interrupts it, and checks that it ends cleanly. */
void stop_viewer(viewer *server);

/* `target` is like "/api/zones?shift=3&index=0"; these add the token. */
reply http_call(const viewer *server, const char *method, const char *target);
/* The answer must have this status and be strict JSON. */
json_t *http_json(const viewer *server, const char *method, const char *target, unsigned status);
#define GET(server, ...) http_json(server, "GET", format(__VA_ARGS__), 200)
#define POST(server, ...) http_json(server, "POST", format(__VA_ARGS__), 200)
/* The "error" of a request that must fail with this status. */
#define REFUSAL(server, status, ...)                                                               \
    string(http_json(server, "GET", format(__VA_ARGS__), status), "error")

/* Asks for /api/state until `member` is `value`; a minute without that fails the test. */
json_t *await_state(const viewer *server, const char *member, bool value);

/* For requests written by hand, and for connections that stay open. */
int http_connect(const viewer *server);
void http_send(int connection, const char *text);
reply http_receive(int connection);

#endif
