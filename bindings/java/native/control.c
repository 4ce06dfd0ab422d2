/* Channels, files and the flight recorder. */
#include "native.h"

#include <errno.h>
#include <linux/limits.h>
#include <string.h>

NATIVE_WITHOUT_ARGUMENTS(jboolean, isRecording) {
    return tickline_is_recording() != 0;
}

NATIVE(void, switchChannel, jstring name, jboolean on) {
    tl_java_text text;
    tl_java_text_read(&text, env, name, TL_JAVA_NAME);
    tickline_channel_set(text.data, on);
    tl_java_text_free(&text);
}

static jint with_path(JNIEnv *env, jbyteArray bytes, int (*call)(const char *path)) {
    char path[PATH_MAX];
    jsize size = (*env)->GetArrayLength(env, bytes);
    if (size >= PATH_MAX)
        return ENAMETOOLONG;
    (*env)->GetByteArrayRegion(env, bytes, 0, size, (jbyte *)path);
    path[size] = '\0';
    return call(path);
}

NATIVE(jint, start, jbyteArray path) {
    return with_path(env, path, tickline_start);
}

NATIVE_WITHOUT_ARGUMENTS(jint, stop) {
    return tickline_stop();
}

NATIVE(jint, startRing, jlong size) {
    return tickline_ring_start((uint64_t)size);
}

NATIVE_WITHOUT_ARGUMENTS(void, stopRing) {
    tickline_ring_stop();
}

NATIVE(jint, snapshot, jbyteArray path) {
    return with_path(env, path, tickline_snapshot);
}

/* Bytes, since the system's words are in the locale's encoding. */
NATIVE(jbyteArray, explain, jint error) {
    const char *reason = error == ENODATA    ? "there is no flight recorder"
                         : error == EALREADY ? "one is already running"
                                             : strerror(error);
    jsize size = (jsize)strlen(reason);
    jbyteArray bytes = (*env)->NewByteArray(env, size);
    if (bytes)
        (*env)->SetByteArrayRegion(env, bytes, 0, size, (const jbyte *)reason);
    return bytes;
}
