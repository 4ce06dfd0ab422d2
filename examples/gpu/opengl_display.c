#include "opengl_display.h"

#include <EGL/eglext.h>
#include <stdio.h>
#include <stdlib.h>

static EGLDisplay display;

void open_display(int is_embedded, int side) {
    const EGLint attributes[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION,
                                 is_embedded ? 0 : 3, EGL_NONE};
    EGLContext context = EGL_NO_CONTEXT;
    display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, EGL_DEFAULT_DISPLAY, NULL);
    if (eglInitialize(display, NULL, NULL) &&
        eglBindAPI(is_embedded ? EGL_OPENGL_ES_API : EGL_OPENGL_API))
        context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, attributes);
    if (!context || !eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context)) {
        (void)fprintf(stderr, "EGL gave no surfaceless context (error 0x%x). Is Mesa installed?\n",
                      (unsigned)eglGetError());
        exit(1);
    }

    GLuint pixels, target;
    glGenRenderbuffers(1, &pixels);
    glBindRenderbuffer(GL_RENDERBUFFER, pixels);
    glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, side, side);
    glGenFramebuffers(1, &target);
    glBindFramebuffer(GL_FRAMEBUFFER, target);
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, pixels);
    glViewport(0, 0, side, side);
}

void close_display(void) {
    eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    eglTerminate(display);
}
