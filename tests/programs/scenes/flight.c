/* Scenes for the flight recorder, and for forked children's own files. */
#include "subject.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>

static atomic_bool is_done;
static _Atomic long steps;

/* Each step carries its number, so that a hole in what was kept shows. */
static void take_steps(long count) {
    for (long i = 0; i != count && !is_done; i++) {
        TICKLINE_ZONE("step");
        TICKLINE_PLOT("number", steps);
        make_zones(50);
        steps++;
    }
}

static void *be_busy(void *unused) {
    TICKLINE_THREAD_NAME("busy");
    take_steps(-1);
    return unused;
}

static void *be_quiet(void *stays) {
    TICKLINE_THREAD_NAME(stays ? "quiet" : "gone");
    for (int i = 0; i < 1000; i++) { /* several chunks */
        TICKLINE_ZONEF("%s work", stays ? "quiet" : "gone");
    }
    if (stays)
        *(atomic_bool *)stays = true;
    while (stays && !is_done)
        sleep_ms(5);
    return NULL;
}

static void *be_brief(void *unused) {
    TICKLINE_ZONE("brief");
    return unused;
}

/* Steps, then a snapshot. With a second argument, that many short threads come first. */
static void overflows(void) {
    static pthread_mutex_t lock;
    TICKLINE_LOCK_CREATE(&lock, "old lock");
    TICKLINE_PLOT_CONFIGURE("number", TICKLINE_PLOT_BYTES, TICKLINE_PLOT_STEPS, 0);
    (void)TICKLINE_PARAMETER_INT("quality", 7, NULL, NULL);
    pthread_t quiet, gone, brief;
    atomic_bool has_worked = false;
    for (long i = 0; i < number(1); i++) {
        start_thread(&brief, be_brief, NULL);
        pthread_join(brief, NULL);
    }
    start_thread(&gone, be_quiet, NULL);
    pthread_join(gone, NULL);
    start_thread(&quiet, be_quiet, &has_worked);
    while (!has_worked)
        sleep_ms(1);
    TICKLINE_THREAD_NAME("busy");
    {
        TICKLINE_ZONE("outer");
        TICKLINE_PUSH("pushed");
        TICKLINE_BEGIN(zone, "first half");
        take_steps(number(0));
        TICKLINE_NEXT(zone, "second half");
        TICKLINE_END(zone);
        TICKLINE_POP();
    }
    TICKLINE_ZONE("open");
    TICKLINE_LOCK_OBTAINED(&lock);
    TICKLINE_LOCK_RELEASED(&lock);
    errno = EDOM;
    REQUIRE(TICKLINE_SNAPSHOT("t.tick") == 0 && errno == EDOM);
    is_done = true;
    pthread_join(quiet, NULL);
}

/* Another thread records flat out, until the input ends. Each byte of input asks for a snapshot. */
static void flies(void) {
    pthread_t busy;
    start_thread(&busy, be_busy, NULL);
    while (steps < number(0))
        sleep_ms(1);
    say("ready");
    while (getchar() != EOF) {
        REQUIRE(TICKLINE_SNAPSHOT("t.tick") == 0);
        say("saved");
    }
    is_done = true;
    pthread_join(busy, NULL);
}

/* The snapshot goes into a pipe that nobody empties until the other thread has gone round the ring
 * many times. */
static void *save_to_pipe(void *unused) {
    REQUIRE(TICKLINE_SNAPSHOT("pipe") == 0);
    return unused;
}

static void outruns_snapshot(void) {
    pthread_t saver;
    take_steps(number(0));
    start_thread(&saver, save_to_pipe, NULL);
    await_input();
    take_steps(number(0));
    say("went on");
    pthread_join(saver, NULL);
    REQUIRE(TICKLINE_SNAPSHOT("after.tick") == 0);
}

static void *outlive(void *is_inside) {
    TICKLINE_ZONE("outlives");
    *(atomic_bool *)is_inside = true;
    while (!is_done)
        sleep_ms(1);
    return NULL;
}

/* While the snapshot waits for the pipe, a thread ends its zone, exits, and is found dead. */
static void outlives_snapshot(void) {
    pthread_t saver, thread;
    atomic_bool is_inside = false;
    take_steps(number(0));
    start_thread(&thread, outlive, &is_inside);
    while (!is_inside)
        sleep_ms(1);
    start_thread(&saver, save_to_pipe, NULL);
    await_input();
    is_done = true;
    pthread_join(thread, NULL);
    for (int i = 0; i < 20; i++) {
        start_thread(&thread, be_brief, NULL);
        pthread_join(thread, NULL);
    }
    say("went on");
    pthread_join(saver, NULL);
}

static void starts_ring(void) {
    REQUIRE(TICKLINE_SNAPSHOT("none.tick") == ENODATA);
    REQUIRE(tickline_ring_start(1) == EINVAL && tickline_ring_start(UINT64_MAX) == EINVAL);
    REQUIRE(tickline_start("first.tick") == 0);
    make_zones(7);
    REQUIRE(tickline_stop() == 0);
    /* Larger than the pool of a program without one. */
    REQUIRE(tickline_ring_start(200 << 20) == 0 && tickline_is_recording());
    REQUIRE(tickline_ring_start(1 << 20) == EALREADY);
    take_steps(number(0));
    REQUIRE(TICKLINE_SNAPSHOT("") == EINVAL && TICKLINE_SNAPSHOT("no/such/folder") == ENOENT);
    REQUIRE(TICKLINE_SNAPSHOT("/dev/full") == ENOSPC && TICKLINE_SNAPSHOT("whole.tick") == 0);
    REQUIRE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, RLIM_INFINITY}) == 0);
    int result = TICKLINE_SNAPSHOT("limited.tick");
    REQUIRE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY}) == 0 &&
            result == EFBIG);
    tickline_ring_stop();
    REQUIRE(TICKLINE_SNAPSHOT("none.tick") == ENODATA);
    say("stopped");
    await_input();
    REQUIRE(tickline_ring_start(1 << 20) == 0);
    make_zones(3);
    REQUIRE(tickline_snapshot_configure("own.tick", 0, 0) == 0);
    REQUIRE(tickline_snapshot(NULL) == 0 && tickline_snapshot(NULL) == 0);
}

