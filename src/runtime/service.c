#include "runtime/service.h"

#include <pthread.h>
#include <stdlib.h>

#define CHECK_NS (50 * TL_MILLISECOND)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_running;
static _Atomic uint32_t bell, service_id;

/* False if a job was given work after the bell stood at `heard`. */
static bool retire(uint32_t heard) {
    pthread_mutex_lock(&lock);
    bool unwanted = bell == heard;
    if (unwanted) {
        tl_os_service_finish();
        service_id = 0;
        is_running = false;
    }
    pthread_mutex_unlock(&lock);
    return unwanted;
}

static void serve(void) {
    service_id = tl_os_thread_id();
    for (uint64_t checked_ns = tl_os_monotonic_ns();;) {
        uint32_t heard = bell;
        uint64_t wait_ns = tl_output_serve();
        wait_ns = tl_min(wait_ns, tl_monitor_serve());
        wait_ns = tl_min(wait_ns, tl_callbacks_serve());
        if (wait_ns == TL_SERVICE_NO_WORK && retire(heard))
            return;
        if (tl_os_monotonic_ns() - checked_ns >= CHECK_NS) {
            checked_ns = tl_os_monotonic_ns();
            /* After pthread_exit in main, the last thread to end would have called this. */
            if (tl_os_service_is_alone())
                exit(0);
        }
        tl_os_wait_while(&bell, heard, tl_min(wait_ns, CHECK_NS));
    }
}

int tl_service_need(void) {
    pthread_mutex_lock(&lock);
    bell++;
    int result = is_running ? 0 : tl_os_service_start(serve);
    is_running = result == 0;
    pthread_mutex_unlock(&lock);
    tl_os_wake_all(&bell);
    return result;
}

void tl_service_ring(void) {
    bell++;
    if (service_id)
        tl_os_wake_all(&bell);
}

bool tl_service_is_this_thread(void) {
    return service_id == tl_os_thread_id();
}
