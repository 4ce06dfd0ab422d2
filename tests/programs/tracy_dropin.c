/* Uses each of Tracy's C macros. tracy_dropin.cpp records the same through the C++ ones. It prints
 * how many arguments were evaluated, and what it was told of the profiler. */
#include <tracy/TracyC.h>

#include <pthread.h>
#include <stdio.h>

static int evaluated;
#define COUNTED(value) (evaluated++, (value))

static char heap[16];
static const unsigned char pixels[4 * 4 * 4] = {0};

struct job {
    TracyCZoneCtx zone;
};

static __attribute__((noinline)) void begin_job(struct job *job) {
    TracyCZoneN(zone, "job", 1);
#ifdef TRACY_ENABLE
    job->zone = zone;
#endif
}

static __attribute__((noinline)) void zones(void) {
    TracyCZone(outer, 1);
    TracyCZoneN(named, "named", COUNTED(1));
    TracyCZoneText(named, COUNTED("one more"), 3);
    TracyCZoneTextF(named, "two %d", 2);
    TracyCZoneValue(named, 42);
    TracyCZoneColor(named, 0x123456);
    {
        TracyCZoneN(named, "inactive", 0);
        TracyCZoneText(named, "stray", 5);
        TracyCZoneEnd(named);
    }
    TracyCZoneEnd(named);
    TracyCZoneC(colored, 0xff0000, 1);
    TracyCZoneEnd(colored);
    TracyCZoneNC(both, "both", 0x00ff00, 1);
    TracyCZoneEnd(both);
    TracyCZoneN(null, NULL, 1);
    TracyCZoneEnd(null);
    TracyCZoneN(renamed, "old", 1);
    TracyCZoneName(renamed, "newer", 3);
    TracyCZoneEnd(renamed);
    TracyCZoneN(formatted, "old", 1);
    TracyCZoneNameF(formatted, "new %d", 2);
    TracyCZoneEnd(formatted);
    TracyCZoneEnd(outer) /* some macros bring their own semicolon */
}

static __attribute__((noinline)) void stacks(void) {
    TracyCZoneS(a, 4, 1);
    TracyCZoneNS(b, "deep", 4, 1);
    TracyCZoneCS(c, 1, 4, 1);
    TracyCZoneNCS(d, "deep", 1, COUNTED(4), 1);
    TracyCMessageS("deeper", 4, 4);
    TracyCMessageLS("deep", 4);
    TracyCMessageCS("deeper", 4, 1, 4);
    TracyCMessageLCS("deep", 1, 4);
    TracyCAllocS(heap + 8, 1, 4);
    TracyCFreeS(heap + 8, 4);
    TracyCSecureAllocS(heap + 8, 1, 4);
    TracyCSecureFreeS(heap + 8, 4);
    TracyCAllocNS(heap, 1, 4, "deep");
    TracyCFreeNS(heap, 4, "deep");
    TracyCSecureAllocNS(heap, 1, 4, "deep");
    TracyCSecureFreeNS(heap, 4, "deep");
    TracyCMemoryDiscardS("deep", 4);
    TracyCSecureMemoryDiscardS("deep", 4);
    TracyCZoneEnd(d);
    TracyCZoneEnd(c);
    TracyCZoneEnd(b);
    TracyCZoneEnd(a);
}

/* Inlined, it gives one macro two literals. */
static inline __attribute__((always_inline)) void plot(const char *name, int64_t value) {
    TracyCPlotI(name, value);
}

static void series(void) {
    char name[16];
    TracyCPlotConfig("real", TracyPlotFormatMemory, 1, 0, 0x0000ff);
    TracyCPlot("real", 0.5);
    TracyCPlotF("real", 1.5F);
    plot("exact", INT64_MAX);
    plot("other", -1);
    for (int i = 0; i < 3; i++) {
        TracyCFrameMark;
        TracyCFrameMarkNamed("named");
        TracyCFrameMarkStart("gaps");
        TracyCFrameMarkEnd("gaps");
        (void)snprintf(name, sizeof name, "made %d", i % 2);
        TracyCPlotI(COUNTED(name), i);
        TracyCFrameMarkNamed(name);
        TracyCAllocN(heap + i, 1, name);
    }
    TracyCFrameImage(pixels, 4, 4, 1, 0);
}

static void messages(void) {
    TracyCMessage("sized text", 5);
    TracyCMessageL("literal");
    TracyCMessageC("red text", 3, 0xff0000);
    TracyCAppInfo("build 7 of", 7);
    TracyCMessageLC("green", 0x00ff00) /* as 0.13 allows */
}

static void memory(int condition) {
    if (condition)
        TracyCAlloc(heap, COUNTED(2));
    else
        TracyCFree(heap + 15);
    TracyCFree(heap);
    TracyCSecureAlloc(heap, 3);
    TracyCSecureFree(heap);
    TracyCAllocN(heap, 4, "pool");
    TracyCFreeN(heap, "pool");
    TracyCSecureAllocN(heap, 5, "pool");
    TracyCSecureFreeN(heap, "pool");
    TracyCAllocN(heap, 6, "pool");
    TracyCMemoryDiscard("pool");
    TracyCAllocN(heap, 7, "pool");
    TracyCSecureMemoryDiscard("pool");
}

static void locks(void) {
    TracyCLockCtx plain;
    TracyCLockAnnounce(plain);
    TracyCLockCustomName(plain, "plain lock", 5);
    TracyCLockBeforeLock(plain);
    TracyCLockAfterLock(plain);
    TracyCLockMark(plain);
    TracyCLockAfterUnlock(plain);
    TracyCLockAfterTryLock(plain, 0);
    TracyCLockTerminate(plain);

    TracyCSharedLockCtx shared;
    TracyCSharedLockAnnounce(shared);
    TracyCSharedLockCustomName(shared, "shared", 6);
    TracyCSharedLockBeforeLock(shared);
    TracyCSharedLockAfterLock(shared);
    TracyCSharedLockMark(shared);
    TracyCSharedLockAfterUnlock(shared);
    TracyCSharedLockAfterTryLock(shared, 0);
    TracyCSharedLockBeforeSharedLock(shared);
    TracyCSharedLockAfterSharedLock(shared);
    TracyCSharedLockAfterSharedUnlock(shared);
    TracyCSharedLockAfterTrySharedLock(shared, 1);
    TracyCSharedLockAfterSharedUnlock(shared);
    TracyCSharedLockTerminate(shared);
}

static const char fiber[] = "fiber";

static void *finish_job(void *job) {
    TracyCSetThreadName("a name too long for the system");
    TracyCFiberEnter(fiber);
    TracyCZoneEnd(((struct job *)job)->zone);
    TracyCFiberLeave;
    return NULL;
}

int main(int count, char **words) {
    (void)words;
    zones();
    stacks();
    series();
    messages();
    memory(count);
    locks();

    struct job job;
    pthread_t thread;
    TracyCFiberEnter(fiber);
    begin_job(&job);
    TracyCFiberLeave;
    if (pthread_create(&thread, NULL, finish_job, &job) || pthread_join(thread, NULL))
        return 1;

    printf("evaluated %d, connected %d, started %d\n", evaluated, TracyCIsConnected,
           TracyCIsStarted);
    TracyCEndSamplingProfiling();
    return TracyCBeginSamplingProfiling();
}
