/* Sounds are asked for by the game, loaded on one thread and mixed on another.
 *
 * Two faults are planted here. The loader decodes while it holds the cache, which keeps the mixer
 * waiting: see `tickline locks --holders`. And it never frees a sound's label: see
 * `tickline memory --leaks`. */
#include "game.h"

#include <tickline/posix.h>

#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SLOTS = 4, QUEUE_SIZE = 64, RATE = 48000, MIX_NS = 5000000 };

static struct {
    float *samples;
    size_t count;
} cache[SLOTS];
static pthread_rwlock_t cache_lock = PTHREAD_RWLOCK_INITIALIZER;

static int queue[QUEUE_SIZE], queued, taken;
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t queue_changed = PTHREAD_COND_INITIALIZER;

static atomic_bool running = true;
static pthread_t loader, mixer;

/* A list that only grows: a leak that no leak checker would see. */
static struct label {
    struct label *next;
    char text[24];
} *volatile labels;

void sounds_request(int sound) {
    TICKLINE_FUNCTION();
    TICKLINE_MUTEX_LOCK(&queue_lock);
    if (queued - taken < QUEUE_SIZE) {
        TICKLINE_ASYNC_BEGIN("sound on its way", sound);
        TICKLINE_FLOW_BEGIN("sound", sound);
        queue[queued++ % QUEUE_SIZE] = sound;
    } else {
        TICKLINE_LOGF(TICKLINE_SEVERITY_WARNING, 0xffa000, "no room to queue sound %d", sound);
    }
    pthread_cond_signal(&queue_changed);
    TICKLINE_MUTEX_UNLOCK(&queue_lock);
}

/* A disk would report such times for each read. */
static void read_from_disk(int sound) {
    uint64_t start_ns = tickline_now_ns();
    nanosleep(&(struct timespec){0, 300000}, NULL);
    TICKLINE_TRACK_ZONE("disk", "read", start_ns, tickline_now_ns());
    struct label *label = malloc(sizeof *label);
    TICKLINE_ALLOC(label, sizeof *label);
    if (!label)
        return;
    (void)snprintf(label->text, sizeof label->text, "sound %d", sound);
    label->next = labels;
    labels = label;
    TICKLINE_ZONE_TEXT(label->text);
}

static void decode(int sound) {
    TICKLINE_FUNCTION();
    TICKLINE_RWLOCK_WRLOCK(&cache_lock);
    float *old = cache[sound % SLOTS].samples, *samples;
    size_t count = RATE * (size_t)(2 + sound % 3), size = count * sizeof *samples;
    TICKLINE_POOL_REALLOC("sounds", samples, old, size, realloc(old, size));
    if (samples) {
        TICKLINE_LOCK_MARK(&cache_lock);
        for (size_t i = 0; i < count; i++)
            samples[i] =
                (float)(sin((double)i * (0.03 + sound % 7 * 0.01)) * exp((double)i / -RATE));
        cache[sound % SLOTS].samples = samples;
        cache[sound % SLOTS].count = count;
    }
    TICKLINE_RWLOCK_WRUNLOCK(&cache_lock);
}

static void *load_sounds(void *unused) {
    TICKLINE_THREAD_NAME("loader");
    TICKLINE_THREAD_GROUP("sound");
    for (;;) {
        TICKLINE_MUTEX_LOCK(&queue_lock);
        while (taken == queued && running)
            TICKLINE_COND_WAIT(&queue_changed, &queue_lock);
        int sound = taken < queued ? queue[taken++ % QUEUE_SIZE] : -1;
        TICKLINE_MUTEX_UNLOCK(&queue_lock);
        if (sound < 0)
            return unused;
        TICKLINE_ZONE("load sound");
        TICKLINE_FLOW_END(sound);
        read_from_disk(sound);
        decode(sound);
        TICKLINE_ASYNC_END(sound);
    }
}

static void *mix_sounds(void *unused) {
    TICKLINE_THREAD_NAME("audio");
    TICKLINE_THREAD_GROUP("sound");
    for (size_t at = 0; running; nanosleep(&(struct timespec){0, MIX_NS}, NULL)) {
        TICKLINE_FRAME_BEGIN("audio");
        TICKLINE_BEGIN(zone, "mix");
        TICKLINE_RWLOCK_RDLOCK(&cache_lock);
        float peak = 0;
        for (size_t end = at + RATE / 200; at < end; at++) {
            float sum = 0;
            for (int slot = 0; slot < SLOTS; slot++)
                sum += cache[slot].count ? cache[slot].samples[at % cache[slot].count] : 0;
            peak = fmaxf(peak, sum);
        }
        TICKLINE_RWLOCK_RDUNLOCK(&cache_lock);
        TICKLINE_ZONE_REAL("peak", peak);
        TICKLINE_PLOT("loudness", 100 * peak / SLOTS);
        TICKLINE_END(zone);
        TICKLINE_FRAME_END("audio");
    }
    return unused;
}

bool sounds_start(void) {
    TICKLINE_LOCK_CREATE(&cache_lock, "sound cache");
    TICKLINE_LOCK_CREATE(&queue_lock, "sound queue");
    TICKLINE_PLOT_CONFIGURE("loudness", TICKLINE_PLOT_PERCENT, TICKLINE_PLOT_LINE, 0x40a0ff);
    return pthread_create(&loader, NULL, load_sounds, NULL) == 0 &&
           pthread_create(&mixer, NULL, mix_sounds, NULL) == 0;
}

void sounds_stop(void) {
    TICKLINE_MUTEX_LOCK(&queue_lock);
    running = false;
    pthread_cond_signal(&queue_changed);
    TICKLINE_MUTEX_UNLOCK(&queue_lock);
    pthread_join(loader, NULL);
    pthread_join(mixer, NULL);
    TICKLINE_POOL_DISCARD("sounds");
    for (int slot = 0; slot < SLOTS; slot++)
        free(cache[slot].samples);
    TICKLINE_LOCK_DESTROY(&cache_lock);
    TICKLINE_LOCK_DESTROY(&queue_lock);
}
