/* A program to sample. Its arguments are steps, which it takes in turn. Work is measured in the
 * thread's own CPU time, so that a busy machine changes no count of samples. */
#include <tickline/tickline.h>

#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#if defined(__clang__)
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif

#define REQUIRE(condition) ((condition) ? (void)0 : (perror(#condition), _exit(90)))

/* The leak checker works from a process of its own, which would be sampled too. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __lsan_is_turned_off(void) {
    return 1;
}

static long cpu_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static APART void spin(long ms) {
    for (long end_ns = cpu_ns() + ms * 1000000; cpu_ns() < end_ns;)
        for (volatile int i = 0; i < 100000; i++)
            ;
}

static APART void heavy(long ms) {
    TICKLINE_ZONE("heavy");
    spin(ms);
}

static APART void light(long ms) {
    TICKLINE_ZONE("light");
    spin(ms);
}

static void nap(long ms) {
    REQUIRE(poll(NULL, 0, (int)ms) == 0); /* a signal would end it with EINTR */
}

static void start(pthread_t *thread, void *(*run)(void *), void *context) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, (size_t)1 << 20);
    REQUIRE(pthread_create(thread, &attributes, run, context) == 0);
    pthread_attr_destroy(&attributes);
}

/* ---- The steps. Each takes the number after its name. ---- */

static APART void split(long ms) {
    heavy(3 * ms);
    light(ms);
}

static void half(long ms) {
    TICKLINE_ZONE("half");
    spin(ms);
    nap(ms);
}

static void *help(void *ms) {
    pthread_setname_np(pthread_self(), "helper");
    light(*(long *)ms);
    return NULL;
}

static void thread(long ms) {
    pthread_t helper;
    start(&helper, help, &ms);
    pthread_join(helper, NULL);
}

static void churn(long count) {
    while (count--)
        thread(0);
}

static void child(long ms) {
    pid_t id = fork();
    if (id == 0) {
        light(ms);
        _exit(0);
    }
    REQUIRE(waitpid(id, NULL, 0) == id);
}

static void brood(long count) {
    while (count--)
        child(0);
}

static void *rest(void *unused) {
    pthread_setname_np(pthread_self(), "sleeper");
    pause();
    return unused;
}

static void sleepers(long count) {
    for (pthread_t sleeper; count--;)
        start(&sleeper, rest, NULL);
}

static void *breed(void *unused) {
    for (pthread_setname_np(pthread_self(), "breeder");;)
        thread(1);
    return unused;
}

static void breeder(long count) {
    for (pthread_t one; count--;)
        start(&one, breed, NULL);
}

static void wait_for_input(long number) {
    char byte;
    REQUIRE(printf("waiting %ld\n", number) > 0 && fflush(stdout) == 0);
    REQUIRE(read(STDIN_FILENO, &byte, 1) >= 0);
}

static void plugins(long ms) {
    for (int i = 0; i < 2; i++) {
        void *plugin = dlopen(i ? "./libsampled_two.so" : "./libsampled_one.so", RTLD_NOW);
        REQUIRE(plugin);
        void *symbol = dlsym(plugin, i ? "work_in_two" : "work_in_one");
        void (*work)(void);
        memcpy((void *)&work, (void *)&symbol, sizeof work);
        for (long end_ns = cpu_ns() + ms * 1000000; cpu_ns() < end_ns;)
            work();
        REQUIRE(dlclose(plugin) == 0);
    }
}

static long handler_ms;

static APART void handle(int signal) {
    (void)signal;
    spin(handler_ms); /* NOLINT(bugprone-signal-handler,cert-sig30-c): it only reads a clock */
}

static APART void interrupted(long ms) {
    handler_ms = ms;
    REQUIRE(signal(SIGUSR1, handle) != SIG_ERR && raise(SIGUSR1) == 0);
}

static APART int compare(const void *a, const void *b) {
    spin(*(const long *)a);
    return a > b;
}

static APART void sorting(long ms) {
    long pair[] = {ms, ms};
    qsort(pair, 2, sizeof *pair, compare);
}

/* The compiler needs a second register to realign the stack, and an expression to describe that. */
static APART void aligned(long ms) {
    _Alignas(256) volatile char fixed[8] = {0};
    volatile char *varying = __builtin_alloca((size_t)ms);
    varying[0] = fixed[0];
    spin(ms);
}

static APART void clocks(long ms) {
    struct timespec now;
    for (long end_ns = cpu_ns() + ms * 1000000; cpu_ns() < end_ns;)
        for (int i = 0; i < 10000; i++)
            clock_gettime(CLOCK_MONOTONIC, &now);
}

static APART void deep(long levels) {
    if (levels)
        deep(levels - 1);
    else
        spin(30);
}

static APART void touch(long pages) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE), size = (size_t)pages * page;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(memory != MAP_FAILED);
    (void)madvise(memory, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += page)
        ((volatile char *)memory)[at] = 1;
    munmap(memory, size);
}

/* From here on, perf_event_open fails with that errno; with 0 it kills. */
static void forbid(long error) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K,
                 error ? SECCOMP_RET_ERRNO | (unsigned)error : SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter, 0, 0) == 0);
}

int main(int count, char **words) {
    static const struct {
        const char *name;
        void (*take)(long number);
    } steps[] = {{"heavy", heavy},       {"light", light},        {"nap", nap},
                 {"split", split},       {"half", half},          {"thread", thread},
                 {"churn", churn},       {"child", child},        {"brood", brood},
                 {"sleepers", sleepers}, {"breeder", breeder},    {"wait", wait_for_input},
                 {"plugins", plugins},   {"signal", interrupted}, {"sort", sorting},
                 {"aligned", aligned},   {"clocks", clocks},      {"deep", deep},
                 {"touch", touch},       {"forbid", forbid}};
    for (int at = 1; at + 1 < count; at += 2) {
        if (strcmp(words[at], "exec") == 0) /* of all the rest */
            REQUIRE(execv(words[at + 1], words + at + 1) == 0);
        size_t step = 0;
        while (strcmp(steps[step].name, words[at]) != 0)
            REQUIRE(++step < sizeof steps / sizeof *steps);
        steps[step].take(strtol(words[at + 1], NULL, 10));
    }
    return 0;
}
