/* The floor for Events.java, which cannot read the timer itself. A whole burst is one call, so that
 * crossing into native code is no part of it. */
#include <jni.h>
#include <time.h>

JNIEXPORT void JNICALL Java_Events_readTimerTwice(JNIEnv *env, jclass owner, jint times) {
    (void)env;
    (void)owner;
    for (jint i = 0; i < times; i++) {
#if defined(__x86_64__)
        __asm__ volatile("rdtsc\n\trdtsc" : : : "rax", "rdx");
#else
        struct timespec moments[2];
        clock_gettime(CLOCK_MONOTONIC, &moments[0]);
        clock_gettime(CLOCK_MONOTONIC, &moments[1]);
#endif
    }
}
