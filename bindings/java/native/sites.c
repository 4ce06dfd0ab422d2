/* Making sites out of Java's strings. dev.tickline.Sites decides which are worth keeping. */
#include "native.h"

#include <stdlib.h>

enum { CHANNEL, NAME, FUNCTION, SOURCE, TEXTS };

typedef struct {
    tickline_site site; /* first, so that a handle leads to the whole */
    tickline_channel channel;
    tl_java_text texts[TEXTS];
} description;

static void describe(description *self, JNIEnv *env, const jstring strings[TEXTS]) {
    for (size_t i = 0; i < TEXTS; i++)
        tl_java_text_read(&self->texts[i], env, strings[i], TL_JAVA_NAME);
    self->channel = (tickline_channel){.name = self->texts[CHANNEL].data};
}

static const tickline_channel *channel_of(const description *self) {
    return self->texts[CHANNEL].size ? &self->channel : NULL;
}

static void forget(description *self) {
    for (size_t i = 0; i < TEXTS; i++)
        tl_java_text_free(&self->texts[i]);
}

NATIVE(jlong, register, jstring channel, jstring name, jstring function, jstring file, jint line) {
    description self;
    describe(&self, env, (jstring[]){channel, name, function, file});
    tickline_site *site =
        tickline_site_register(channel_of(&self), self.texts[NAME].data, self.texts[FUNCTION].data,
                               self.texts[SOURCE].data, (uint32_t)line, 0);
    forget(&self);
    return (jlong)(uintptr_t)site;
}

NATIVE(jlong, oneOff, jstring channel, jstring name, jstring function, jstring file, jint line) {
    description *self = malloc(sizeof *self);
    if (!self)
        return 0;
    describe(self, env, (jstring[]){channel, name, function, file});
    (void)tickline_site_once(&self->site, channel_of(self), self->texts[NAME].data,
                             self->texts[FUNCTION].data, self->texts[SOURCE].data, (uint32_t)line,
                             0);
    return (jlong)(uintptr_t)self + TL_JAVA_ONE_OFF;
}

void tl_java_site_release(jlong handle) {
    if (handle & TL_JAVA_ONE_OFF) {
        description *self = (description *)(void *)tl_java_site(handle);
        forget(self);
        free(self);
    }
}
