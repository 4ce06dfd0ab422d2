/* Uses each of Tracy's C++ macros. With no argument it records what tracy_dropin.c does; with one,
 * what only C++ has. Like many programs, it counts on Tracy for the C++ headers that it uses. */
#define TRACY_MANUAL_LIFETIME
#include "Tracy.hpp"
#include <client/TracyScoped.hpp>
#include <common/TracyVersion.hpp>

#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>

static_assert(tracy::Version::Minor == 14 && tracy::Color::Red == 0xff0000, "Tracy's constants");

static int evaluated;
#define COUNTED(value) (evaluated++, (value))

static char heap[16];
static const unsigned char pixels[4 * 4 * 4] = {0};

/* These never block. */
struct mutex {
    bool is_busy = false;
    void lock() {}
    bool try_lock() const {
        return !is_busy;
    }
    void unlock() {}
    void lock_shared() {}
    bool try_lock_shared() const {
        return !is_busy;
    }
    void unlock_shared() {}
};

/* Its try returns what pthread's does, and Tracy's lock() never calls it. */
struct posix_mutex {
    pthread_mutex_t inner = PTHREAD_MUTEX_INITIALIZER;
    void lock() {
        (void)pthread_mutex_lock(&inner);
    }
    int try_lock() {
        return pthread_mutex_trylock(&inner);
    }
    void unlock() {
        (void)pthread_mutex_unlock(&inner);
    }
};

struct plain_mutex {
    void lock() {}
    void unlock() {}
};

static __attribute__((noinline)) void zones() {
    ZoneScoped /* it brings its own semicolon */
    {
        ZoneNamedN(named, "named", COUNTED(true));
        ZoneTextV(named, COUNTED("one more"), 3);
        ZoneTextVF(named, "two %d", 2);
        ZoneValueV(named, 42);
        ZoneColorV(named, 0x123456);
        ZoneNamedN(inactive, "inactive", false);
        ZoneTextV(inactive, "stray", 5);
        evaluated += ZoneIsActiveV(inactive);
    }
    { ZoneScopedC(tracy::Color::Red); }
    { ZoneScopedNC("both", 0x00ff00); }
    { ZoneScopedN(nullptr); }
    {
        ZoneScopedN("old");
        ZoneName("newer", 3);
    }
    {
        ZoneScopedN("old");
        ZoneNameF("new %d", 2);
    }
}

static __attribute__((noinline)) void stacks() {
    ZoneScopedS(4);
    ZoneNamedNS(b, "deep", 4, true);
    ZoneNamedCS(c, 1, 4, true);
    ZoneTransientNS(d, "deep", COUNTED(4), true);
    TracyMessageS("deeper", 4, 4);
    TracyMessageLS("deep", 4);
    TracyMessageCS("deeper", 4, 1, 4);
    TracyMessageLCS("deep", 1, 4);
    TracyAllocS(heap + 8, 1, 4);
    TracyFreeS(heap + 8, 4);
    TracySecureAllocS(heap + 8, 1, 4);
    TracySecureFreeS(heap + 8, 4);
    TracyAllocNS(heap, 1, 4, "deep");
    TracyFreeNS(heap, 4, "deep");
    TracySecureAllocNS(heap, 1, 4, "deep");
    TracySecureFreeNS(heap, 4, "deep");
    TracyMemoryDiscardS("deep", 4);
    TracySecureMemoryDiscardS("deep", 4);
}

/* Inlined, it gives one macro two literals. */
static inline __attribute__((always_inline)) void plot(const char *name, int64_t value) {
    TracyPlot(name, value);
}

static void series() {
    char name[16];
    TracyPlotConfig("real", tracy::PlotFormatType::Memory, true, false, tracy::Color::Blue);
    TracyPlot("real", 0.5);
    TracyPlot("real", 1.5F);
    plot("exact", INT64_MAX);
    plot("other", -1);
    for (int i = 0; i < 3; i++) {
        FrameMark;
        FrameMarkNamed("named");
        FrameMarkStart("gaps");
        FrameMarkEnd("gaps");
        (void)snprintf(name, sizeof name, "made %d", i % 2);
        TracyPlot(COUNTED(name), i);
        FrameMarkNamed(name);
        TracyAllocN(heap + i, 1, name);
    }
    FrameImage(pixels, 4, 4, 1, false);
}

