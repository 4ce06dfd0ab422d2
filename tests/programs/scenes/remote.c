/* A program to record over TCP. It does what each letter on its standard input says, and then says
 * "done" and how many it has had. */
#include "subject.h"

#include <errno.h>
#include <sys/socket.h>

TICKLINE_CHANNEL(detail, "detail", 0);

/* It runs before Tickline's own constructor. */
static void before_all(int count, char **words, char **environment) {
    (void)environment;
    if (count > 2 && strcmp(words[1], "served") == 0 && strcmp(words[2], "early") == 0)
        TICKLINE_MESSAGE("the very first");
}
#ifndef SANITIZED
__attribute__((section(".preinit_array")))
#endif
__attribute__((used)) static void (*const first)(int, char **, char **) = before_all;

static void await_recording(bool wanted) {
    while ((bool)tickline_is_recording() != wanted)
        sleep_ms(1);
}

/* No compression helps with these. It rests, so that only the network can be why any is lost. */
static void make_noise(int messages) {
    static uint64_t words[4096], state = 1;
    while (messages--) {
        for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
            state = state * 6364136223846793005U + 1442695040888963407U;
            words[i] = state ^ state >> 32;
        }
        TICKLINE_MESSAGE_SIZED((const char *)words, sizeof words);
        if (messages % 8 == 0)
            sleep_ms(1);
    }
}

static int count_sockets(void) {
    int count = 0;
    for (int descriptor = 3; descriptor < 256; descriptor++) {
        int family = AF_UNIX;
        (void)getsockopt(descriptor, SOL_SOCKET, SO_DOMAIN, &family, &(socklen_t){sizeof family});
        count += family == AF_INET || family == AF_INET6;
    }
    return count;
}

static void join(pid_t child) {
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static void fork_a_worker(void) {
    pid_t child = fork();
    if (child == 0) {
        REQUIRE(count_sockets() == 0);
        await_recording(true);
        for (int i = 0; i < 100; i++) {
            TICKLINE_ZONE("in the child");
        }
        _exit(0); /* at exit, LeakSanitizer would look for the parent's threads */
    }
    join(child);
}

/* `assignment`, if any, puts the variable back as a stale copy of the environment would have it. */
static void execute_a_child(const char *assignment) {
    char self[4096] = "";
    REQUIRE(readlink("/proc/self/exe", self, sizeof self - 1) > 0);
    pid_t child = fork();
    if (child == 0) {
        execlp("env", "env", assignment, self, "has_no_socket", NULL);
        _exit(91);
    }
    join(child);
}

static void has_no_socket(void) {
    REQUIRE(count_sockets() == 0);
}

static void on_fault(int signal) {
    (void)signal;
    _exit(7);
}

static void die_in_a_handler(void) {
    (void)signal(SIGSEGV, on_fault);
    TICKLINE_MESSAGE("a first use, at which Tickline steps in front of the handler");
    (void)raise(SIGSEGV);
}

static void listen_by_call(void) {
    errno = EDOM;
    REQUIRE(tickline_listen("nowhere", NULL) == EINVAL);
    REQUIRE(tickline_listen(argument(0), "by call") == 0);
    REQUIRE(tickline_listen(argument(0), NULL) == EALREADY);
    REQUIRE(errno == EDOM);
}

static void obey(char letter) {
    switch (letter) {
    case 'r':
    case 'i':
        await_recording(letter == 'r');
        break;
    case 'z':
        make_zones(1000);
        break;
    case 'n':
    case 'N':
        make_noise(letter == 'n' ? 32 : 768); /* 1 or 24 MiB */
        break;
    case 'f':
        fork_a_worker();
        break;
    case 'x':
    case 'X':
        execute_a_child(letter == 'x' ? "UNCHANGED=1" : argument(0));
        break;
    case 'd':
        for (int descriptor = 3; descriptor < 256; descriptor++)
            (void)close(descriptor);
        break;
    case 'l':
        listen_by_call();
        break;
    case 'c':
        (void)raise(SIGSEGV);
        break;
    case 'h':
        die_in_a_handler();
        break;
    case 's':
        for (tickline_shutdown_request(); !tickline_shutdown_is_finished();)
            sleep_ms(1);
        REQUIRE(count_sockets() == 0);
        break;
    case 'p':
        pthread_exit(NULL);
    default:
        has_no_socket();
    }
}

static void served(void) {
    TICKLINE_THREAD_NAME("named at the start");
    (void)TICKLINE_PARAMETER_INT("speed", 5, NULL, NULL);
    char letter, line[32];
    for (int count = 1; read(STDIN_FILENO, &letter, 1) == 1; count++) {
        obey(letter);
        (void)snprintf(line, sizeof line, "done %d", count);
        say(line);
    }
}

static void brief(void) {
    TICKLINE_ZONE_IN(detail, "all of it");
    make_zones(1000);
}

SCENES({"served", served}, {"brief", brief}, {"has_no_socket", has_no_socket})
