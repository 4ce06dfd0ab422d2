/* Spends known shares of its CPU time in known functions, lines and zones, to be sampled. */
#include <tickline/tickline.h>

#include <time.h>

static volatile unsigned long sink;

static long cpu_ms(void) {
    struct timespec now;
    (void)clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static inline __attribute__((always_inline)) void churn(long ms) {
    for (long end = cpu_ms() + ms; cpu_ms() < end;)
        for (unsigned long i = 0; i < 100000; i++)
            sink = sink * 3 + i;
}

static __attribute__((noinline)) void heavy(void) {
    churn(150); /* the hottest line of heavy */
}

static __attribute__((noinline)) void light(void) {
    churn(50);
}

int main(void) {
    heavy();
    TICKLINE_BEGIN(zone, "brief");
    light();
    TICKLINE_END(zone);
    return 0;
}
