#!/usr/bin/env bash
# Tracy's GPU headers as the build does not compile them: off, as C++11 under the other compiler,
# and after the headers of OpenGL ES.
# shellcheck source=tests/support.sh
source "$(dirname "$0")/../support.sh"

strict=(-std=c++11 -Wall -Wextra -Wshadow -Wconversion -Wpedantic -Wundef -Wold-style-cast -Werror -DTICKLINE_TRACY_WARN
    -I "$source_dir/include" -I "$source_dir/compat/tracy/include" -I "$source_dir/examples/gpu")

for api in vulkan opengl opencl; do
    program=$source_dir/tests/gpu/tracy_$api.cpp
    g++ "${strict[@]}" -c "$program" -o off.o
    nm -Cu off.o | grep -iE 'tickline|tracy' && fail "$api needs a symbol of ours when off"
    clang++ "${strict[@]}" -DTRACY_ENABLE -fsyntax-only "$program"
done

zone='#include <tracy/TracyOpenGL.hpp>
void draw() { TracyGpuContext TracyGpuZone("zone") TracyGpuCollect }'
for header in GLES2/gl2.h GLES3/gl3.h; do
    if ! g++ -include "$header" -E -x c++ /dev/null &>/dev/null; then
        echo "skipped: there is no $header (Debian, Ubuntu: libgles-dev)"
        continue
    fi
    g++ "${strict[@]}" -DTRACY_ENABLE -DGL_GLEXT_PROTOTYPES -include "$header" -include GLES2/gl2ext.h \
        -fsyntax-only -x c++ - <<<"$zone"
done
g++ "${strict[@]}" -DTRACY_ENABLE -DTRACY_OPENGL_DISABLE -fsyntax-only -x c++ - <<<"$zone"
echo "Tracy's GPU headers pass"
