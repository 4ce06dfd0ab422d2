/* Long queries taking turns, with jobs that last until the test lets them go. */
#include "serve/jobs.h"

#include "support.h"

#include <sys/resource.h>
#include <sys/socket.h>

#define AWAIT(condition)                                                                           \
    for (int waited_ms = 0; !(condition); sleep_ms(1))                                             \
    assert_true(++waited_ms < 60000)

typedef struct {
    tl_job job;
    pthread_t thread;
    int line[2]; /* the server's end, and the client's */
    int priority;
    _Atomic bool has_started, may_end;
    bool succeeded;
} client;

static tl_jobs jobs;
static client clients[5];

static void work(void *context) {
    client *self = context;
    self->priority = getpriority(PRIO_PROCESS, 0);
    self->job.watch.progress = 250;
    self->has_started = true;
    while (!self->may_end && !self->job.watch.cancelled)
        sleep_ms(1);
}

static void *ask(void *context) {
    client *self = context;
    self->succeeded = tl_jobs_run(&jobs, &self->job, self->line[0]);
    return NULL;
}

static void start_client(size_t number) {
    client *self = &clients[number];
    *self = (client){{work, self, .is_numbered = true, .number = number}, .succeeded = false};
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, self->line), 0);
    assert_int_equal(pthread_create(&self->thread, NULL, ask, self), 0);
}

/* -1 if there is no such job. */
static int progress_of(size_t number) {
    uint32_t progress;
    return tl_jobs_progress(&jobs, number, &progress) ? (int)progress : -1;
}

static void queue_up(size_t count) {
    jobs = (tl_jobs)TL_JOBS_INITIALIZER;
    for (size_t i = 0; i < count; i++) {
        start_client(i);
        AWAIT(i < TL_JOBS_AT_ONCE ? clients[i].has_started : progress_of(i) == 0);
    }
}

static bool outcome_of(size_t number) {
    client *self = &clients[number];
    AWAIT(progress_of(number) < 0);
    assert_int_equal(pthread_join(self->thread, NULL), 0);
    close(self->line[0]);
    close(self->line[1]);
    return self->succeeded;
}

static void two_run_at_once_and_the_rest_in_order(void **state) {
    (void)state;
    queue_up(5);
    for (size_t done = 0; done < 5; done++) {
        AWAIT(clients[tl_min(done + 1, 4)].has_started);
        assert_int_equal(progress_of(done), 250);
        for (size_t later = done + 2; later < 5; later++)
            assert_false(clients[later].has_started);
        clients[done].may_end = true;
        assert_true(outcome_of(done));
    }
    int ours = getpriority(PRIO_PROCESS, 0);
    assert_true(clients[0].priority > ours || ours == 19);
}

static void a_client_that_leaves_cancels_its_job_alone(void **state) {
    (void)state;
    queue_up(4);
    shutdown(clients[2].line[1], SHUT_RDWR);
    assert_false(outcome_of(2));
    assert_false(clients[2].has_started);

    shutdown(clients[0].line[1], SHUT_RDWR);
    assert_false(outcome_of(0));
    AWAIT(clients[3].has_started);

    /* A client may send its next request early. */
    assert_int_equal(write(clients[1].line[1], "GET", 3), 3);
    clients[3].may_end = true;
    assert_true(outcome_of(3));
    clients[1].may_end = true;
    assert_true(outcome_of(1));
}

static void closing_cancels_all_present_and_future(void **state) {
    (void)state;
    queue_up(3);
    tl_jobs_close(&jobs);
    start_client(3);
    for (size_t i = 0; i < 4; i++)
        assert_false(outcome_of(i));
    assert_false(clients[2].has_started || clients[3].has_started);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(two_run_at_once_and_the_rest_in_order),
                                       TEST(a_client_that_leaves_cancels_its_job_alone),
                                       TEST(closing_cancels_all_present_and_future)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
