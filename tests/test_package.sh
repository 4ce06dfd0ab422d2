#!/usr/bin/env bash
# The libraries as built, and each way that another project takes them.
# shellcheck source=tests/support.sh
source "$(dirname "$0")/support.sh"

library=$build_dir/libtickline.so
needs=$(nm -D --undefined-only "$library")
[[ $needs == *mmap* ]]
grep -E ' (malloc|calloc|realloc|free|strdup|fopen|setenv|qsort|ZSTD_createCCtx|_Unwind_[A-Za-z]*)(@|$)' <<<"$needs" &&
    fail "libtickline uses these"
nm -D --defined-only "$library" | grep -v ' tickline_' && fail "libtickline exports these"
thread_local_size=$(readelf -lW "$library" | awk '$1 == "TLS" { print $6 }')
((thread_local_size > 0 && thread_local_size < 128)) || fail "$thread_local_size bytes of thread-local storage"
grep -q "^Version: $("$build_dir/tickline" --version | cut -d' ' -f2)$" "$build_dir/tickline.pc" ||
    fail "the header's version is not the project's"

cat >main.c <<'END'
#include <tickline/tickline.h>
int main(void) {
    for (int i = 0; i < 1000; i++) {
        TICKLINE_ZONE("step");
    }
    return 0;
}
END

cmake --install "$build_dir" --prefix "$scratch/first" >/dev/null
mv first prefix # an installation may be moved
prefix/bin/tickline --version >/dev/null
PKG_CONFIG_PATH=$(dirname "$(find "$scratch/prefix" -name tickline.pc)")
export PKG_CONFIG_PATH
read -ra flags <<<"$(pkg-config --cflags --libs tickline)"
cc main.c "${flags[@]}" -o by_pkg_config
expect_zones 1000 ./by_pkg_config
prefix/bin/tickline run -q --memory -o heap.tick ls >/dev/null
[[ $(prefix/bin/tickline memory heap.tick) == malloc:* ]] || fail "the installed command does not find its shim"
read -ra flags <<<"$(pkg-config --static --cflags --libs tickline)"
cc -static main.c "${flags[@]}" -Wl,--fatal-warnings -o fully_static
expect_zones 1000 ./fully_static

# A program's own race detector must find nothing to say about a library built without one.
read -ra flags <<<"$(pkg-config --cflags --libs tickline)"
cc -O1 -D_GNU_SOURCE -fsanitize=thread -I "$source_dir/tests/programs" "$source_dir"/tests/programs/{subject,scenes/events}.c "${flags[@]}" -o raced
TICKLINE_OUTPUT=raced.tick ./raced threads 5 4 100000 || fail "ThreadSanitizer objects, with TICKLINE_OUTPUT"
"$build_dir/tickline" run -q -o raced.tick ./raced threads 5 4 100000 || fail "ThreadSanitizer objects, under run"

cat >marked.c <<'END'
#include "TracyC.h"
#include <tracy/TracyC.h>
int main(void) {
    for (int i = 0; i < 1000; i++) {
        TracyCZoneN(zone, "step", 1);
        TracyCZoneEnd(zone);
    }
    return 0;
}
END
read -ra flags <<<"$(pkg-config --cflags --libs tickline-tracy)"
cc -include tracy/tracy/TracyC.h marked.c "${flags[@]}" -o marked
expect_zones 1000 ./marked
[[ ! -e prefix/include/tracy ]] || fail "Tracy's headers are where they would hide the real ones"

# The Tracy package is found only by those who ask, and keeps Tracy's switch.
tracy_dir=$(dirname "$(find "$scratch/prefix" -name TracyConfig.cmake)")
[[ $(PKG_CONFIG_PATH=$tracy_dir:$PKG_CONFIG_PATH pkg-config --cflags tracy) == *tickline-tracy*-DTRACY_ENABLE* ]] ||
    fail "there is no module by Tracy's name"
mkdir for_tracy
cat >for_tracy/CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.22)
project(consumer C)
find_package(Tracy 0.13 REQUIRED NO_CMAKE_ENVIRONMENT_PATH NO_SYSTEM_ENVIRONMENT_PATH NO_CMAKE_SYSTEM_PATH)
add_executable(marked ../marked.c)
target_link_libraries(marked PRIVATE Tracy::TracyClient)
END
[[ $(cmake -S for_tracy -B for_tracy/build -DCMAKE_PREFIX_PATH="$scratch/prefix" 2>&1) == *"Could not find a package"* ]] ||
    fail "find_package(Tracy) finds Tickline unasked"
cmake -S for_tracy -B for_tracy/build -DTracy_DIR="$tracy_dir" >/dev/null
cmake --build for_tracy/build >/dev/null
expect_zones 1000 for_tracy/build/marked
cmake -S for_tracy -B for_tracy/build -DTRACY_ENABLE=OFF >/dev/null
cmake --build for_tracy/build >/dev/null
[[ $(nm for_tracy/build/marked) != *tickline_abi* ]] || fail "TRACY_ENABLE=OFF still links Tickline"

