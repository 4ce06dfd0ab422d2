#!/usr/bin/env bash
# Tracy's headers under both compilers, on and off, in the ways that programs include them.
# shellcheck source=tests/support.sh
source "$(dirname "$0")/support.sh"

headers=$source_dir/compat/tracy/include
programs=$source_dir/tests/programs
strict=(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wundef -Wcast-qual -Wformat=2 -Werror -DTICKLINE_TRACY_WARN
    -I "$headers" -I "$headers/tracy")
on=(-DTRACY_ENABLE -I "$source_dir/include")
library=(-L "$build_dir" "-Wl,-rpath,$build_dir" -ltickline)

# rows PROGRAM QUERY: records it, and prints the answer on one line
rows() {
    "$build_dir/tickline" run -q -o t.tick "$1" >/dev/null
    "$build_dir/tickline" sql t.tick "$2" --csv | tail -n +2 | tr -d '\r' | paste -sd ' '
}

# The build has taken GCC, and the oldest standards.
clang -std=c99 "${strict[@]}" "${on[@]}" -fsyntax-only "$programs/tracy_dropin.c"
clang++ -std=c++11 -Wold-style-cast "${strict[@]}" "${on[@]}" -fsyntax-only "$programs/tracy_dropin.cpp"
g++ -std=c++20 -Wold-style-cast "${strict[@]}" "${on[@]}" -fsyntax-only "$programs/tracy_dropin.cpp"
gcc -std=c99 "${strict[@]}" "${on[@]}" -fsyntax-only "$programs/tracy_dropin.c"

# Off, they need nothing of Tickline's, and evaluate nothing. So the programs leave things unused.
gcc -std=c99 "${strict[@]}" -Wno-unused -Wno-unused-parameter -Wno-empty-body "$programs/tracy_dropin.c" -pthread -o off_c
g++ -std=c++11 "${strict[@]}" -Wno-unused -Wno-unused-parameter -Wno-empty-body "$programs/tracy_dropin.cpp" -pthread -o off_cpp
for program in ./off_c ./off_cpp; do
    [[ $($program) == "evaluated 0, connected 0, started 0" ]] || fail "$program is not off"
done
[[ $(./off_cpp more) == hinted ]] || fail "while off, a thread is not named for the system"

# Every macro is in one of the programs, so that none goes uncompiled.
sed -nE 's/^#define ((Zone|Frame|Tracy|Lock|Shared)[A-Za-z]*).*/\1/p' "$headers"/tracy/Tracy{.hpp,C.h} | sort -u >macros.txt
(($(wc -l <macros.txt) > 150)) || fail "the macros were not found"
unused=$(grep -ohE '\w+' "$programs"/tracy_dropin.c{,pp} | sort -u | comm -23 macros.txt -)
[[ -z $unused ]] || fail "no test uses $unused"

cat >habits.cpp <<'END'
static const int name = 0, size = 0, site = 0, value = 0; /* no parameter of ours may shadow these */
#define TracyFunction __PRETTY_FUNCTION__
#define TracyFile "elsewhere.cpp"
#define TracyLine 77
extern "C" {
#include <TracyC.h>
}
#include <TracyClient.cpp>
#include <tracy/Tracy.hpp>

static_assert(TRACY_HAS_CALLSTACK && tracy::has_callstack() && tracy::GpuContextCalibration, "");
static_assert(int(tracy::GpuContextType::Vulkan) == 2 && int(tracy::GpuContextType::CUDA) == 8, "");
TracySharedLockable(std::shared_mutex, cache);

template <class Number> void work(Number) {
    ZoneScoped;
    TracyCMessageL("one");
}
constexpr int twice(int number) {
    if (!__builtin_is_constant_evaluated())
        TracyAlloc(&name, 1), TracyFree(&name);
    return 2 * number;
}
static_assert(twice(name + size + site + value + 2) == 4, "");
int main(int count, char **) {
    const std::shared_lock reading(cache);
    work(twice(count));
    if (count)
        TracyCMessageL("two");
    else
        TracySetProgramName("none");
}
END
g++ -std=c++17 "${strict[@]}" "${on[@]}" -DTRACY_CALLSTACK=8 -DTICKLINE_TRACY_0_14 habits.cpp "${library[@]}" -o habits
found=$(rows ./habits "SELECT name, file, line, stack_id > 0 FROM zones UNION ALL SELECT text, file, line, stack_id > 0 FROM messages")
[[ $found == "void work(Number) [with Number = int],elsewhere.cpp,77,1 one,elsewhere.cpp,77,1 two,elsewhere.cpp,77,1" ]] ||
    fail "TracyFunction, TracyFile, TracyLine or TRACY_CALLSTACK had no effect: $found"

cat >less.cpp <<'END'
#include <tracy/Tracy.hpp>
#include <tracy/TracyC.h>
static void keep_first(const char *name, uint32_t rgb) {
    TracyCZoneNC(zone, name, rgb, true)
    TracyCZoneEnd(zone)
}
int main() {
    static const char pixels[64] = {};
    ZoneScopedS(4);
    keep_first("first", 1);
    keep_first("second", 2);
    FrameMark;
    FrameImage(pixels, 4, 4, 0, false);
    return !ZoneIsActive;
}
END
clang++ "${strict[@]}" "${on[@]}" -DTRACY_NO_CALLSTACK -DTRACY_NO_FRAME_IMAGE -DTRACY_ON_DEMAND less.cpp "${library[@]}" -o less
found=$(rows ./less "SELECT count(*), sum(name = 'first'), count(stack_id), (SELECT count(*) FROM frame_images) FROM zones")
[[ $found == 3,2,0,0 ]] || fail "a C macro's first name, TRACY_NO_CALLSTACK or TRACY_NO_FRAME_IMAGE had no effect: $found"
./less && fail "on demand, a zone is active while nothing records"

# Tracy's own C header is silent here.
cat >picky.c <<'END'
#include <tracy/TracyC.h>
KIND void work(const char *name) {
    TracyCZone(zone, 1)
    TracyCPlot(name, 1.0)
    TracyCZoneEnd(zone)
}
END
gcc -Wall -Wextra -Wdeclaration-after-statement -Wbad-function-cast -DKIND=inline -Werror -I "$headers" "${on[@]}" -fsyntax-only picky.c
clang -Weverything -Wno-used-but-marked-unused -Wno-missing-prototypes -DKIND= -Werror -I "$headers" "${on[@]}" -fsyntax-only picky.c

# The site would keep the first name.
echo 'void work(const char *name) { ZoneScopedN(name); }' >variable.cpp
[[ $(g++ "${strict[@]}" "${on[@]}" -include Tracy.hpp -fsyntax-only variable.cpp 2>&1) == *"non-constant condition"* ]] ||
    fail "a zone takes a variable as its name"
echo "Tracy's headers pass"
