#include "support_http.h"

#include <netinet/in.h>
#include <sys/socket.h>

enum { PATIENCE_MS = 60000, PAUSE_MS = 5 };

static bool find_address(int file, viewer *server) {
    static const char start[] = "http://127.0.0.1:";
    char text[4096] = {0}, *end;
    const char *at = pread(file, text, sizeof text - 1, 0) > 0 ? strstr(text, start) : NULL;
    if (!at || !strchr(at, '\n'))
        return false;
    server->port = (unsigned)strtoul(at + strlen(start), &end, 10);
    return sscanf(end, "/?token=%64[0-9a-f]", server->token) == 1;
}

viewer *start_viewer(const char *const *words) {
    viewer *server = keep(calloc(1, sizeof *server));
    process *child = server->process = start(words);
    for (int waited = 0;
         !find_address(child->output_file, server) && !find_address(child->errors_file, server);
         waited += PAUSE_MS) {
        siginfo_t ended = {0};
        waitid(P_PID, (id_t)child->id, &ended, WEXITED | WNOHANG | WNOWAIT);
        if (ended.si_pid || waited > PATIENCE_MS)
            fail_msg("no address was printed: %s", finish(child)->errors);
        sleep_ms(PAUSE_MS);
    }
    return server;
}

void stop_viewer(viewer *server) {
    kill(server->process->id, SIGINT);
    assert_exit(finish(server->process), 0);
}

int http_connect(const viewer *server) {
    int connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)server->port),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct timeval patience = {PATIENCE_MS / 1000, 0};
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    assert_int_equal(connect(connection, (struct sockaddr *)&address, sizeof address), 0);
    return connection;
}

void http_send(int connection, const char *text) {
    assert_int_equal(send(connection, text, strlen(text), MSG_NOSIGNAL), strlen(text));
}

reply http_receive(int connection) {
    char head[4096] = {0};
    assert_true(recv(connection, head, 4, MSG_WAITALL) == 4);
    for (size_t size = 4; strcmp(head + size - 4, "\r\n\r\n") != 0; size++)
        assert_true(size + 1 < sizeof head && recv(connection, head + size, 1, 0) == 1);
    const char *length = strstr(head, "Content-Length:");
    size_t size = length ? strtoul(length + strlen("Content-Length:"), NULL, 10) : 0;
    char *body = keep(calloc(1, size + 1));
    if (size)
        assert_int_equal(recv(connection, body, size, MSG_WAITALL), size);
    return (reply){
        (unsigned)strtoul(head + strlen("HTTP/1.1"), NULL, 10), format("%s", head), {body, size}};
}

reply http_call(const viewer *server, const char *method, const char *target) {
    int connection = http_connect(server);
    http_send(connection,
              format("%s %s HTTP/1.1\r\nHost: 127.0.0.1:%u\r\nAuthorization: Bearer %s\r\n\r\n",
                     method, target, server->port, server->token));
    if (recv(connection, &(char){0}, 1, MSG_PEEK) != 1) {
        char errors[8192] = {0};
        (void)!pread(server->process->errors_file, errors, sizeof errors - 1, 0);
        (void)fputs(errors, stderr); /* such as a sanitizer's report */
        fail_msg("%s had no answer", target);
    }
    reply answer = http_receive(connection);
    close(connection);
    return answer;
}

json_t *http_json(const viewer *server, const char *method, const char *target, unsigned status) {
    reply answer = http_call(server, method, target);
    if (answer.status != status)
        fail_msg("%s gave %u, not %u: %s", target, answer.status, status, answer.body.data);
    return parse_json(answer.body.data);
}

json_t *await_state(const viewer *server, const char *member, bool value) {
    for (int waited = 0;; waited += PAUSE_MS) {
        json_t *state = GET(server, "/api/state");
        if (json_object_get(state, member) == json_boolean(value))
            return state;
        if (waited > PATIENCE_MS)
            fail_msg("%s never became %d: %s", member, value, (char *)keep(json_dumps(state, 0)));
        sleep_ms(PAUSE_MS);
    }
}