# Projects treat the target of a subproject as the library that it is in Tracy, and set its switch themselves.
mkdir as_library
cp marked.c as_library/marked.cpp
cat >as_library/CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.22)
project(consumer CXX)
set(TRACY_ENABLE OFF)
add_subdirectory("$tracy_dir" tracy)
target_compile_options(TracyClient PRIVATE -w)
target_compile_definitions(TracyClient PUBLIC TRACY_ENABLE)
add_executable(marked marked.cpp \${Tracy_SOURCE_DIR}/public/TracyClient.cpp)
add_library(engine INTERFACE)
target_link_libraries(engine INTERFACE Tracy::TracyClient)
target_link_libraries(marked PRIVATE engine)
install(TARGETS engine EXPORT engine)
install(EXPORT engine DESTINATION .)
END
cmake -S as_library -B as_library/build >/dev/null
cmake --build as_library/build >/dev/null
expect_zones 1000 as_library/build/marked
cmake --install as_library/build --prefix as_library/prefix >/dev/null
[[ $(ls as_library/prefix) == engine.cmake ]] || fail "a project installs Tracy's target with its own"

# consume NAME HOW TRACY_FOLDER [CMAKE OPTION]...
consume() {
    mkdir "$1"
    cat >"$1/CMakeLists.txt" <<END
cmake_minimum_required(VERSION 3.22)
project(consumer C)
$2
add_library(plugin MODULE ../main.c)
target_link_libraries(plugin PRIVATE tickline::tickline)
foreach(kind tickline static shared disabled)
    add_executable(with_\${kind} ../main.c)
    target_link_libraries(with_\${kind} PRIVATE tickline::\${kind})
endforeach()
if(TARGET TracyClient)
    message(FATAL_ERROR "Tracy's targets came unasked")
endif()
include(FetchContent)
FetchContent_Declare(tracy SOURCE_DIR "$3")
FetchContent_MakeAvailable(tracy)
add_executable(marked ../marked.c)
target_link_libraries(marked PRIVATE TracyClient)
target_compile_definitions(TracyClient PRIVATE TRACY_NO_EXIT)
target_precompile_headers(marked PRIVATE \${tracy_SOURCE_DIR}/public/tracy/TracyC.h)
END
    CXX=/bin/false cmake -S "$1" -B "$1/build" "${@:4}" >/dev/null
    cmake --build "$1/build" --parallel 2 >/dev/null
    expect_zones 1000 "$1/build/with_tickline"
    expect_zones 1000 "$1/build/with_shared"
    expect_zones 1000 "$1/build/marked"
    [[ $(readelf -d "$1/build/libplugin.so") == *libtickline* && $(readelf -d "$1/build/with_tickline") != *libtickline* ]] ||
        fail "tickline::tickline chose the wrong library"
    TICKLINE_OUTPUT=none.tick "$1/build/with_disabled"
    [[ ! -e none.tick ]] || fail "tickline::disabled records"
}

consume installed "find_package(tickline 0.1 REQUIRED)" "$tracy_dir" -DCMAKE_PREFIX_PATH="$scratch/prefix"
fetch="include(FetchContent)
FetchContent_Declare(tickline SOURCE_DIR \"$source_dir\")
FetchContent_MakeAvailable(tickline)"
# With no library or header to be found anywhere, and a linker that drops all it can.
consume fetched "$fetch" "$source_dir/compat/tracy" -DCMAKE_FIND_ROOT_PATH=/nonexistent -DCMAKE_FIND_ROOT_PATH_MODE_{LIBRARY,INCLUDE}=ONLY \
    -DCMAKE_C_FLAGS="-O2 -flto -ffunction-sections -fdata-sections" -DCMAKE_EXE_LINKER_FLAGS="-Wl,--gc-sections -s"
[[ $(readelf -d fetched/build/with_tickline) != *zstd* ]] || fail "zstd was found after all"
[[ $(readelf -n fetched/build/with_tickline) == *Tickline* ]] || fail "the linker dropped the note"
[[ -z $(find fetched/build -type f \( -name tickline -o -name game \)) ]] || fail "a subproject builds the tools"
consume by_clang "$fetch" "$source_dir/compat/tracy" -DCMAKE_C_COMPILER=clang -DTICKLINE_WERROR=ON -DTICKLINE_TOOLS=ON -DTICKLINE_VIEWER=OFF
bare=$(find by_clang/build -type f -name tickline)
[[ $(readelf -d "$bare") != *microhttpd* && -z $(find by_clang/build -name node_modules) ]] ||
    fail "TICKLINE_VIEWER=OFF still takes the viewer's packages"
[[ $("$bare" view raced.tick 2>&1) == *TICKLINE_VIEWER=OFF* ]] || fail "view does not say why it is absent"
[[ $(cmake -S "$source_dir" -B no_npm -DTICKLINE_NPM=OFF 2>&1) == *-DTICKLINE_VIEWER=OFF* ]] ||
    fail "without npm, configuring does not name the way out"

# Added by itself, the folder brings the library. The builds above have shown that it links.
mkdir alone
sed "s|^find_package.*|add_subdirectory(\"$source_dir/compat/tracy\" tracy)|" for_tracy/CMakeLists.txt >alone/CMakeLists.txt
cmake -S alone -B alone/build >/dev/null
echo "the packages pass"
