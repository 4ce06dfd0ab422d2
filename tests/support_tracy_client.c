/* The mock's connection, and its answers. support_tracy_items.c has its events. */
#include "support_tracy_client.h"

#include <arpa/inet.h>
#include <lz4.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

enum { PATIENCE_MS = 60000 };

static mock *the_mock;

static void free_mock(void) {
    mock *self = the_mock;
    if (!self)
        return;
    if (self->capture)
        tl_capture_free(self->capture);
    if (self->file)
        (void)fclose(self->file);
    close(self->listener);
    close(self->socket);
    LZ4_freeStream(self->compressor);
    tl_buffer_free(&self->frame);
    tl_buffer_free(&self->asked);
    tl_buffer_free(&self->path);
    tl_buffer_free(&self->kept);
    free(self);
    the_mock = NULL;
}

mock *make_mock(uint32_t version) {
    free_mock();
    mock *self = the_mock = calloc(1, sizeof *self);
    assert_true(tl_tracy_protocol_of(version, &self->protocol));
    self->options.version = version;
    self->options.welcome = (tl_tracy_welcome){
        .ns_a_tick = 0.5,
        .start_tick = (int64_t)mock_tick(0),
        .resolution_ticks = 20,
        .started_s = 1700000000,
        .built_s = 1600000000,
        .pid = MOCK_PID,
        .sampling_period_ns = 1000,
        .flags = TL_TRACY_SENDS_CODE,
        .architecture = TL_TRACY_X86_64,
        .program = "mock",
        .host =
            "OS: Linux 9\nCompiler: cc\nUser: someone@box (Some One)\nCPU: Abacus\nCPU cores: 2\n"};
    self->frame = self->asked = self->path = self->kept = tl_buffer_make(&tl_heap);
    self->listener = self->socket = -1;
    self->compressor = LZ4_createStream();
    return self;
}

mock *make_mock_for(void **state) {
    return make_mock(*(const uint32_t *)*state);
}

int leave_mock(void **state) {
    free_mock();
    return leave_scratch(state);
}

/* ---- Being recorded ---- */

const char *mock_bind(mock *self) {
    struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    self->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_int_equal(bind(self->listener, (struct sockaddr *)&address, size), 0);
    assert_int_equal(getsockname(self->listener, (struct sockaddr *)&address, &size), 0);
    return format("127.0.0.1:%u", self->port = ntohs(address.sin_port));
}

void mock_listen(mock *self) {
    assert_int_equal(listen(self->listener, 4), 0);
}

static bool is_readable(int descriptor, int ms) {
    return poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, ms) == 1;
}