static void messages() {
    TracyMessage("sized text", 5);
    TracyMessageL("literal");
    TracyMessageC("red text", 3, tracy::Color::Red);
    TracyMessageLC("green", 0x00ff00);
    TracyAppInfo("build 7 of", 7);
}

static void memory(bool condition) {
    if (condition)
        TracyAlloc(heap, COUNTED(2));
    else
        TracyFree(heap + 15);
    TracyFree(heap);
    TracySecureAlloc(heap, 3);
    TracySecureFree(heap);
    TracyAllocN(heap, 4, "pool");
    TracyFreeN(heap, "pool");
    TracySecureAllocN(heap, 5, "pool");
    TracySecureFreeN(heap, "pool");
    TracyAllocN(heap, 6, "pool");
    TracyMemoryDiscard("pool");
    TracyAllocN(heap, 7, "pool");
    TracySecureMemoryDiscard("pool");
}

template <class Lock> static void use(Lock &lock) {
    lock.lock();
    LockMark(lock);
    lock.unlock();
#ifdef TRACY_ENABLE
    lock.m_lockable.is_busy = true;
    evaluated += lock.try_lock();
    lock.m_lockable.is_busy = false;
#endif
}

static void locks() {
    TracyLockable(mutex, plain);
    LockableName(plain, "plain lock", 5);
    use<LockableBase(mutex)>(plain);

    TracySharedLockableN(mutex, shared, "shared");
    use<SharedLockableBase(mutex)>(shared);
    shared.lock_shared();
    shared.unlock_shared();
    if (shared.try_lock_shared())
        shared.unlock_shared();
}

static const char fiber[] = "fiber";

/* As a fiber does, it moves to another thread in the middle of a zone. */
static void job() {
    pthread_t thread;
    TracyFiberEnter(fiber);
    {
        ZoneScopedN("job");
        TracyFiberLeave;
        const auto elsewhere = [](void *) -> void * {
            tracy::SetThreadName("a name too long for the system");
            TracyFiberEnterHint(fiber, 1);
            TracyFiberLeave;
            return nullptr;
        };
        if (pthread_create(&thread, nullptr, elsewhere, nullptr) == 0)
            (void)pthread_join(thread, nullptr);
        TracyFiberEnter(fiber);
    }
    TracyFiberLeave;
}

/* ---- What only C++ has ---- */

static __attribute__((noinline)) void forms() {
    char name[16] = "made";
    ZoneScopedNCS("outer", 1, 0);
    ZoneText("a", 1);
    ZoneTextF("b");
    ZoneValue(7);
    ZoneColor(2);
    [&] { ZoneText("c", ZoneIsActive); }();
    ZoneNamed(a, true);
    ZoneNameV(a, "a", 1);
    ZoneNamedC(b, 3, true);
    ZoneNameVF(b, "%c", 'b');
    ZoneNamedNC(c, "c", 4, true);
    ZoneTransient(d, true);
    ZoneTransientN(e, name, true);
    name[0] = 'f';
    ZoneTransientNC(f, name, 5, true);
    ZoneTransientN(inactive, name, false);
    ZoneNamedS(g, 2, true);
    ZoneNamedNCS(h, "h", 6, 2, true);
    ZoneTransientS(i, 2, true);
    { ZoneScopedNS("j", 2); }
    { ZoneScopedCS(7, 2); }
}

#ifdef TRACY_ENABLE
static __attribute__((noinline)) void by_hand() {
    static constexpr tracy::SourceLocationData location{"static", "function", "a.lua", 3, 0};
    const tracy::ScopedZone lasting(&location, 2);
    const tracy::ScopedZone passing(4, "b.luac", 5, "script", 6, nullptr, 0, 2, true);
    tracy::Profiler::PlotData("by hand", 2.5);
    tracy::Profiler::MemAllocCallstackNamed(heap, 9, 2, false, "by hand");

    tracy::SharedLockableCtx lock(&location);
    if (lock.BeforeLock())
        lock.AfterLock();
    lock.AfterUnlock();
    if (lock.BeforeLockShared())
        lock.AfterLockShared();
    lock.AfterUnlockShared();
}
#endif

