/* A pre-fork server, with its own load, for trying Tickline on several processes.
 *
 *   load thread --requests--> acceptor thread --jobs--> worker processes --answers--> load thread
 *
 * usage: prefork [--seconds N] [--workers N] [--rate REQUESTS_A_SECOND]
 *
 *   tickline run --view -- ./prefork          from its start
 *   ./prefork & tickline attach $! --view     or later
 *
 * It runs until Ctrl-C, SIGTERM or the end of its time. */
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */

#include <tickline/posix.h>

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

TICKLINE_CHANNEL(database, "database", 0);

typedef struct {
    uint64_t id;
    bool misses_cache;
} request;

/* Socket pairs that keep messages whole. Many processes may share either end. */
enum { READ, WRITE };
static int requests[2], jobs[2], answers[2];

static double seconds, worker_count = 4, rate = 200;
static tickline_parameter *work_us;
static atomic_bool told_to_stop;

static pthread_mutex_t books = PTHREAD_MUTEX_INITIALIZER;
static long accepted, answered;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void rest(double duration) {
    time_t whole = (time_t)duration;
    nanosleep(&(struct timespec){whole, (long)((duration - (double)whole) * 1e9)}, NULL);
}

static void compute(double microseconds) {
    for (double until = now() + microseconds / 1e6; now() < until;)
        ;
}

static bool put(const int pair[2], const request *message) {
    return send(pair[WRITE], message, sizeof *message, MSG_NOSIGNAL) > 0;
}

/* False once every writer has gone. */
static bool get(const int pair[2], request *message, int flags) {
    return recv(pair[READ], message, sizeof *message, flags) > 0;
}

/* ---- The workers ---- */

static void query(const request *job) {
    TICKLINE_ZONE_IN(database, "query");
    rest(job->misses_cache ? 0.025 : 0.001);
}

static void handle(const request *job) {
    TICKLINE_ZONE("handle");
    TICKLINE_FLOW_END(job->id);
    TICKLINE_ZONE_INT("request", (int64_t)job->id);
    double work = (double)tickline_parameter_get(work_us, 100);
    TICKLINE_BEGIN(step, "parse");
    compute(work / 4);
    TICKLINE_END(step);
    if (job->misses_cache)
        TICKLINE_MESSAGEF("request %llu missed the cache", (unsigned long long)job->id);
    query(job);
    TICKLINE_BEGIN(last, "render");
    compute(work);
    TICKLINE_END(last);
}

static void be_worker(int number) {
    char name[32];
    (void)snprintf(name, sizeof name, "worker %d", number);
    TICKLINE_THREAD_NAME(name);
    close(jobs[WRITE]);
    close(answers[READ]);
    for (request job; get(jobs, &job, 0);) {
        handle(&job);
        (void)put(answers, &job);
    }
}

/* ---- The accepting process ---- */

static void keep_books(long *count) {
    TICKLINE_MUTEX_LOCK(&books);
    ++*count;
    TICKLINE_PLOT("in flight", (double)(accepted - answered));
    TICKLINE_MUTEX_UNLOCK(&books);
}

static void *make_load(void *unused) {
    enum { MOST_IN_FLIGHT = 64 }; /* which fit in any one socket, so that nobody waits for ever */
    TICKLINE_THREAD_NAME("load");
    double end = now() + seconds;
    uint64_t sent = 0, received = 0;
    request message = {0};
    while (!told_to_stop && (seconds == 0 || now() < end)) {
        for (; get(answers, &message, MSG_DONTWAIT); received++)
            keep_books(&answered);
        message.id = sent + 1;
        message.misses_cache = message.id % 97 == 0;
        if (sent - received < MOST_IN_FLIGHT && put(requests, &message))
            sent++;
        rest(1 / rate);
    }
    close(requests[WRITE]); /* which ends the acceptor, and that the workers */
    while (get(answers, &message, 0))
        keep_books(&answered);
    return unused;
}

static void accept_requests(void) {
    for (request next; get(requests, &next, 0);) {
        TICKLINE_ZONE("accept");
        keep_books(&accepted);
        TICKLINE_FLOW_BEGIN("request", next.id); /* the same id ends it, in another process */
        (void)put(jobs, &next);
    }
    close(jobs[WRITE]);
}

static void stop(int signal) {
    (void)signal;
    told_to_stop = true;
}

static bool read_options(int count, char **words) {
    for (int i = 1; i < count; i += 2) {
        double *option = strcmp(words[i], "--seconds") == 0   ? &seconds
                         : strcmp(words[i], "--workers") == 0 ? &worker_count
                         : strcmp(words[i], "--rate") == 0    ? &rate
                                                              : NULL;
        char *end;
        if (!option || i + 1 == count || !((*option = strtod(words[i + 1], &end)) > 0) || *end)
            return false;
    }
    return worker_count >= 1 && worker_count <= 1000 && rate >= 1;
}

static void require(bool condition, const char *what) {
    if (!condition) {
        perror(what);
        exit(1);
    }
}

int main(int count, char **words) {
    if (!read_options(count, words)) {
        (void)fputs("usage: prefork [--seconds N] [--workers N] [--rate REQUESTS_A_SECOND]\n",
                    stderr);
        return 2;
    }
    /* The workers inherit the handler and all that is declared here. They end when the jobs do. */
    struct sigaction action = {.sa_handler = stop, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    work_us = TICKLINE_PARAMETER_INT("work_us", 100, NULL, NULL);
    require(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, jobs) == 0 &&
                socketpair(AF_UNIX, SOCK_SEQPACKET, 0, answers) == 0,
            "socketpair");
    for (int number = 1; number <= (int)worker_count; number++) {
        pid_t worker = fork();
        require(worker >= 0, "fork");
        if (worker == 0) {
            be_worker(number);
            return 0;
        }
    }
    close(jobs[READ]);
    close(answers[WRITE]);

    TICKLINE_THREAD_NAME("acceptor");
    TICKLINE_LOCK_CREATE(&books, "books");
    TICKLINE_PLOT_CONFIGURE("in flight", TICKLINE_PLOT_NUMBER, TICKLINE_PLOT_STEPS, 0x3080c0);
    require(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, requests) == 0, "socketpair");
    pthread_t load;
    require((errno = pthread_create(&load, NULL, make_load, NULL)) == 0, "pthread_create");
    printf("process %d is serving with %d workers\n", (int)getpid(), (int)worker_count);
    (void)fflush(stdout);
    accept_requests();
    pthread_join(load, NULL);
    while (wait(NULL) > 0)
        ;
    printf("answered %ld requests\n", answered);
    return 0;
}
