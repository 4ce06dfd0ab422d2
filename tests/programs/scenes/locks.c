/* Scenes about locks. */
#include "subject.h"

#include <tickline/posix.h>

static pthread_mutex_t queue = PTHREAD_MUTEX_INITIALIZER;
static atomic_int waiting;

/* Returns with the lock, after a wait that the main thread can count on being recorded. */
static void wait_for(pthread_mutex_t *mutex) {
    TICKLINE_LOCK_WAIT(mutex);
    waiting++;
    pthread_mutex_lock(mutex);
    TICKLINE_LOCK_OBTAINED(mutex);
}

static void await_waiters(int count) {
    while (waiting < count)
        sleep_ms(1);
}

static void *visit(void *unused) {
    TICKLINE_ZONE("visit");
    wait_for(&queue);
    TICKLINE_MUTEX_UNLOCK(&queue);
    return unused;
}

/* 1,000 threads, 100 at a time, queue up behind the main one. */
static void crowd(void) {
    enum { WAVES = 10, WAVE = 100 };
    TICKLINE_THREAD_NAME("keeper");
    TICKLINE_LOCK_CREATE(&queue, "queue");
    for (int wave = 1; wave <= WAVES; wave++) {
        TICKLINE_ZONE("keep");
        pthread_t threads[WAVE];
        TICKLINE_MUTEX_LOCK(&queue);
        for (int i = 0; i < WAVE; i++)
            start_thread(&threads[i], visit, NULL);
        await_waiters(wave * WAVE);
        TICKLINE_MUTEX_UNLOCK(&queue);
        for (int i = 0; i < WAVE; i++)
            pthread_join(threads[i], NULL);
    }
    TICKLINE_LOCK_DESTROY(&queue);
}

static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;

static void *read_and_write(void *unused) {
    for (int i = 0; i < 5000; i++) {
        TICKLINE_RWLOCK_RDLOCK(&table);
        TICKLINE_RWLOCK_RDUNLOCK(&table);
        TICKLINE_RWLOCK_WRLOCK(&table);
        TICKLINE_RWLOCK_WRUNLOCK(&table);
    }
    return unused;
}

static void *try_in_vain(void *unused) {
    REQUIRE(TICKLINE_RWLOCK_TRYWRLOCK(&table) == EBUSY);
    REQUIRE(TICKLINE_RWLOCK_TIMEDRDLOCK(&table, &(struct timespec){0}) == ETIMEDOUT);
    return unused;
}

/* Prints the line of the mark. */
static void readers_and_writers(void) {
    pthread_t threads[4];
    TICKLINE_RWLOCK_WRLOCK(&table);
    printf("%d", __LINE__ + 1);
    TICKLINE_LOCK_MARK(&table);
    start_thread(threads, try_in_vain, NULL);
    pthread_join(*threads, NULL);
    TICKLINE_RWLOCK_WRUNLOCK(&table);
    for (int i = 0; i < 4; i++)
        start_thread(&threads[i], read_and_write, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

static pthread_mutex_t forks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};

static void *dine(void *own) {
    static atomic_int seated;
    TICKLINE_THREAD_NAME(own == forks ? "left" : "right");
    TICKLINE_MUTEX_LOCK((pthread_mutex_t *)own);
    for (seated++; seated < 2;)
        sleep_ms(1);
    wait_for(&forks[own == forks]);
    return NULL;
}

static void deadlock(void) {
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        start_thread(&threads[i], dine, &forks[i]);
    await_waiters(2);
}

SCENES({"lock-queue", crowd}, {"readers-and-writers", readers_and_writers}, {"deadlock", deadlock})
