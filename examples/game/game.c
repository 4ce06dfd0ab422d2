/* A small game with no window: a flock chases a target through a walled field. Two workers steer
 * it, and the main thread draws it into memory. The other files have the rest.
 *
 * Every so often the target jumps and the whole route map is planned again within one frame.
 * Those are the slow frames to find, and one is much the worst: see `tickline view`, or `tickline
 * frames`.
 *
 * usage: game [FRAMES [FILE]]
 *
 * With a file, the game records its second half there by itself. */
#include "game.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { CELL = 16, CELLS = SIDE / CELL, BIRDS = 3000, WORKERS = 2, BATCH = 100 };
enum { FRAME_NS = 8333333, FRAMES_BETWEEN_JUMPS = 70, FRAMES_BETWEEN_SOUNDS = 15 };

typedef struct {
    float x, y, dx, dy;
} bird;

static bird flock[BIRDS], moved[BIRDS];
static int first_in_cell[CELLS * CELLS], next_in_cell[BIRDS];
static bool wall[SIDE * SIDE];
static int distance[SIDE * SIDE]; /* steps to the target; -1 where there is no way */
static uint8_t screen[SIDE * SIDE];
static pthread_barrier_t start_line, finish_line;
static atomic_int next_batch;
static atomic_bool running = true;

static int random_below(int limit) {
    static uint32_t state = 2463534242U;
    state = state * 1664525U + 1013904223U;
    return (int)(state >> 8) % limit;
}

static void sleep_until(struct timespec *deadline, long step_ns) {
    deadline->tv_nsec += step_ns;
    deadline->tv_sec += deadline->tv_nsec / 1000000000;
    deadline->tv_nsec %= 1000000000;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, deadline, NULL);
}

static int cell_of(const bird *one) {
    return (int)one->y / CELL * CELLS + (int)one->x / CELL;
}

/* Returns how many squares lead to the target. */
static int flood_from(int target) {
    static int queue[SIDE * SIDE];
    int head = 0, tail = 0;
    memset(distance, 0xff, sizeof distance);
    distance[target] = 0;
    queue[tail++] = target;
    while (head < tail) {
        int at = queue[head++];
        const int steps[] = {-1, 1, -SIDE, SIDE, -SIDE - 1, -SIDE + 1, SIDE - 1, SIDE + 1};
        for (int i = 0; i < 8; i++) {
            int next = at + steps[i]; /* the field has a wall all round */
            if (!wall[next] && distance[next] < 0) {
                distance[next] = distance[at] + 1;
                queue[tail++] = next;
            }
        }
    }
    return tail;
}

/* The fault: each candidate for the target costs a whole map, and only the last is kept. */
static void plan_routes(int candidates) {
    TICKLINE_ZONE_COLORED("plan routes", 0xd04040);
    int squares = 0;
    for (int tried = 0; tried < candidates;) {
        int target = random_below(SIDE * SIDE);
        if (!wall[target]) {
            squares += flood_from(target);
            tried++;
        }
    }
    TICKLINE_ZONE_INT("candidates", candidates);
    TICKLINE_ZONE_INT("squares", squares);
}

static void move_target(void) {
    static unsigned jumps;
    TICKLINE_MESSAGE("the target jumped");
    plan_routes(jumps++ % 4 == 2 ? 4 : 1);
}

static void load_level(int level) {
    TICKLINE_ZONEF("load level %d", level);
    for (int i = 0; i < SIDE; i++)
        wall[i] = wall[SIDE * SIDE - 1 - i] = wall[(size_t)i * SIDE] = wall[i * SIDE + SIDE - 1] =
            true;
    for (int i = 0; i < SIDE * SIDE / 8; i++)
        wall[random_below(SIDE * SIDE)] = true;
    for (int i = 0; i < BIRDS; i++)
        flock[i] =
            (bird){(float)(2 + random_below(SIDE - 4)), (float)(2 + random_below(SIDE - 4)), 0, 0};
    move_target();
    TICKLINE_PROCESS_INSTANT("level loaded");
    TICKLINE_LOGF(TICKLINE_SEVERITY_DEBUG, 0, "level %d has %d birds", level, BIRDS);
}

static void sort_into_cells(void) {
    TICKLINE_FUNCTION();
    memset(first_in_cell, 0xff, sizeof first_in_cell);
    for (int i = 0; i < BIRDS; i++) {
        next_in_cell[i] = first_in_cell[cell_of(&flock[i])];
        first_in_cell[cell_of(&flock[i])] = i;
    }
}

