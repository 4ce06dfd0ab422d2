/* A replacement malloc with a zone inside its lock. The process's first event comes before the C
 * library has started, and each thread's first is inside malloc. Prints the zones it has made. */
#include <tickline/tickline.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Alignas(16) char heap[16 << 20];
static size_t used;
static atomic_long zones;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *take(size_t size) {
    pthread_mutex_lock(&lock); /* coming back in here would hang */
    TICKLINE_BEGIN(zone, "malloc");
    void *memory = heap + used;
    used += (size + 15) / 16 * 16;
    zones++;
    TICKLINE_END(zone);
    pthread_mutex_unlock(&lock);
    return memory;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
void *malloc(size_t size) {
    return take(size);
}

void *calloc(size_t count, size_t size) {
    return take(count * size);
}

void *realloc(void *old, size_t size) {
    return old ? memmove(take(size), old, size) : take(size);
}

void free(void *memory) {
    (void)memory;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static void before_libc(void) {
    take(1);
}

__attribute__((used,
               section(".preinit_array"))) static void (*const first_of_all)(void) = before_libc;

static void *allocate(void *unused) {
    (void)unused;
    return take(100);
}

int main(void) {
    pthread_t thread;
    printf("zones: ");
    if (pthread_create(&thread, NULL, allocate, NULL) || pthread_join(thread, NULL))
        return 1;
    long before = zones;
    for (int i = 0; i < 200000; i++) {
        TICKLINE_ZONEF("name %d", i);
    }
    printf("%ld\n", before);
    return zones != before; /* recording, draining and compressing allocated nothing */
}
