/* A GL context with no window, through EGL. A failure ends the program. */
#ifndef EXAMPLES_OPENGL_DISPLAY_H
#define EXAMPLES_OPENGL_DISPLAY_H

#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <GL/glcorearb.h>

/* Makes one current: of OpenGL 3.3's core profile, or else of OpenGL ES 3. It draws to a square of
 * `side` pixels. */
void open_display(int is_embedded, int side);
void close_display(void);

#endif
