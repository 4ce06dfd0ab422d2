#include "serve/http.h"

#include "serve/internal.h"

#include <ctype.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <strings.h>

enum {
    CONNECTION_LIMIT = 128,        /* a browser opens six */
    CONNECTION_MEMORY = 128 << 10, /* room for a name, function and file, escaped byte by byte */
    IDLE_SECONDS = 60,             /* the time that a route takes does not count */
};

static const char *const common_headers[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
     "connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'"},
    {"X-Content-Type-Options", "nosniff"},
    {"X-Frame-Options", "DENY"},
    {"Referrer-Policy", "no-referrer"},
    {"Cache-Control", "no-store"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
};

/* What lasts between the library's calls for one request. */
typedef struct {
    const char *flaw;
    bool has_headers;
} arrival;

/* The library decodes %00 into the path, where it would pass for the end, and lets a broken escape
 * through as it is. Only this call sees the address before that. */
static void *begin_request(void *unused, const char *address, struct MHD_Connection *connection) {
    (void)unused;
    (void)connection;
    arrival *self = calloc(1, sizeof *self);
    for (const char *at = address; self && at && (at = strchr(at, '%')); at++) {
        if (!isxdigit((unsigned char)at[1]) || !isxdigit((unsigned char)at[2]))
            self->flaw = "a % in the address must be followed by two hexadecimal digits";
        else if (at[1] == '0' && at[2] == '0')
            self->flaw = "the address holds a null byte";
    }
    return self;
}

static void end_request(void *unused, struct MHD_Connection *connection, void **state,
                        enum MHD_RequestTerminationCode why) {
    (void)unused;
    (void)connection;
    (void)why;
    free(*state);
    *state = NULL;
}

static enum MHD_Result take_header(void *context, enum MHD_ValueKind kind, const char *name,
                                   const char *value) {
    (void)kind;
    tl_exchange *exchange = context;
    const char **slot = strcasecmp(name, "Host") == 0            ? &exchange->host
                        : strcasecmp(name, "Origin") == 0        ? &exchange->origin
                        : strcasecmp(name, "Authorization") == 0 ? &exchange->authorization
                                                                 : NULL;
    if (slot && *slot)
        exchange->flaw = "Host, Origin and Authorization may each be given once";
    else if (slot)
        *slot = value;
    return MHD_YES;
}

static enum MHD_Result take_argument(void *context, enum MHD_ValueKind kind, const char *name,
                                     const char *value) {
    (void)kind;
    tl_exchange *exchange = context;
    if (exchange->argument_count == TL_COUNT(exchange->arguments))
        exchange->flaw = "there are too many parameters";
    else if (*name || value) /* "a=1&&b=2" has nothing in the middle */
        exchange->arguments[exchange->argument_count++] = (tl_argument){name, value ? value : ""};
    return MHD_YES;
}

static bool add_header(struct MHD_Response *response, const char *name, const char *value) {
    return !value || MHD_add_response_header(response, name, value) == MHD_YES;
}

/* Takes the body over. Without memory for all the headers, the connection is closed instead. */
static enum MHD_Result send_answer(struct MHD_Connection *connection, tl_request *request) {
    struct MHD_Response *response = MHD_create_response_from_buffer_with_free_callback(
        request->body.size, request->body.data, free);
    if (!response) {
        tl_buffer_free(&request->body);
        return MHD_NO;
    }
    bool ok = add_header(response, "Content-Type", request->type) &&
              add_header(response, "Allow", request->exchange->allow) &&
              add_header(response, "Location", request->exchange->location) &&
              add_header(response, "WWW-Authenticate", request->status == 401 ? "Bearer" : NULL);
    for (size_t i = 0; ok && i < TL_COUNT(common_headers); i++)
        ok = add_header(response, common_headers[i][0], common_headers[i][1]);
    enum MHD_Result result =
        ok ? MHD_queue_response(connection, request->status, response) : MHD_NO;
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result continue_request(void *server, struct MHD_Connection *connection,
                                        const char *path, const char *method, const char *version,
                                        const char *body, size_t *body_size, void **state) {
    (void)version;
    (void)body;
    arrival *self = *state;
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD);
    if (!self || !info)
        return MHD_NO;
    /* An answer before the last call, which brings nothing new, would close the connection. */
    if (!self->has_headers || *body_size) {
        if (*body_size)
            self->flaw = "no route takes a body; parameters go in the address";
        self->has_headers = true;
        *body_size = 0;
        return MHD_YES;
    }
    tl_exchange exchange = {server, info->connect_fd, method, path, .flaw = self->flaw};
    (void)MHD_get_connection_values(connection, MHD_HEADER_KIND, take_header, &exchange);
    (void)MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, take_argument, &exchange);
    tl_request request = {.body = tl_buffer_make(&tl_heap),
                          .type = "application/json",
                          .status = 200,
                          .exchange = &exchange};
    tl_dispatch(&request);
    return send_answer(connection, &request);
}

void tl_http_start(void *server) {
    tl_server *self = server;
    self->daemon =
        MHD_start_daemon(MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC,
                         0, NULL, NULL, continue_request, self,                         //
                         MHD_OPTION_LISTEN_SOCKET, self->listener,                      //
                         MHD_OPTION_CONNECTION_LIMIT, (unsigned)CONNECTION_LIMIT,       //
                         MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY, //
                         MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,         //
                         MHD_OPTION_URI_LOG_CALLBACK, begin_request, NULL,              //
                         MHD_OPTION_NOTIFY_COMPLETED, end_request, NULL, MHD_OPTION_END);
    self->listener = -1; /* the library closes it on some failures too */
}

void tl_http_stop(tl_server *server) {
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
}
