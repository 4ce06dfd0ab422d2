/* For the tests of recording over TCP: programs/scenes/remote.c, and sockets on loopback. */
#ifndef TESTS_SUPPORT_REMOTE_H
#define TESTS_SUPPORT_REMOTE_H

#include "support_servant.h"

#include "wire/wire.h"

typedef struct {
    process *process;
    unsigned port, letters;
    const char *target; /* 127.0.0.1 and the port */
} served;

/* Starts a command that becomes the "served" scene, and waits until it listens. */
served *serve(const char *const *words);
#define SERVE(...) serve(WORDS(__VA_ARGS__))
#define ANY_PORT "TICKLINE_LISTEN=0"
/* Waits until it has done what the letters say; the second does not. */
void tell(served *program, const char *letters);
void tell_and_go(served *program, const char *letters);

#define ATTACH_WORDS(...) TICKLINE, "attach", "-q", "-o", TRACE, __VA_ARGS__
/* Returns once the program is recording. */
process *attach(served *program);
/* Interrupts a recorder, which must then end well. */
process *detach(process *recorder);
/* Has the program make its thousand zones for a new recorder, and checks that they arrive. */
void assert_can_be_recorded(served *program);

void await_errors(process *child, const char *text);
void await_size(const char *path, long size);

/* Before a command, gives it a clock that is 100,000 s ahead. The second skips the test if that
 * cannot be done. */
#define ON_ANOTHER_CLOCK "unshare", "-rTf", "--monotonic", "100000"
void need_time_namespaces(void);

/* A socket bound to `*port` of 127.0.0.1, or for 0 to a free one. Until it listens, it keeps that
 * port for a program and has connections refused. These sockets block, for a minute at most. */
int bind_port(unsigned *port);
int connect_to(unsigned port);
int accept_one(int listener);
void send_bytes(int connection, tl_text bytes);
#define BYTES(literal) ((tl_text){literal, sizeof(literal) - 1})
tl_text random_bytes(size_t size);
/* Reads until the other end closes, and then closes it too. Returns the first 4 KiB. */
tl_text receive_all(int connection);

#endif
