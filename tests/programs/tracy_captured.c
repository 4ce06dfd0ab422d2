/* A program for test_tracy_real.c, which builds it against Tracy's real client. It does a known
 * number of everything, and then, as its argument says: "exit", "crash", or "stay" and go on.
 * With "early" it does it all before anything has connected. */
#include <tracy/TracyC.h>

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { FRAMES = 10, ROUNDS = 5000, SIDE = 16 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static TracyCLockCtx lock;

static void take_turn(void) {
    TracyCZoneN(zone, "turn", 1);
    TracyCLockBeforeLock(lock);
    pthread_mutex_lock(&mutex);
    TracyCLockAfterLock(lock);
    TracyCLockAfterUnlock(lock);
    pthread_mutex_unlock(&mutex);
    TracyCZoneEnd(zone);
}

static void use_memory(const char *block) {
    TracyCZoneN(zone, "borrow", 1);
    TracyCAllocN(block, 48, "scratch");
    TracyCZoneEnd(zone);
    TracyCFreeN(block, "scratch");
}

static void *work(void *name) {
    TracyCSetThreadName(name);
    for (int i = 0; i < ROUNDS; i++) {
        take_turn();
        use_memory(name);
    }
    return NULL;
}

static void draw_on_gpu(int frame) {
    static const struct ___tracy_source_location_data place = {"draw", "gpu", "gpu.c", 7, 0};
    int64_t start = 1000 + frame * 2000;
    ___tracy_emit_gpu_zone_begin((struct ___tracy_gpu_zone_begin_data){(uintptr_t)&place, 0, 3});
    ___tracy_emit_gpu_zone_end((struct ___tracy_gpu_zone_end_data){1, 3});
    ___tracy_emit_gpu_time((struct ___tracy_gpu_time_data){start, 0, 3});
    ___tracy_emit_gpu_time((struct ___tracy_gpu_time_data){start + 500, 1, 3});
}

static __attribute__((noinline)) void do_frame(int frame) {
    static unsigned char pixels[SIDE * SIDE * 4];
    TracyCZoneNCS(zone, "frame", 0x112233, 8, 1);
    TracyCZoneText(zone, "a text", 6);
    TracyCZoneValue(zone, 42);
    TracyCZoneCtx made = ___tracy_emit_zone_begin_alloc(
        ___tracy_alloc_srcloc_name(3, "a.lua", 5, "update", 6, "made", 4, 0), 1);
    TracyCPlotI("count", frame);
    TracyCZoneEnd(made);
    draw_on_gpu(frame);
    memset(pixels, 200, sizeof pixels);
    TracyCFrameImage(pixels, SIDE, SIDE, 0, 0);
    TracyCZoneEnd(zone);
    TracyCFrameMark;
}

static __attribute__((noinline)) void crash(void) {
    static volatile int *volatile nowhere;
    TracyCZoneN(zone, "doomed", 1);
    nowhere[4] = 1; /* NOLINT(clang-analyzer-core.NullDereference) */
    TracyCZoneEnd(zone);
}

int main(int count, char **arguments) {
    const char *ending = count > 1 ? arguments[1] : "exit";
    while (strcmp(ending, "early") != 0 && !TracyCIsConnected)
        usleep(1000);
    TracyCAppInfo("build 7", 7);
    TracyCLockAnnounce(lock);
    TracyCLockCustomName(lock, "queue", 5);
    ___tracy_emit_gpu_new_context((struct ___tracy_gpu_new_context_data){0, 2, 3, 0, 2});
    TracyCMessageL("a literal");
    TracyCMessageC("in colour", 9, 0xff8000);

    static char names[][8] = {"first", "second"};
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, work, names[i]);
    TracyCFrameMark;
    for (int frame = 0; frame < FRAMES; frame++)
        do_frame(frame);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    TracyCLockTerminate(lock);
    puts("done");
    (void)fflush(stdout);

    if (strcmp(ending, "crash") == 0)
        crash();
    while (strcmp(ending, "stay") == 0) {
        TracyCZoneN(zone, "idle", 1);
        usleep(1000);
        TracyCZoneEnd(zone);
    }
    return 0;
}
