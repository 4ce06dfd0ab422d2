/* Variants: "es" is OpenGL ES. */
#include "device.h"
#include "opengl_display.h"

#include <tickline/opengl.h>

#include <string.h>

static tickline_opengl *context;

/* ---- What the helper gets for GL's functions ---- */

static PFNGLQUERYCOUNTERPROC real_query_counter;
static PFNGLGETQUERYOBJECTUIVPROC real_get_flag;
static PFNGLGETQUERYOBJECTUI64VPROC real_get_result;
static GLuint last_available, unavailable;
static int is_disjoint;

static void query_counter(GLuint query, GLenum target) {
    device_calls++;
    errno = EAGAIN;
    real_query_counter(query, target);
}

static void get_flag(GLuint query, GLenum name, GLuint *value) {
    REQUIRE(name == GL_QUERY_RESULT_AVAILABLE);
    errno = EAGAIN;
    real_get_flag(query, name, value);
    *value = *value && query != unavailable;
    last_available = *value ? query : 0;
}

/* Asking for any other would wait for it. */
static void get_result(GLuint query, GLenum name, GLuint64 *value) {
    REQUIRE(query == last_available);
    real_get_result(query, name, value);
}

static void get_integer(GLenum name, GLint *value) {
    glGetIntegerv(name, value);
    if (name == TICKLINE_GL_GPU_DISJOINT_) {
        *value |= is_disjoint;
        is_disjoint = 0;
    }
}

static int is_named(const char *name, const char *base) {
    return strncmp(name, base, strlen(base)) == 0;
}

static tickline_opengl_function find(const char *name) {
    const tickline_opengl_function real = eglGetProcAddress(name);
    if (is_named(name, "glQueryCounter")) {
        real_query_counter = (PFNGLQUERYCOUNTERPROC)real;
        return (tickline_opengl_function)query_counter;
    }
    if (is_named(name, "glGetQueryObjectuiv")) {
        real_get_flag = (PFNGLGETQUERYOBJECTUIVPROC)real;
        return (tickline_opengl_function)get_flag;
    }
    if (is_named(name, "glGetQueryObjectui64v")) {
        real_get_result = (PFNGLGETQUERYOBJECTUI64VPROC)real;
        return (tickline_opengl_function)get_result;
    }
    return is_named(name, "glGetIntegerv") ? (tickline_opengl_function)get_integer : real;
}

/* ---- The device ---- */

void device_open(uint32_t zones) {
    REQUIRE(!tickline_opengl_create("no GL context yet", eglGetProcAddress, 0));
    open_display(is_variant("es"), 256);
    REQUIRE(!tickline_opengl_create("no loader", NULL, 0));
    context = tickline_opengl_create("under test", find, zones);
}

void device_close(void) {
    tickline_opengl_destroy(context);
    REQUIRE(glGetError() == GL_NO_ERROR);
    close_display();
}

tickline_queries *device_pool(void) {
    return context ? &context->pool : NULL;
}

void device_start(void) {}

tickline_gpu_zone device_begin(const char *name) {
    TICKLINE_OPENGL_BEGIN_DYNAMIC_IN(gfx, zone, context, name);
    return zone;
}

void device_end(tickline_gpu_zone zone) {
    TICKLINE_OPENGL_END(zone);
}

void device_use_every_form(void) {
    USE_EVERY_FORM(OPENGL, context);
}

void device_work(void) {
    glClear(GL_COLOR_BUFFER_BIT);
    glFlush();
}

void device_run(void) {
    glFinish();
}

void device_collect(void) {
    tickline_opengl_collect(context);
}

/* ---- Scenes ---- */

static void play_state(void) {
    GLuint buffer;
    GLint bound = 0;
    glGenBuffers(1, &buffer);
    glBindBuffer(GL_QUERY_BUFFER, buffer);
    glBufferData(GL_QUERY_BUFFER, 64, NULL, GL_DYNAMIC_READ);
    REQUIRE(glGetError() == GL_NO_ERROR);
    glLineWidth(-1);
    tickline_opengl_destroy(tickline_opengl_create("another", eglGetProcAddress, 1));
    run_zone("zone");
    REQUIRE(tickline_queries_used(&context->pool) == 0);
    REQUIRE(glGetError() == GL_INVALID_VALUE);
    glGetIntegerv(GL_QUERY_BUFFER_BINDING, &bound);
    REQUIRE(bound == (GLint)buffer);
}

static void play_held(void) {
    unavailable = context->names[1];
    run_zone("held");
    for (int i = 0; i < 10; i++)
        run_zone("later");
}

static void play_disjoint(void) {
    run_zone("before");
    device_end(device_begin("upset"));
    is_disjoint = 1;
    run_zone("upset");
    run_zone("after");
}

const scene device_scenes[] = {
    {"state", play_state, 0}, {"held", play_held, 2}, {"disjoint", play_disjoint, 0}, {0}};
