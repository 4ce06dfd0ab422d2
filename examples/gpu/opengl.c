/* Frames of ripples, drawn in three blended layers, with no window.
 *
 *   tickline run --view -- example_opengl [FRAMES] */
#include "opengl_display.h"

#include <tickline/opengl.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static const char vertex_source[] =
    "#version 330\n"
    "void main() { gl_Position = vec4(ivec2(gl_VertexID & 1, gl_VertexID >> 1) * 4 - 1, 0, 1); }";
static const char fragment_source[] =
    "#version 330\n"
    "uniform float phase;\n"
    "out vec4 color;\n"
    "void main() { color = vec4(sin(length(gl_FragCoord.xy - 128) / 4 - phase) / 6 + 0.17); }";

static void attach(GLuint program, GLenum kind, const char *source) {
    GLuint shader = glCreateShader(kind);
    glShaderSource(shader, 1, &source, NULL);
    glCompileShader(shader);
    glAttachShader(program, shader);
}

/* Returns where the phase goes. */
static GLint set_up(void) {
    TICKLINE_FUNCTION();
    open_display(0, 256);
    GLuint program = glCreateProgram(), vertices;
    attach(program, GL_VERTEX_SHADER, vertex_source);
    attach(program, GL_FRAGMENT_SHADER, fragment_source);
    glLinkProgram(program);
    glUseProgram(program);
    glGenVertexArrays(1, &vertices);
    glBindVertexArray(vertices);
    glEnable(GL_BLEND);
    glBlendFunc(GL_ONE, GL_ONE);
    return glGetUniformLocation(program, "phase");
}

static void draw(tickline_opengl *profiler, GLint phase, long frame) {
    TICKLINE_FUNCTION();
    TICKLINE_OPENGL_ZONE(profiler, "scene");
    glClear(GL_COLOR_BUFFER_BIT);
    for (int layer = 1; layer <= 3; layer++) {
        TICKLINE_OPENGL_ZONE(profiler, "layer");
        glUniform1f(phase, (float)(frame * layer) / 10);
        glDrawArrays(GL_TRIANGLES, 0, 3);
        /* A driver that draws by tiles would otherwise interleave the layers, and their times. */
        glFlush();
    }
}

/* Stands for swapping buffers. */
static void present(void) {
    TICKLINE_FUNCTION();
    glFlush();
    nanosleep(&(struct timespec){0, 15000000}, NULL);
}

int main(int count, char **words) {
    const long frame_count = count > 1 ? strtol(words[1], NULL, 10) : 180;
    const GLint phase = set_up();
    tickline_opengl *profiler = tickline_opengl_create(NULL, eglGetProcAddress, 0);

    TICKLINE_FRAME();
    for (long frame = 0; frame < frame_count; frame++) {
        draw(profiler, phase, frame);
        present();
        tickline_opengl_collect(profiler);
        TICKLINE_FRAME();
    }

    glFinish();
    tickline_opengl_destroy(profiler);
    const GLenum error = glGetError();
    close_display();
    printf("drew %ld frames\n", frame_count);
    return error != GL_NO_ERROR;
}
