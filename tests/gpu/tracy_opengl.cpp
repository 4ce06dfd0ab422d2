/* A program marked up for Tracy's OpenGL header.
 *
 *   gpu_tracy_opengl [es] */
extern "C" {
#include "opengl_display.h"
}
#include "tracy_forms.h"

#include <tracy/Tracy.hpp>
#include <tracy/TracyOpenGL.hpp>

#include <pthread.h>

#define CONTEXT
#define COMMANDS
#define WORK(variable) (glClear(GL_COLOR_BUFFER_BIT), glFlush())

/* Tracy would crash here. */
static void *use_without_context(void *unused) {
    TracyGpuZone("off");
    TracyGpuContextName("no name", 7);
    TracyGpuCollect;
    return unused;
}

int main(int count, char ** /* words */) {
    open_display(count > 1, 256);
    TracyGpuContext;
    TracyGpuContextName("under test, and more", 10);
    pthread_t thread;
    if (pthread_create(&thread, nullptr, use_without_context, nullptr) ||
        pthread_join(thread, nullptr))
        return 1;
    USE_EVERY_TRACY_FORM(TracyGpu, ___tracy_gpu_zone);
    {
        TracyGpuZone("outer");
        for (int i = 0; i < 2; i++) {
            TracyGpuZone("inner");
            WORK();
        }
    }
    glFinish();
    TracyMessageL("finished");
    TracyGpuCollect;
    const GLenum error = glGetError();
    close_display();
    return error != GL_NO_ERROR;
}
