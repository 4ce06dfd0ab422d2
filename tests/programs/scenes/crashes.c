/* Scenes about what a crash leaves in the trace. Functions that a test looks for stay frames. */
#include "subject.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#define FRAME __attribute__((noinline, no_sanitize("address", "undefined")))

static volatile int *volatile wild = (volatile int *)0x1234;
static volatile int zero, sink;
static void (*volatile no_function)(void);

static FRAME void write_wildly(void) {
    *wild = 1;
}

static FRAME void divide(void) {
    sink = sink / zero;
}

static FRAME void trap(void) {
    __builtin_trap();
}

static FRAME void read_past_a_file(void) {
    volatile unsigned char *mapped =
        mmap(NULL, 4096, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);
    sink = *mapped;
}

static FRAME int recurse(int depth) {
    volatile char frame[512];
    frame[0] = (char)depth;
    return depth < 0 ? 0 : recurse(depth + 1) + frame[0];
}

static FRAME void one_huge_frame(void) {
    volatile unsigned char frame[64 << 20];
    frame[zero] = 1;
    sink = frame[zero];
}

static bool is(const char *how) {
    return strcmp(argument(0), how) == 0;
}

static FRAME void culprit(void) {
    TICKLINE_ZONE("inner");
    if (is("call"))
        no_function();
    else if (is("abort"))
        abort();
    else if (is("divide"))
        divide();
    else if (is("trap"))
        trap();
    else if (is("file"))
        read_past_a_file();
    else if (is("recurse"))
        sink = recurse(0);
    else if (is("huge"))
        one_huge_frame();
    else if (is("event"))
        TICKLINE_MESSAGE_SIZED((const char *)wild, 100);
    else
        write_wildly();
    sink++;
}

static pthread_barrier_t together;

static FRAME void *victim(void *barrier) {
    TICKLINE_THREAD_NAME("victim <b>");
    TICKLINE_ZONE("outer");
    make_zones(3);
    if (barrier)
        pthread_barrier_wait(barrier);
    culprit();
    return NULL;
}

static FRAME void *silent_victim(void *unused) {
    write_wildly();
    sink++;
    return unused;
}

static char own_stack[1 << 15];

static void give_up_on(int signal) {
    char here;
    stack_t now;
    REQUIRE(sigaltstack(NULL, &now) == 0 && now.ss_sp == own_stack && &here > own_stack &&
            &here < own_stack + sizeof own_stack);
    say("handler");
    sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    if (strcmp(argument(1), "handler-returns") != 0)
        (void)raise(signal);
}

static void install_handler(void) {
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = own_stack, .ss_size = sizeof own_stack}, NULL) == 0);
    int flags = SA_ONSTACK | (strcmp(argument(1), "handler-dies") == 0 ? SA_NODEFER : 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = give_up_on, .sa_flags = flags}, NULL);
}

static struct sigaction before_ours;

/* As a handler from signal() does, which leaves anything in the other arguments' registers. */
static void call_the_one_before(int number) {
    before_ours.sa_sigaction(number, (siginfo_t *)(void *)(wild + 1), (void *)(wild + 1));
}

/* crashes HOW [WHERE] */
static void crashes(void) {
    const char *where = argument(1);
    pthread_t threads[2];
    if (strncmp(where, "handler", strlen("handler")) == 0)
        install_handler();
    if (strcmp(where, "chained") == 0)
        sigaction(SIGABRT, &(struct sigaction){.sa_handler = call_the_one_before}, &before_ours);
    /* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork) */
    if (strcmp(where, "vforked") == 0 && vfork() == 0)
        __builtin_trap();
    /* NOLINTEND(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork) */
    if (strcmp(where, "later") == 0) {
        for (; !tickline_is_recording(); sleep_ms(1))
            make_zones(1);
    } else if (strcmp(where, "child") == 0 && fork() != 0) {
        REQUIRE(wait(NULL) > 0);
        return;
    } else if (strcmp(where, "thread") == 0 || strcmp(where, "silent") == 0) {
        make_zones(1);
        start_thread(threads, *where == 't' ? victim : silent_victim, NULL);
        sleep_ms(30000);
    } else if (strcmp(where, "both") == 0) {
        pthread_barrier_init(&together, NULL, 2);
        start_thread(&threads[0], victim, &together);
        start_thread(&threads[1], victim, &together);
        sleep_ms(30000);
    }
    victim(NULL);
    sink++;
}

static char *page;

static void open_page(int signal) {
    (void)signal;
    mprotect(page, 4096, PROT_WRITE);
}

/* As a virtual machine does. */
static void faults_on_purpose(void) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = open_page}, NULL);
    page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < 2000; i++) {
        make_zones(1);
        mprotect(page, 4096, PROT_NONE);
        errno = EDOM;
        *(volatile char *)page = 1;
        REQUIRE(*(volatile int *)&errno == EDOM);
    }
}

static bool has_handler(void) {
    struct sigaction action;
    return sigaction(SIGSEGV, NULL, &action) == 0 && action.sa_handler != SIG_DFL;
}

/* It goes through one and the same site, while recorders come and go. */
static void follows_recorders(void) {
    REQUIRE(!has_handler());
    say("ready");
    for (int change = 1; change <= 4; change++) {
        for (; has_handler() != change % 2; sleep_ms(1))
            make_zones(1);
        printf("change %d\n", change);
        (void)fflush(stdout);
    }
}

static void *note_signal_stack(void *result) {
    make_zones(1);
    REQUIRE(sigaltstack(NULL, result) == 0);
    return NULL;
}

/* Prints how many different signal stacks its threads were given. */
static void passing_threads(void) {
    enum { THREADS = 300 };
    void *stacks[THREADS];
    int count = 0;
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;
        stack_t given;
        start_thread(&thread, note_signal_stack, &given);
        pthread_join(thread, NULL);
        REQUIRE(!(given.ss_flags & SS_DISABLE));
        int place = 0;
        while (place < count && stacks[place] != given.ss_sp)
            place++;
        stacks[place] = given.ss_sp;
        count += place == count;
    }
    printf("%d\n", count);
}

/* For `run --memory`: the C library allocates to start it. */
static void with_a_thread_of_ours(void) {
    REQUIRE(tickline_start("own.tick") == 0);
    make_zones(1);
    REQUIRE(tickline_stop() == 0);
}

SCENES({"with-a-thread-of-ours", with_a_thread_of_ours}, {"crashes", crashes},
       {"faults-on-purpose", faults_on_purpose}, {"follows-recorders", follows_recorders},
       {"passing-threads", passing_threads})