/* Used before its turn to be constructed. */
extern LockableBase(plain_mutex) global;
static const bool is_early = (global.lock(), global.unlock(), true); /* NOLINT(cert-err58-cpp) */
TracyLockable(plain_mutex, global);

struct members {
    TracyLockableN(mutex, first, "member");
    TracySharedLockable(mutex, second);
};

/* They meet at a macro's first use, which names its site. */
static void race() {
    static pthread_barrier_t start;
    const auto run = [](void *) -> void * {
        (void)pthread_barrier_wait(&start);
        TracyPlot("raced", 1);
        return nullptr;
    };
    pthread_t threads[4];
    (void)pthread_barrier_init(&start, nullptr, 4);
    for (pthread_t &thread : threads)
        (void)pthread_create(&thread, nullptr, run, nullptr);
    for (pthread_t thread : threads)
        (void)pthread_join(thread, nullptr);
}

static void only_in_cpp() {
    tracy::SetThreadNameWithHint("hinted", -3);
    printf("%s\n", tracy::GetThreadName(tracy::GetThreadHandle()));
    forms();
    race();
#ifdef TRACY_ENABLE
    by_hand();
#endif
    members both;
    use(both.first);
    use(both.second);
    TracyLogString(tracy::MessageSeverity::Trace, 0, 0, "literal");
    TracyLogString(tracy::MessageSeverity::Fatal, 8, 0, 5, "sized text");

    TracySectionSetup(2, "Levels of %s", "play");
    const uint32_t menu = TracySectionEnter("menu");
    const uint32_t level = TracySectionEnterCategory(2, "level %d", 1);
    TracySectionLeave(menu);
    TracySectionLeave(level);
    TracySetProgramName("renamed");
    TracyNoop;
    TracySourceCallbackRegister(nullptr, nullptr);
}

#ifdef TRACY_ENABLE
/* Many free turns, and one that waits. */
template <class Lock> static void contend(Lock &lock) {
    for (int i = 0; i < 98; i++)
        const std::lock_guard<Lock> turn(lock);
    std::atomic<bool> has_begun{false};
    lock.lock();
    std::thread other([&] {
        has_begun = true;
        const std::lock_guard<Lock> turn(lock);
    });
    while (!has_begun)
        std::this_thread::yield();
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    lock.unlock();
    other.join();
}

static int contend_for_both() {
    TracyLockableN(std::mutex, standard, "standard");
    TracyLockableN(posix_mutex, own, "own");
    contend(standard);
    contend(own);

    errno = EDOM;
    const bool is_named = strcmp(tracy::GetThreadName(UINT32_MAX), "4294967295") == 0;
    const uint8_t first = tracy::GetGpuCtxCounter()++;
    return !is_named || errno != EDOM || tracy::GetGpuCtxCounter() != first + 1;
}
#endif

static void await_parameters() {
    static sem_t told;
    const auto tell = [](void *data, uint32_t index, int32_t value) {
        printf("%u is %d\n", index, value);
        (void)sem_post(static_cast<sem_t *>(data));
    };
    (void)sem_init(&told, 0, 0);
    TracyParameterRegister(tell, &told);
    TracyParameterSetup(1, "number", TracyParamTypeInt, 5);
    TracyParameterSetup(2, "switch", TracyParamTypeBool, 0);
    TracyParameterSetup(UINT32_MAX, "trigger", TracyParamTypeTrigger, -7);
    for (int i = 0; i < 3; i++)
        (void)sem_wait(&told);
}

int main(int count, char **words) {
    const bool was_started = TracyIsStarted;
#ifdef TRACY_ENABLE
    tracy::StartupProfiler();
    if (count > 1 && strcmp(words[1], "contend") == 0)
        return contend_for_both();
#endif
    if (count > 1) {
        (strcmp(words[1], "parameters") == 0 ? await_parameters : only_in_cpp)();
        return 0;
    }
    zones();
    stacks();
    series();
    messages();
    memory(count == 1);
    locks();
    job();
    printf("evaluated %d, connected %d, started %d\n", evaluated, TracyIsConnected, TracyIsStarted);
#ifdef TRACY_ENABLE
    tracy::ShutdownProfiler();
#endif
    return was_started || TracyIsStarted || !is_early;
}
