/* The other side of dev.tickline.Native, which says what each method takes.
 *
 * No event calls back into Java or throws, and none is recorded while a
 * Java object is pinned: an event may wait for the recorder, and the collector must not wait too.
 */
#ifndef TL_JAVA_NATIVE_H
#define TL_JAVA_NATIVE_H

#include <jni.h>
#include <stdbool.h>
#include <tickline/tickline.h>

/* javac writes this, so the compiler checks each definition against its Java declaration. The
 * linter runs on a tree that has not been built. */
#if __has_include("dev_tickline_Native.h")
#include "dev_tickline_Native.h"
#endif

#define NATIVE_(type, name, ...)                                                                   \
    JNIEXPORT type JNICALL Java_dev_tickline_Native_##name(                                        \
        JNIEnv *env __attribute__((unused)), jclass owner __attribute__((unused)) __VA_ARGS__)
#define NATIVE(type, name, ...) NATIVE_(type, name, , __VA_ARGS__)
#define NATIVE_WITHOUT_ARGUMENTS(type, name) NATIVE_(type, name, )

/* ---- text.c ---- */

/* A string as standard UTF-8, with a null byte after it. It may point into itself, so it is never
 * copied. */
typedef struct {
    char *data;
    size_t size;
    char room[512];
} tl_java_text;

/* A name ends at its first null byte, so it gets U+FFFD for each NUL. Any other text keeps them. */
typedef enum { TL_JAVA_NAME, TL_JAVA_TEXT } tl_java_text_kind;

/* A null string is empty. */
void tl_java_text_read(tl_java_text *text, JNIEnv *env, jstring string, tl_java_text_kind kind);
void tl_java_text_free(tl_java_text *text);

/* ---- sites.c ---- */

/* Java holds a site as its address. A one-off site has this bit added, and is freed by the one
 * event that it is passed to. */
enum { TL_JAVA_ONE_OFF = 1 };

static inline tickline_site *tl_java_site(jlong handle) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): Java has no other way to hold an address */
    return (tickline_site *)(uintptr_t)(handle & ~(jlong)TL_JAVA_ONE_OFF);
}

void tl_java_site_release(jlong handle);

#endif
