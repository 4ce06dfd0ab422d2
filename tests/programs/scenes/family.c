/* Programs with children, and one to attach to. */
#include "subject.h"

#include <tickline/posix.h>

#define SELF "/proc/self/exe"

TICKLINE_CHANNEL(gossip, "gossip", 0);

static void say_number(const char *word, long value) {
    char line[64];
    (void)snprintf(line, sizeof line, "%s %ld", word, value);
    say(line);
}

static bool in_child(void) {
    pid_t child = fork();
    REQUIRE(child >= 0);
    return child == 0;
}

static void reap_all(void) {
    while (wait(NULL) > 0)
        ;
}

static void await_end_of(const int line[2]) {
    char byte;
    close(line[1]);
    REQUIRE(read(line[0], &byte, 1) == 0);
}

static void await_recording(bool wanted) {
    for (int waited_ms = 0; (bool)tickline_is_recording() != wanted; waited_ms++) {
        REQUIRE(waited_ms < 60000);
        sleep_ms(1);
    }
}

/* CHILDREN, ZONES: all are alive at once. */
static void fork_burst(void) {
    int line[2];
    REQUIRE(pipe(line) == 0);
    for (long i = 0; i < number(0); i++) {
        if (in_child()) {
            make_zones(number(1));
            await_end_of(line);
            _exit(0);
        }
    }
    close(line[1]);
    reap_all();
}

/* Leaves a grandchild behind, which has had 5 zones, and has 7 more after input. */
static void daemonize(void) {
    int line[2];
    REQUIRE(pipe(line) == 0);
    make_zones(1);
    if (!in_child()) {
        await_end_of(line);
        return;
    }
    if (in_child()) {
        make_zones(5);
        close(line[1]);
        say("daemon is up");
        await_input();
        make_zones(7);
        say(tickline_is_recording() ? "daemon was recorded" : "daemon was idle");
        await_input();
    }
    _exit(0);
}

/* LEFT: each program in the chain has that many zones. */
static void exec_chain(void) {
    char left[24];
    make_zones(number(0));
    (void)snprintf(left, sizeof left, "%ld", number(0) - 1);
    if (number(0) > 1)
        REQUIRE(execl(SELF, "subject", "exec-chain", left, (char *)NULL) == 0);
}

static void lose_a_child(void) {
    if (in_child()) {
        TICKLINE_ZONE("last words");
        make_zones(number(0));
        (void)raise(SIGKILL);
    }
    reap_all();
    say("reaped");
    await_input();
    TICKLINE_ZONE("mourning");
}

/* PROGRAM, ARGUMENT, ARGUMENT */
static void fork_and_exec(void) {
    make_zones(1);
    for (int i = 0; i < 5; i++)
        if (in_child())
            REQUIRE(execlp(argument(0), argument(0), argument(1), argument(2), (char *)NULL) == 0);
    reap_all();
}

static tickline_parameter *declare_level(void) {
    return TICKLINE_PARAMETER_INT("level", 1, NULL, NULL);
}

/* LEVEL: ends when its parameter is that. */
static void await_level(void) {
    tickline_parameter *level = declare_level();
    for (int waited_ms = 0; tickline_parameter_get(level, 0) != number(0); waited_ms++) {
        REQUIRE(waited_ms < 60000);
        sleep_ms(1);
    }
    TICKLINE_ZONE_IN(gossip, "rumour");
    say(tickline_channel_is_on(&gossip) ? "level reached, with gossip"
                                        : "level reached, in silence");
}

/* Two that it forks before any of them has declared the parameter. */
static void await_levels(void) {
    for (int i = 0; i < 2; i++) {
        if (in_child()) {
            await_level();
            _exit(0);
        }
    }
    await_level();
    reap_all();
}

/* Has zones until it is no longer recorded. */
static void be_found(void) {
    await_recording(true);
    while (tickline_is_recording()) {
        TICKLINE_ZONE("found");
        sleep_ms(1);
    }
}

static void work(pthread_mutex_t *lock) {
    make_zones(100);
    TICKLINE_ZONE_IN(gossip, "rumour");
    TICKLINE_MUTEX_LOCK(lock);
    TICKLINE_PLOT("stock", 1024);
    TICKLINE_MUTEX_UNLOCK(lock);
}

static void fork_in_turn(int count) {
    while (count--) {
        if (in_child()) {
            make_zones(10);
            _exit(0);
        }
        REQUIRE(wait(NULL) > 0);
    }
}

/* Twenty at once, which stay until the input ends. Returns when all have begun. */
static void fork_a_crowd(void) {
    int line[2];
    REQUIRE(pipe(line) == 0);
    for (int i = 0; i < 20; i++) {
        if (in_child()) {
            make_zones(1);
            if (!tickline_is_recording())
                say("some are idle");
            close(line[1]);
            await_input();
            _exit(0);
        }
    }
    await_end_of(line);
    close(line[0]);
}

/* Does what the letters on its standard input say, and counts them aloud from 0. */
static void servant(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    TICKLINE_THREAD_NAME("butler");
    TICKLINE_LOCK_CREATE(&lock, "pantry");
    TICKLINE_PLOT_CONFIGURE("stock", TICKLINE_PLOT_BYTES, TICKLINE_PLOT_STEPS, 0);
    tickline_parameter *level = declare_level();
    char letter = '\0';
    long count = 0;
    do {
        if (letter == 'w')
            work(&lock);
        else if (letter == 'b')
            make_zones(3000000); /* twice what may wait for a recorder */
        else if (letter == 'f' || letter == 'F')
            fork_in_turn(letter == 'f' ? 1 : 100);
        else if (letter == 'c')
            fork_a_crowd();
        else if (letter == 's')
            tickline_shutdown_request();
        else if (letter == 'l')
            say_number("level", (long)tickline_parameter_get(level, 0));
        else if (letter == 'r')
            say(tickline_is_recording() ? "recorded" : "idle");
        else if (letter == 'X' || (letter == 'x' && in_child()))
            REQUIRE(execl(SELF, "subject", "be-found", (char *)NULL) == 0);
        else if (letter == 'p' && in_child())
            REQUIRE(execl(SELF, "subject", "await-level", "9", (char *)NULL) == 0);
        say_number("done", count++);
    } while (read(STDIN_FILENO, &letter, 1) == 1);
    reap_all();
}

static void *serve_alone(void *unused) {
    servant();
    exit(0);
    return unused;
}

static void servant_without_main(void) {
    pthread_t thread;
    start_thread(&thread, serve_alone, NULL);
    pthread_exit(NULL);
}

SCENES({"fork-burst", fork_burst}, {"daemonize", daemonize}, {"exec-chain", exec_chain},
       {"lose-a-child", lose_a_child}, {"fork-and-exec", fork_and_exec},
       {"await-level", await_level}, {"await-levels", await_levels}, {"be-found", be_found},
       {"servant", servant}, {"servant-without-main", servant_without_main})