static bird steer(bird one) {
    TICKLINE_FUNCTION_IN(birds);
    int neighbours = 0, at = (int)one.y * SIDE + (int)one.x;
    for (int i = first_in_cell[cell_of(&one)]; i >= 0 && neighbours < 16;
         i = next_in_cell[i], neighbours++) {
        float x = one.x - flock[i].x, y = one.y - flock[i].y, push = 0.3F / (x * x + y * y + 1);
        one.dx += x * push + (flock[i].dx - one.dx) * 0.02F;
        one.dy += y * push + (flock[i].dy - one.dy) * 0.02F;
    }
    if (distance[at - 1] >= 0 && distance[at + 1] >= 0)
        one.dx += (float)(distance[at - 1] - distance[at + 1]) * 0.1F;
    if (distance[at - SIDE] >= 0 && distance[at + SIDE] >= 0)
        one.dy += (float)(distance[at - SIDE] - distance[at + SIDE]) * 0.1F;
    float brake = 2 / fmaxf(2, hypotf(one.dx, one.dy));
    one.dx *= brake;
    one.dy *= brake;
    one.x = fminf(fmaxf(one.x + one.dx, 2), SIDE - 3);
    one.y = fminf(fmaxf(one.y + one.dy, 2), SIDE - 3);
    return one;
}

static void *work(void *name) {
    TICKLINE_THREAD_NAME(name);
    TICKLINE_THREAD_GROUP("workers");
    for (pthread_barrier_wait(&start_line); running; pthread_barrier_wait(&start_line)) {
        for (int first; (first = atomic_fetch_add(&next_batch, BATCH)) < BIRDS;) {
            TICKLINE_ZONE("batch");
            TICKLINE_ZONE_INT("first", first);
            for (int i = first; i < first + BATCH; i++)
                moved[i] = steer(flock[i]);
        }
        pthread_barrier_wait(&finish_line);
    }
    return NULL;
}

static void update(int frame) {
    TICKLINE_FUNCTION();
    if (frame % FRAMES_BETWEEN_JUMPS == FRAMES_BETWEEN_JUMPS - 1)
        move_target();
    if (frame % FRAMES_BETWEEN_SOUNDS == 0)
        sounds_request(frame / FRAMES_BETWEEN_SOUNDS);
    script_resume(frame);
    sort_into_cells();
    TICKLINE_BEGIN(zone, "wait for workers");
    next_batch = 0;
    pthread_barrier_wait(&start_line);
    pthread_barrier_wait(&finish_line);
    TICKLINE_END(zone);
    memcpy(flock, moved, sizeof flock);
}

/* Returns how many pixels are lit. */
static int render(void) {
    TICKLINE_FUNCTION();
    TICKLINE_BEGIN_IN(gfx, pass, "fade");
    for (int i = 0; i < SIDE * SIDE; i++)
        screen[i] = (uint8_t)(screen[i] * 3 / 4);
    TICKLINE_NEXT_IN(gfx, pass, "draw birds");
    for (int i = 0; i < BIRDS; i++)
        screen[(int)flock[i].y * SIDE + (int)flock[i].x] = 255;
    TICKLINE_NEXT_IN(gfx, pass, "measure light");
    int lit = 0;
    for (int i = 0; i < SIDE * SIDE; i++)
        lit += screen[i] > 0;
    TICKLINE_END(pass);
    return lit;
}

int main(int count, char **arguments) {
    long frames = count > 1 ? strtol(arguments[1], NULL, 10) : 240;
    TICKLINE_THREAD_NAME("main");
    TICKLINE_APP_INFO("the example game, level 1");
    TICKLINE_PLOT_CONFIGURE("lit pixels", TICKLINE_PLOT_NUMBER, TICKLINE_PLOT_STEPS, 0x40c040);
    tickline_parameter *frame_ns = TICKLINE_PARAMETER_INT("frame_ns", FRAME_NS, NULL, NULL);
    load_level(1);
    pthread_barrier_init(&start_line, NULL, WORKERS + 1);
    pthread_barrier_init(&finish_line, NULL, WORKERS + 1);
    static char names[WORKERS][16] = {"worker 1", "worker 2"};
    pthread_t threads[WORKERS];
    bool started = sounds_start();
    for (int i = 0; i < WORKERS && started; i++)
        started = pthread_create(&threads[i], NULL, work, names[i]) == 0;
    if (!started) {
        (void)fputs("game: cannot start a thread\n", stderr);
        return 1;
    }

    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    int lit = 0;
    overlay_start();
    script_start();
    TICKLINE_FRAME();
    for (int frame = 0; frame < frames; frame++) {
        int error = count > 2 && frame == frames / 2 ? tickline_start(arguments[2]) : 0;
        if (error > 0)
            (void)fprintf(stderr, "game: cannot record to %s: %s\n", arguments[2], strerror(error));
        TICKLINE_BEGIN(zone, "frame");
        update(frame);
        lit = render();
        TICKLINE_PLOT("lit pixels", lit);
        overlay_update(frame, screen);
        TICKLINE_END(zone);
        sleep_until(&deadline, (long)(tickline_parameter_get(frame_ns, FRAME_NS) % 1000000000));
        TICKLINE_FRAME();
    }

    running = false;
    pthread_barrier_wait(&start_line);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(threads[i], NULL);
    script_stop();
    sounds_stop();
    overlay_stop();
    printf("game: %ld frames, %d pixels lit\n", frames, lit);

    /* Exit would save the trace too. This is for a game that must know when that is done. */
    tickline_shutdown_request();
    for (int waited_ms = 0; !tickline_shutdown_is_finished() && waited_ms < 5000; waited_ms++)
        nanosleep(&(struct timespec){0, 1000000}, NULL);
    return 0;
}
