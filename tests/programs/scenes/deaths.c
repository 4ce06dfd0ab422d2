/* Scenes about ending: crashes, kills and signals. */
#include "subject.h"

#include <fcntl.h>
#include <setjmp.h>
#include <sys/mman.h>

static char *forbidden; /* a page that faults until a handler opens it */

static void touch_forbidden(void) {
    forbidden = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *(volatile char *)forbidden = 1;
}

static long overflow(long depth) {
    volatile char frame[1024];
    frame[0] = (char)depth;
    return depth < 0 ? 0 : overflow(depth + 1) + frame[0];
}

static void *overflow_thread(void *unused) {
    make_zones(1);
    overflow(0);
    return unused;
}

static void crash(void) {
    TICKLINE_ZONE("doomed");
    make_zones(number(1));
    pthread_t thread;
    if (strcmp(argument(0), "fault") == 0)
        touch_forbidden();
    else if (strcmp(argument(0), "abort") == 0)
        abort();
    else if (strcmp(argument(0), "overflow") == 0)
        overflow(0);
    else if (strcmp(argument(0), "thread-overflow") != 0)
        (void)raise((int)number(0));
    else
        start_thread(&thread, overflow_thread, NULL);
    sleep_ms(30000);
}

static struct sigaction before_ours;
static sigjmp_buf escape;

static void on_fault(int signal, siginfo_t *info, void *context) {
    sigset_t blocked;
    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    REQUIRE(signal == SIGSEGV && info->si_addr == forbidden && sigismember(&blocked, SIGUSR1));
    say("handler");
    if (strcmp(argument(0), "exit") == 0)
        _exit(42);
    if (strcmp(argument(0), "recover") == 0)
        mprotect(forbidden, 4096, PROT_WRITE);
    if (strcmp(argument(0), "jump") == 0)
        siglongjmp(escape, 1);
    if (strcmp(argument(0), "chain") == 0 && before_ours.sa_handler != SIG_DFL)
        before_ours.sa_sigaction(signal, info, context);
    else if (strcmp(argument(0), "chain") == 0)
        sigaction(SIGSEGV, &before_ours, NULL);
}

/* The handler is installed in main, after Tickline's, as most are. */
static void handled_crash(void) {
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    action.sa_flags |= strcmp(argument(0), "once") == 0 ? (int)SA_RESETHAND : 0;
    sigaddset(&action.sa_mask, SIGUSR1);
    sigaction(SIGSEGV, &action, &before_ours);
    make_zones(1000);
    if (!sigsetjmp(escape, 1))
        touch_forbidden();
    make_zones(500);
}

/* Each thread keeps the number of zones it has finished in a file, which outlives the kill. */
static void *count_forever(void *counter) {
    for (long done = 1;; done++) {
        make_zones(1);
        *(volatile long *)counter = done;
    }
    return NULL;
}

static void until_killed(void) {
    int file = open("counts", O_RDWR | O_CREAT | O_TRUNC, 0644);
    REQUIRE(ftruncate(file, 256) == 0);
    char *counts = mmap(NULL, 256, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    pthread_t thread;
    start_thread(&thread, count_forever, counts + 128);
    printf("%d ready\n", getpid());
    (void)fflush(stdout);
    count_forever(counts);
}

static void on_signal(int signal) {
    say(signal == SIGINT    ? "INT"
        : signal == SIGTERM ? "TERM"
        : signal == SIGCONT ? "CONT"
                            : "USR1");
    if (signal == SIGTERM)
        _exit(7);
}

static void report_signals(void) {
    const int signals[] = {SIGINT, SIGTERM, SIGUSR1, SIGCONT};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        sigaction(signals[i], &(struct sigaction){.sa_handler = on_signal}, NULL);
    make_zones(10);
    sleep_ms(1); /* ThreadSanitizer loses a signal that comes as a thread's first sleep begins */
    say("ready");
    for (;;) /* ThreadSanitizer holds a signal that comes just before pause() until another call */
        sleep_ms(10);
}

static void *outlive_main(void *unused) {
    sleep_ms(100);
    make_zones(5);
    printf("buffered\n");
    return unused;
}

static void main_leaves(void) {
    pthread_t thread;
    start_thread(&thread, outlive_main, NULL);
    pthread_exit(NULL);
}

static void *record_forever(void *unused) {
    make_zones(-1);
    return unused;
}

static void exit_while_busy(void) {
    pthread_t thread;
    start_thread(&thread, record_forever, NULL);
    sleep_ms(20);
    exit(3);
}

static void linger(int signal, siginfo_t *info, void *context) {
    before_ours.sa_sigaction(signal, info, context);
    sleep_ms(300);
}

/* The signal strikes only when the handler returns, and the other thread records until then. */
static void slow_death(void) {
    make_zones(1);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = linger, .sa_flags = SA_SIGINFO},
              &before_ours);
    REQUIRE(before_ours.sa_handler != SIG_DFL);
    pthread_t thread;
    start_thread(&thread, record_forever, NULL);
    touch_forbidden();
}

SCENES({"crash", crash}, {"slow-death", slow_death}, {"handled-crash", handled_crash},
       {"until-killed", until_killed}, {"report-signals", report_signals},
       {"main-leaves", main_leaves}, {"exit-while-busy", exit_while_busy})
