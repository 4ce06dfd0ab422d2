/* A mock of Tracy's client, of either protocol. It is recorded to TRACE by the command over
 * loopback, or by a tl_capture in this process. As with the real one, what it names by an address
 * is at that address. Times here are nanoseconds since its start; it sends ticks of half that. */
#ifndef TESTS_SUPPORT_TRACY_CLIENT_H
#define TESTS_SUPPORT_TRACY_CLIENT_H

#include "support.h"
#include "tracy/capture.h"

enum { MOCK_PID = 700, MOCK_FUNCTION = 0x401000, MOCK_FUNCTION_SIZE = 0x100 };

typedef struct {
    const char *name, *function, *file;
    uint32_t line, color;
} mock_place;

typedef struct {
    /* These may be changed before it is recorded. */
    tl_capture_options options;
    unsigned port;

    bool is_mute;      /* it leaves its queries waiting */
    bool keeps_frames; /* in `kept`, each as a text */
    tl_buffer kept;
    bool was_told_to_end;
    uint64_t parameter; /* the last query that set one */
    unsigned refusals, queries[16];
    tl_capture *capture;
    process *recorder;

    tl_tracy_protocol protocol;
    uint64_t thread_tick, serial_tick, system_tick, gpu_tick, now_ns;
    tl_buffer frame, asked, path;
    int listener, socket;
    FILE *file;
    void *compressor;
    char history[64 << 10];
} mock;

/* The one mock of a test, whose teardown frees it. */
mock *make_mock(uint32_t version);
/* As make_mock, with the version that the test is run for. */
mock *make_mock_for(void **state);
int leave_mock(void **state);
#define TEST_MOCK(function) cmocka_unit_test_setup_teardown(function, enter_scratch, leave_mock)
#define TEST_PROTOCOL(function, version)                                                           \
    {                                                                                              \
#function " (" #version ")", function, enter_scratch, leave_mock, &(uint32_t) {            \
            version                                                                                \
        }                                                                                          \
    }
#define TEST_PROTOCOLS(function) TEST_PROTOCOL(function, 76), TEST_PROTOCOL(function, 82)

/* ---- Being recorded ---- */

/* Gives it a free port, and returns HOST:PORT. The port is closed until the second is called. */
const char *mock_bind(mock *self);
void mock_listen(mock *self);
/* Takes one call, and returns the protocol that it offers. */
uint32_t mock_accept(mock *self);
/* Gives that call an answer of one byte, and ends it. */
void mock_refuse(mock *self, uint8_t answer);
/* Refuses calls until one is in its protocol, and welcomes that. */
void mock_welcome(mock *self);
/* All of that, for `tickline tracy capture` with these options, which end with a null. */
void mock_record(mock *self, const char *const *options);
#define NO_OPTIONS ((const char *const[]){NULL})

void mock_capture_here(mock *self);
/* Lets so much time pass for that capture. */
void mock_pass(mock *self, uint64_t ns);

/* Sends what it has as a frame. The second goes on to answer the queries that have come. */
void mock_send(mock *self);
void mock_exchange(mock *self);
void mock_send_bytes(mock *self, const void *bytes, size_t size);
/* Answers until the recorder is done, and waits for it. The first says that the program exits. */
void mock_exit(mock *self);
void mock_serve_to_end(mock *self);
/* Ends without a word. */
void mock_die(mock *self);

/* ---- Items ---- */

/* `fields` are pairs of a size and a value, which must come to the item's size. */
void mock_item(mock *self, tl_tracy_item type, const uint64_t *fields, size_t count, tl_text data);
#define ITEM_WITH(self, type, data, ...)                                                           \
    mock_item(self, TL_TRACY_ITEM_##type, (const uint64_t[]){__VA_ARGS__},                         \
              sizeof((const uint64_t[]){__VA_ARGS__}) / 16, data)
#define ITEM(self, type, ...) ITEM_WITH(self, type, tl_text_of(""), __VA_ARGS__)
#define AT(pointer) ((uint64_t)(uintptr_t)(pointer))

uint64_t mock_tick(uint64_t ns);
/* The step from `*last` to that time, which becomes the last. */
uint64_t mock_step(uint64_t *last, uint64_t ns);

void mock_thread(mock *self, uint32_t thread);
void mock_text(mock *self, const char *text);
void mock_begin(mock *self, uint64_t ns, const mock_place *place);
void mock_begin_with_stack(mock *self, uint64_t ns, const mock_place *place);
void mock_end(mock *self, uint64_t ns);
void mock_zone(mock *self, uint64_t start_ns, uint64_t end_ns, const mock_place *place);
void mock_made_place(mock *self, const mock_place *place);
/* Two frames: in "leaf", which is inlined in "inner", and in "outer". */
void mock_stack(mock *self);
void mock_sample(mock *self, uint64_t ns, uint32_t thread);
void mock_allocate(mock *self, uint64_t ns, uint32_t thread, uint64_t address, uint64_t size);
/* `type` is a wait, a turn or a release. */
void mock_lock(mock *self, tl_tracy_item type, uint64_t ns, uint32_t thread, uint32_t lock);

/* Some of every kind of item. test_tracy_capture.c says what must come of it. */
void mock_do_everything(mock *self);

/* ---- A network of our own ---- */

/* Starts this program again in a network namespace that has only loopback, if that can be done. */
void isolate(char **arguments);
/* Skips the test unless it was. */
void need_isolation(void);

#endif