static bool has_file(int count) {
    char path[64];
    (void)snprintf(path, sizeof path, count > 1 ? "slow.%d-%d.tick" : "slow.%d.tick", getpid(),
                   count);
    return access(path, F_OK) == 0;
}

static void frame(const char *name, long ms) {
    {
        TICKLINE_ZONE_DYNAMIC(name);
        sleep_ms(ms);
    }
    TICKLINE_FRAME();
}

/* Three slow frames. The first two are followed by quick ones until their files are there. */
static void hitches(void) {
    if (strcmp(argument(0), "calls") == 0) {
        REQUIRE(tickline_snapshot_on_zone("", 1) == EINVAL);
        REQUIRE(tickline_snapshot_on_zone("quick", 1) == 0 &&
                tickline_snapshot_on_zone("quick", 0) == 0);
        REQUIRE(tickline_snapshot_on_zone("hitch", 400000000) == 0);
        REQUIRE(tickline_snapshot_on_frame("other", 1) == 0);
        REQUIRE(tickline_snapshot_configure("slow.tick", 50000000, 2) == 0);
        REQUIRE(tickline_ring_start(1 << 20) == 0);
    }
    TICKLINE_FRAME();
    for (int count = 1; count <= number(1); count++) {
        frame("quick", 1);
        frame("hitch", 450);
        for (int i = 0; count < number(1) && !has_file(count); i++) {
            REQUIRE(i < 30000);
            frame("quick", 1);
        }
    }
}

static void withdraws(void) {
    REQUIRE(tickline_snapshot_configure("slow.tick", 60000000000, 1) == 0);
    REQUIRE(tickline_snapshot_on_zone("hitch", 1000000) == 0);
    frame("hitch", 2);
    REQUIRE(tickline_snapshot_on_zone("hitch", 0) == 0);
    frame("quick", 0);
}

static volatile sig_atomic_t saved_by_handler;

static void save_in_handler(int signal) {
    (void)signal;
    /* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): it is made for this */
    REQUIRE(TICKLINE_SNAPSHOT("t.tick") == 0);
    saved_by_handler++;
}

/* Handlers on a small stack of their own come in the middle of events and of other snapshots. */
static void saves_in_handlers(void) {
    static char stack[32 << 10];
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0);
    struct sigaction action = {.sa_handler = save_in_handler, .sa_flags = SA_ONSTACK};
    REQUIRE(sigaction(SIGALRM, &action, NULL) == 0);
    while (saved_by_handler < 20) {
        int before = saved_by_handler;
        (void)ualarm(300, 0);
        if (before % 2)
            REQUIRE(TICKLINE_SNAPSHOT("t.tick") == 0);
        while (saved_by_handler == before)
            take_steps(10);
    }
}

static void locks_memory(void) {
    REQUIRE(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    say("ready");
    while (!tickline_is_recording())
        sleep_ms(1);
    make_zones(10);
    say("recorded");
    await_input();
}

static void work_in_child(int generation) {
    pid_t child = fork();
    if (child) {
        int status;
        REQUIRE(waitpid(child, &status, 0) == child && status == 0);
        return;
    }
    if (!generation) /* it records nothing */
        _exit(0);
    REQUIRE(chdir("/") == 0);
    for (int i = 0; i < generation; i++) {
        TICKLINE_ZONE("in child");
    }
    if (generation < 2)
        work_in_child(generation + 1);
    exit(0);
}

TICKLINE_CHANNEL(extra, "extra", 0);

static void has_heirs(void) {
    static pthread_mutex_t lock;
    TICKLINE_LOCK_CREATE(&lock, "inherited lock");
    tickline_parameter *level = TICKLINE_PARAMETER_INT("level", 1, NULL, NULL);
    tickline_channel_set("extra", 0);
    make_zones(10);
    work_in_child(0);
    work_in_child(1);
    /* What the parent does just after the fork is not the child's. */
    TICKLINE_BEGIN(zone, "across");
    pid_t child = fork();
    if (child) {
        tickline_parameter_set(level, 2);
        tickline_channel_set("extra", 1);
    }
    TICKLINE_END(zone);
    if (!child) {
        REQUIRE(tickline_parameter_get(level, 0) == 1 && !tickline_channel_is_on(&extra));
        tickline_parameter_set(level, 3);
        tickline_mask_set(1);
        TICKLINE_LOCK_OBTAINED(&lock);
        TICKLINE_LOCK_RELEASED(&lock);
        make_zones(5);
        if (number(0))
            abort();
        exit(0);
    }
    int status;
    REQUIRE(waitpid(child, &status, 0) == child);
    REQUIRE(tickline_parameter_get(level, 0) == 2 && tickline_mask_get() == TICKLINE_MASK_ALL);
    printf("%d\n", child);
}

SCENES({"overflows", overflows}, {"flies", flies}, {"outruns-snapshot", outruns_snapshot},
       {"outlives-snapshot", outlives_snapshot}, {"starts-ring", starts_ring}, {"hitches", hitches},
       {"locks-memory", locks_memory}, {"withdraws", withdraws},
       {"saves-in-handlers", saves_in_handlers}, {"has-heirs", has_heirs})
