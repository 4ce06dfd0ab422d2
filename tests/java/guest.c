/* Native code of the program's own, with its own copy of the library. */
#include <jni.h>
#include <tickline/tickline.h>

JNIEXPORT void JNICALL Java_Guest_runInZone(JNIEnv *env, jclass owner, jobject task) {
    (void)owner;
    TICKLINE_ZONE("native");
    jmethodID run = (*env)->GetMethodID(env, (*env)->GetObjectClass(env, task), "run", "()V");
    (*env)->CallVoidMethod(env, task, run);
}

JNIEXPORT void JNICALL Java_Guest_crash(JNIEnv *env, jclass owner) {
    (void)env;
    (void)owner;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the compiler must not know that it is wild */
    int *volatile wild = (int *)0x1234;
    *wild = 1;
}
