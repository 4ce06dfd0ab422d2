#!/usr/bin/env bash
# The helpers' headers under each compiler and language: off, on, and in a plugin. After the two
# folders come the paths of OpenCL's library and, if there is CUDA, of its runtime and its headers.
# shellcheck source=tests/support.sh
source "$(dirname "$0")/../support.sh"

program=$source_dir/tests/gpu/every_helper.c
strict=(-Wall -Wextra -Wshadow -Wconversion -Wpedantic -Wundef -Wcast-qual -Werror -I "$source_dir/include")
libraries=("$3")
if (($# > 3)); then
    libraries+=("$4" "-Wl,-rpath,$(dirname "$4")")
    strict+=(-DWITH_CUDA -isystem "$5")
fi

code_of() {
    objdump -d --no-show-raw-insn "$1" | tail -n +4
}

check_off() {
    "$@" -O0 "${strict[@]}" "$program" -o off || fail "$* needs a library when off"
    ./off || fail "$* evaluates arguments when off"
    echo 'int main(void) { return 0; }' >bare.c
    "$@" -O2 -c bare.c -o bare.o
    "$@" -O2 "${strict[@]}" -c "$program" -o off.o
    [[ $(code_of off.o) == "$(code_of bare.o)" ]] || fail "$* emits code when off"
}

# Neither Vulkan's library nor GL's is linked.
check_on() {
    local status=0
    "$@" "${strict[@]}" -DTICKLINE_ENABLE -c "$program" -o on.o
    "$1" on.o "$build_dir/libtickline.a" -lzstd -pthread "${libraries[@]}" -o on
    ./on || fail "$* evaluates arguments while idle"
    TICKLINE_OUTPUT=on.tick ./on || status=$?
    ((status == 24)) || fail "$* does not evaluate each context once"
}

check_plugin() {
    "$@" "${strict[@]}" -DTICKLINE_ENABLE -DTICKLINE_PLUGIN -c "$program" -o plugin.o
    "$1" plugin.o "${libraries[@]}" -o alone || fail "$*: a plugin needs a symbol of ours"
    TICKLINE_OUTPUT=none.tick ./alone || fail "$* evaluates arguments with no host"
}

for compiler in "gcc -x c -std=c11" "clang -x c -std=c11" "g++ -x c++ -std=c++17 -Wold-style-cast" \
    "clang++ -x c++ -std=c++17 -Wold-style-cast"; do
    read -ra words <<<"$compiler"
    check_off "${words[@]}"
    check_on "${words[@]}"
    check_plugin "${words[@]}"
done

for switch in -UTICKLINE_ENABLE -DTICKLINE_ENABLE; do
    for name in '"literal"' words; do
        printf '#include <tickline/opengl.h>\nvoid f(const char *words) { (void)words; TICKLINE_OPENGL_ZONE(0, %s); }\n' "$name" >one.c
        if gcc "${strict[@]}" $switch -fsyntax-only one.c 2>/dev/null; then
            [[ $name != words ]] || fail "$switch accepts a name that is no literal"
        else
            [[ $name == words ]] || fail "$switch refuses a literal"
        fi
    done
done

nm -Du "$build_dir/libtickline.so" | grep -E ' (vk|gl|egl|cl|cu|cuda)[A-Z]' && fail "libtickline needs a GPU's library"
echo "the helpers' headers pass"
