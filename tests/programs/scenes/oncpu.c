/* Scenes about time on a CPU. */
#include "subject.h"

#include <time.h>

static int64_t cpu_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* It prints the zone's time on a CPU, by the kernel's own account. */
static void half_asleep(void) {
    sleep_ms(1);
    int64_t began_ns = cpu_ns();
    {
        TICKLINE_ZONE("half");
        while (cpu_ns() - began_ns < 100000000) {
        }
        sleep_ms(100);
    }
    printf("%lld\n", (long long)(cpu_ns() - began_ns));
}

SCENES({"half_asleep", half_asleep})
