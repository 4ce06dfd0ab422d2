/* A C library with zones of its own, for Python to load. */
#include <pthread.h>
#include <tickline/tickline.h>

typedef void callback(void);

TICKLINE_CHANNEL(shared_channel, "shared", 0);

void guest_call(callback *inner) {
    TICKLINE_ZONE("c");
    inner();
}

void guest_in_channel(void) {
    TICKLINE_ZONE_IN(shared_channel, "c in channel");
}

static void *run_thread(void *inner) {
    TICKLINE_THREAD_NAME("from c");
    guest_call(*(callback **)inner);
    return NULL;
}

int guest_call_on_thread(callback *inner) {
    pthread_t thread;
    int error = pthread_create(&thread, NULL, run_thread, &inner);
    return error ? error : pthread_join(thread, NULL);
}
