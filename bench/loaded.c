/* The program of the soak: one thread records flat out, one is quiet, and others come and go. Each
 * byte of input asks for a snapshot, and is answered with a byte. With an argument, it instead
 * prints the median microseconds from a fork to the child's end. */
#include "events.h"

#include <tickline/tickline.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static atomic_bool is_under_way;

static void *be_busy(void *unused) {
    TICKLINE_THREAD_NAME("busy");
    for (unsigned step = 0;; step++) {
        TICKLINE_ZONE("step");
        TICKLINE_PLOT("step", step);
        for (int i = 0; i < 100; i++) {
            TICKLINE_ZONE("unit");
            for (volatile int work = 0; work < 10; work++)
                ;
        }
    }
    return unused;
}

static void *be_brief(void *unused) {
    static _Thread_local char lock;
    TICKLINE_THREAD_NAME("brief");
    TICKLINE_LOCK_CREATE(&lock, "brief");
    TICKLINE_ZONEF("job %u", tickline_thread_id());
    TICKLINE_LOCK_DESTROY(&lock);
    return unused;
}

static void *be_quiet(void *unused) {
    TICKLINE_THREAD_NAME("quiet");
    for (pthread_t brief; pthread_create(&brief, NULL, be_brief, NULL) == 0;) {
        pthread_join(brief, NULL);
        is_under_way = true;
        TICKLINE_FRAME();
        nanosleep(&(struct timespec){0, 5000000}, NULL);
    }
    return unused;
}

static int time_forks(void) {
    double times_us[501];
    for (size_t i = 0; i < sizeof times_us / sizeof *times_us; i++) {
        struct timespec start, end;
        clock_gettime(CLOCK_MONOTONIC, &start);
        pid_t child = fork();
        if (child == 0)
            _exit(0);
        if (waitpid(child, NULL, 0) != child)
            return 1;
        clock_gettime(CLOCK_MONOTONIC, &end);
        times_us[i] =
            (double)(end.tv_sec - start.tv_sec) * 1e6 + (double)(end.tv_nsec - start.tv_nsec) / 1e3;
    }
    printf("%.1f\n", median(times_us, sizeof times_us / sizeof *times_us));
    return 0;
}

int main(int count, char **arguments) {
    (void)arguments;
    if (count > 1)
        return time_forks();
    pthread_t thread;
    if (pthread_create(&thread, NULL, be_busy, NULL) != 0 ||
        pthread_create(&thread, NULL, be_quiet, NULL) != 0)
        return 1;
    while (!is_under_way) /* or the first file may rightly have no zone */
        nanosleep(&(struct timespec){0, 1000000}, NULL);
    for (char byte = 0; write(STDOUT_FILENO, &byte, 1) == 1 && read(STDIN_FILENO, &byte, 1) == 1;)
        if (TICKLINE_SNAPSHOT("bench.tick") != 0)
            return 1;
    return 0;
}