uint32_t mock_accept(mock *self) {
    struct {
        char words[8];
        uint32_t version;
    } greeting;
    assert_true(is_readable(self->listener, PATIENCE_MS));
    self->socket = accept4(self->listener, NULL, NULL, SOCK_CLOEXEC);
    (void)setsockopt(self->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    assert_int_equal(recv(self->socket, &greeting, sizeof greeting, MSG_WAITALL), sizeof greeting);
    assert_memory_equal(greeting.words, "TracyPrf", 8);
    return greeting.version;
}

static void hang_up(mock *self) {
    close(self->socket);
    self->socket = -1;
}

void mock_send_bytes(mock *self, const void *bytes, size_t size) {
    if (self->capture)
        (void)tl_capture_feed(self->capture, (tl_text){bytes, size});
    else /* the recorder may have gone */
        (void)send(self->socket, bytes, size, MSG_NOSIGNAL);
}

void mock_refuse(mock *self, uint8_t answer) {
    mock_send_bytes(self, &answer, 1);
    hang_up(self);
    self->refusals++;
}

void mock_welcome(mock *self) {
    const tl_capture_options *options = &self->options;
    while (mock_accept(self) != options->version)
        mock_refuse(self, TL_TRACY_OTHER_PROTOCOL);
    mock_send_bytes(self, &(uint8_t){TL_TRACY_WELCOME}, 1);
    mock_send_bytes(self, &options->welcome, sizeof options->welcome);
    if (options->welcome.flags & TL_TRACY_ON_DEMAND)
        mock_send_bytes(self, &options->on_demand, sizeof options->on_demand);
}

void mock_record(mock *self, const char *const *options) {
    const char *words[16] = {TICKLINE, "tracy", "capture", mock_bind(self), "-o", TRACE};
    for (size_t i = 0; options[i]; i++)
        words[6 + i] = options[i];
    mock_listen(self);
    self->recorder = start(words);
    mock_welcome(self);
}

static int write_out(void *context, const void *data, size_t size) {
    FILE *file = context;
    return fwrite(data, 1, size, file) == size && fflush(file) == 0 ? 0 : -1;
}

void mock_capture_here(mock *self) {
    self->options.write = write_out;
    self->options.context = self->file = fopen(TRACE, "we");
    self->capture = tl_capture_start(&self->options);
    assert_non_null(self->capture);
}

void mock_pass(mock *self, uint64_t ns) {
    for (uint64_t end_ns = self->now_ns + ns; self->now_ns < end_ns;)
        tl_capture_attend(self->capture, self->now_ns += 10 * TL_MILLISECOND);
}

void mock_send(mock *self) {
    static char packed[4 + TL_TRACY_PACKED_LIMIT];
    if (!self->frame.size)
        return;
    if (self->keeps_frames)
        tl_buffer_add_text(&self->kept, tl_buffer_text(&self->frame));
    int size = LZ4_compress_fast_continue(self->compressor, (char *)self->frame.data, packed + 4,
                                          (int)self->frame.size, TL_TRACY_PACKED_LIMIT, 1);
    LZ4_saveDict(self->compressor, self->history, sizeof self->history);
    memcpy(packed, &size, 4);
    self->frame.size = 0;
    mock_send_bytes(self, packed, 3); /* a stream can be cut up anywhere */
    mock_send_bytes(self, packed + 3, (size_t)size + 1);
}

/* ---- Answers ---- */

static const void *at(uint64_t address) {
    return (const void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

static void answer_call(mock *self, const char *function, const char *file, uint32_t line,
                        uint64_t start) {
    mock_text(self, function);
    if (self->protocol.version == TL_TRACY_0_14)
        ITEM_WITH(self, SHORT_SECOND_TEXT, tl_text_of(file), 0);
    else
        ITEM_WITH(self, SECOND_TEXT, tl_text_of(file), 0);
    ITEM(self, STACK_FRAME, 4, line, 8, start, 4, MOCK_FUNCTION_SIZE);
}

/* A line's number is its address's last byte. */
static void answer_frame(mock *self, uint64_t address) {
    uint64_t start = address - address % MOCK_FUNCTION_SIZE;
    mock_text(self, "/lib/libmock.so");
    ITEM(self, STACK_FRAME_COUNT, 8, address, 1, start == MOCK_FUNCTION ? 3 : 1);
    if (start == MOCK_FUNCTION) {
        answer_call(self, "Callstack", "/tracy/client/TracyCallstack.hpp", 1, 0);
        answer_call(self, "leaf", "/src/mock.c", 2, 0);
        answer_call(self, "inner", "/src/mock.c", (uint8_t)address, start);
    } else if (start == MOCK_FUNCTION + MOCK_FUNCTION_SIZE) {
        answer_call(self, "outer", "/src/a rather long/path.c", (uint8_t)address, start);
    } else {
        answer_call(self, "[unknown] + 12", "[unknown]", 0, 0);
    }
}

static void answer_file(mock *self, tl_tracy_query query) {
    static char code[MOCK_FUNCTION_SIZE];
    memset(code, 0x90, sizeof code); /* nop */
    if (query.type == TL_TRACY_ASK_CODE)
        ITEM_WITH(self, CODE, ((tl_text){code, sizeof code}), 8, query.address);
    else if (strcmp((const char *)self->path.data, "/src/mock.c") == 0)
        ITEM_WITH(self, SOURCE, tl_text_of("one\ntwo\nthree\nfour\n"), 8, query.address);
    else
        ITEM(self, NO_SOURCE, 4, query.address);
}

static void answer_thread(mock *self, uint64_t thread) {
    char name[32];
    (void)snprintf(name, sizeof name, thread % 10 == 9 ? "%u" : "thread %u", (unsigned)thread);
    ITEM_WITH(self, THREAD_NAME, tl_text_of(thread == MOCK_PID ? "Main thread" : name), 8, thread);
    if (thread == MOCK_PID + 1)
        ITEM(self, THREAD_GROUP, 4, thread, 4, 3);
}

static void answer(mock *self, tl_tracy_query query) {
    uint64_t address = query.address;
    const mock_place *place = at(address);
    assert_in_range(query.type, 0, TL_COUNT(self->queries) - 1);
    self->queries[query.type]++;
    switch (query.type) {
    case TL_TRACY_ASK_TO_END:
        self->was_told_to_end = true;
        return;
    case TL_TRACY_ASK_STRING:
        ITEM_WITH(self, STRING, tl_text_of(at(address)), 8, address);
        return;
    case TL_TRACY_ASK_PLOT_NAME:
        ITEM_WITH(self, PLOT_NAME, tl_text_of(at(address)), 8, address);
        return;
    case TL_TRACY_ASK_FRAME_NAME:
        ITEM_WITH(self, FRAME_NAME, tl_text_of(at(address)), 8, address);
        return;
    case TL_TRACY_ASK_FIBER_NAME:
        ITEM_WITH(self, FIBER_NAME, tl_text_of(at(address)), 8, address);
        return;
    case TL_TRACY_ASK_THREAD_NAME:
        answer_thread(self, address);
        return;
    case TL_TRACY_ASK_LOCATION:
        ITEM(self, LOCATION, 8, AT(place->name), 8, AT(place->function), 8, AT(place->file), 4,
             place->line, 3, place->color);
        return;
    case TL_TRACY_ASK_STACK_FRAME:
        answer_frame(self, address);
        return;
    case TL_TRACY_ASK_CODE:
    case TL_TRACY_ASK_SOURCE:
        answer_file(self, query);
        return;
    case TL_TRACY_ASK_TO_SET_PARAMETER:
        self->parameter = address;
        break;
    case TL_TRACY_ASK_TO_TAKE_DATA:
        self->path.size = 0;
        break;
    case TL_TRACY_ASK_TO_TAKE_DATA_PART:
        tl_buffer_add(&self->path, (const char *)&query + 1, 12);
        break;
    default:
        fail_msg("query %u was not expected", query.type);
    }
    ITEM(self, ANSWER_NOTHING, 0);
}

void mock_exchange(mock *self) {
    tl_buffer *asked = &self->asked;
    mock_send(self);
    if (self->capture) {
        tl_capture_queries(self->capture, asked);
    } else if (is_readable(self->socket, 1) && tl_buffer_reserve(asked, 65536)) {
        ssize_t got = recv(self->socket, asked->data + asked->size, 65536, 0);
        assert_true(got > 0 || self->was_told_to_end);
        asked->size += got > 0 ? (size_t)got : 0;
    }
    size_t done = 0;
    for (tl_tracy_query query; !self->is_mute && asked->size - done >= sizeof query;
         done += sizeof query) {
        memcpy(&query, asked->data + done, sizeof query);
        answer(self, query);
    }
    if (done)
        memmove(asked->data, asked->data + done, asked->size -= done);
    mock_send(self);
}

static void end(mock *self, bool was_cut) {
    if (self->capture) {
        tl_capture_finish(self->capture, was_cut);
        return;
    }
    shutdown(self->socket, SHUT_WR); /* closing it on unread queries would lose what we sent */
    if (self->recorder)
        finish(self->recorder);
    hang_up(self);
}

void mock_serve_to_end(mock *self) {
    mock_exchange(self);
    for (int turns = 0; self->capture ? tl_capture_awaits(self->capture) : !self->was_told_to_end;
         turns++) {
        assert_true(turns < PATIENCE_MS);
        mock_exchange(self);
    }
    end(self, false);
}

void mock_exit(mock *self) {
    mock_send(self);
    ITEM(self, EXIT, 0);
    mock_serve_to_end(self);
}

void mock_die(mock *self) {
    mock_send(self);
    end(self, true);
}

/* ---- A network of our own ---- */

#define MARK "TICKLINE_TEST_IS_ISOLATED"

void isolate(char **arguments) {
    if (getenv(MARK))
        return;
    /* NOLINTNEXTLINE(cert-env33-c) */
    if (system("unshare -rn ip link set lo up 2>/dev/null") == 0 && setenv(MARK, "1", 1) == 0)
        execlp("unshare", "unshare", "-rn", "sh", "-c", "ip link set lo up && exec \"$0\"",
               arguments[0], NULL);
    unsetenv(MARK);
}

void need_isolation(void) {
    if (!getenv(MARK)) {
        print_message("skipped: unshare is refused a network namespace, or ip is missing\n");
        skip();
    }
    assert_string_equal(RUN("sh", "-c", "ip -o link show up | cut -d: -f2")->output, " lo\n");
}
