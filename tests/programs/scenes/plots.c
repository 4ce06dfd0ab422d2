/* Scenes about plots, messages, instants and parameters. */
#include "subject.h"

#include <math.h>

static void series(void) {
    char name[] = "depth", same[] = "depth";
    TICKLINE_PLOT("depth", 1);
    TICKLINE_PLOT_DYNAMIC(name, 2.5);
    TICKLINE_PLOT_DYNAMIC(same, 7U);
    tickline_plot_int(tickline_string_register(same), -3);

    TICKLINE_PLOT("signed", INT64_MIN + 1);
    TICKLINE_PLOT("signed", INT64_MAX);
    TICKLINE_PLOT("unsigned", UINT64_MAX);
    TICKLINE_PLOT("unsigned", UINT64_MAX - 1);

    TICKLINE_PLOT_CONFIGURE("odd", TICKLINE_PLOT_PERCENT, TICKLINE_PLOT_LINE, 0);
    const double values[] = {NAN, 4, INFINITY, 1, -INFINITY};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++)
        TICKLINE_PLOT("odd", values[i]);
    TICKLINE_PLOT_CONFIGURE_DYNAMIC(name, TICKLINE_PLOT_BYTES, TICKLINE_PLOT_STEPS, 0x102030);
}

static void *answer(void *round) {
    TICKLINE_THREAD_NAME("echo");
    TICKLINE_ZONE("answer");
    TICKLINE_LOGF(TICKLINE_SEVERITY_WARNING, 0xffaa00, "pong %d", *(int *)round);
    return NULL;
}

static void conversation(void) {
    TICKLINE_THREAD_NAME("caller");
    for (int round = 0; round < 2; round++) {
        TICKLINE_MESSAGEF("ping %d", round);
        pthread_t thread;
        start_thread(&thread, answer, &round);
        pthread_join(thread, NULL);
    }
    TICKLINE_INSTANT("done");
    TICKLINE_PROCESS_INSTANT_DYNAMIC("all done");
    TICKLINE_LOG(TICKLINE_SEVERITY_FATAL, 0, "=\033[2J\xff,\"\n");
}

static void tuning(void) {
    tickline_parameter *speed = TICKLINE_PARAMETER_INT("speed", 5, NULL, NULL);
    tickline_parameter *fog = TICKLINE_PARAMETER_BOOL("fog", 1, NULL, NULL);
    tickline_parameter_set(speed, INT64_MIN);
    tickline_parameter_set(fog, 0);
}

static void await_tuning(void) {
    const tickline_parameter *speed = TICKLINE_PARAMETER_INT("speed", 5, NULL, NULL);
    while (tickline_parameter_get(speed, 0) == 5)
        sleep_ms(1);
}

static void *serve(void *request) {
    TICKLINE_THREAD_NAME("server");
    TICKLINE_THREAD_GROUP("pool");
    TICKLINE_FIBER_ENTER("handler", 1);
    {
        TICKLINE_ZONE("serve");
        TICKLINE_FLOW_END(request);
        TICKLINE_ASYNC_END(request);
        TICKLINE_FREE(request);
    }
    TICKLINE_FIBER_LEAVE();
    return NULL;
}

/* Something of each kind that the export must pair, twice over with one id. */
static void requests(void) {
    static int request, lock;
    TICKLINE_APP_INFO("build 7");
    TICKLINE_LOCK_CREATE(&lock, "queue");
    uint64_t start_ns = tickline_now_ns();
    for (int round = 0; round < 2; round++) {
        TICKLINE_ZONE("ask");
        TICKLINE_LOCK_WAIT(&lock);
        TICKLINE_LOCK_OBTAINED(&lock);
        TICKLINE_ALLOC(&request, 48);
        TICKLINE_ASYNC_BEGIN("request", &request);
        TICKLINE_FLOW_BEGIN("job", &request);
        TICKLINE_LOCK_RELEASED(&lock);
        pthread_t thread;
        start_thread(&thread, serve, &request);
        pthread_join(thread, NULL);
    }
    TICKLINE_TRACK_ZONE("device", "second", start_ns + 500, start_ns + 2000);
    TICKLINE_TRACK_ZONE("device", "first", start_ns, start_ns + 1000);
    TICKLINE_TRACK_ZONE("device", "since boot", 1, start_ns);
}

/* Rests, then takes 64 MiB and spins. Prints the CPU time that it used, in milliseconds. */
static void works(void) {
    TICKLINE_MESSAGE("rests");
    sleep_ms(500);
    static volatile char *volatile memory; /* held to the end, which is no leak */
    memory = malloc(64 << 20);
    REQUIRE(memory);
    for (size_t at = 0; at < 64 << 20; at += 4096)
        memory[at] = 1;
    TICKLINE_MESSAGE("works");
    while (clock() < CLOCKS_PER_SEC / 2)
        ;
    printf("%ld\n", (long)(clock() / (CLOCKS_PER_SEC / 1000)));
    sleep_ms(500);
    exit(memory[0] - 1);
}

SCENES({"works", works}, {"series", series}, {"conversation", conversation}, {"tuning", tuning},
       {"await-tuning", await_tuning}, {"requests", requests})
