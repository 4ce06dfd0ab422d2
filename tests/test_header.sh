#!/usr/bin/env bash
# The public header under each compiler and language, with the macros on and off.
# shellcheck source=tests/support.sh
source "$(dirname "$0")/support.sh"

program=$source_dir/tests/programs/every_macro.c
strict=(-Wall -Wextra -Wshadow -Wconversion -Wpedantic -Wundef -Wcast-qual -Werror -I "$source_dir/include")

grep -oE '^#define TICKLINE_[A-Z_]*[A-Z]\(' "$source_dir/include/tickline/tickline.h" | while read -r _ name; do
    grep -qF "$name" "$program" || fail "every_macro.c does not use $name"
done

code_of() {
    objdump -d --no-show-raw-insn "$1" | tail -n +4
}

check_off() {
    local level
    for level in -O0 -O2; do
        "$@" $level "${strict[@]}" -c "$program" -o off.o
        "$@" $level -DBARE -c "$program" -o bare.o
        [[ $(code_of off.o) == "$(code_of bare.o)" ]] || fail "$* $level emits code when off"
        "$1" off.o -o off || fail "$* needs a library when off"
        ./off || fail "$* evaluates arguments when off"
    done
}

check_on() {
    local options status
    for options in -O0 -O2 "-O2 -fPIC" "-O2 -fPIC -masm=intel"; do
        [[ $options != *intel || $(uname -m) == x86_64 ]] || continue
        # shellcheck disable=SC2086 # several options in one
        "$@" $options "${strict[@]}" -DTICKLINE_ENABLE -c "$program" -o on.o
        "$1" on.o "$build_dir/libtickline.a" -lzstd -pthread -o on
        ./on || fail "$* $options evaluates arguments while idle"
        status=0
        expect_zones 13 ./on || status=$?
        ((status == 4)) || fail "$* $options does not evaluate each argument once"
    done
}

# Mistakes must not wait to be found until someone turns the macros on.
check_refusals() {
    local switch statement
    for switch in -UTICKLINE_ENABLE -DTICKLINE_ENABLE; do
        for statement in 'TICKLINE_MESSAGE(words)' 'TICKLINE_ZONE(words)' 'TICKLINE_PLOT(words, 1)' \
            'TICKLINE_PLOT("p", words)' 'TICKLINE_ZONE_INT("i", words)' 'TICKLINE_MESSAGE(1.5)' \
            'TICKLINE_ZONE_TEXT(undeclared)' 'TICKLINE_ZONEF("%d", words)' 'TICKLINE_END(words)'; do
            printf '#include <tickline/tickline.h>\nvoid f(const char *words) { (void)words; %s; }\n' "$statement" >one.c
            if "$@" "${strict[@]}" $switch -fsyntax-only one.c 2>/dev/null; then
                [[ $statement == 'TICKLINE_MESSAGE(words)' ]] || fail "$* $switch accepts $statement"
            else
                [[ $statement != 'TICKLINE_MESSAGE(words)' ]] || fail "$* $switch refuses $statement"
            fi
        done
    done
}

check_macro_names() {
    local switch others
    printf '#include <stddef.h>\n#include <stdint.h>\n' >standard.c
    echo '#include <tickline/tickline.h>' >ours.c
    for switch in -UTICKLINE_ENABLE -DTICKLINE_ENABLE; do
        "$@" -dM -E standard.c | sort >standard.txt
        "$@" $switch -I "$source_dir/include" -dM -E ours.c | sort | comm -13 standard.txt - >ours.txt
        grep -q TICKLINE_ZONE ours.txt
        others=$(grep -v '^#define TICKLINE_' ours.txt) && fail "$* defines $others"
    done
    return 0
}

for compiler in "gcc -x c -std=c11" "clang -x c -std=c11" "g++ -x c++ -std=c++17 -Wold-style-cast" \
    "clang++ -x c++ -std=c++17 -Wold-style-cast"; do
    read -ra words <<<"$compiler"
    check_off "${words[@]}"
    check_on "${words[@]}"
    check_refusals "${words[@]}"
    check_macro_names "${words[@]}"
done

# The names of functions, types, variables and enumerators at file scope, from Clang's syntax tree.
declared() {
    clang "$@" -I "$source_dir/include" -fsyntax-only -fno-color-diagnostics -Xclang -ast-dump |
        grep -E '^[|`]-[A-Za-z]+Decl|EnumConstantDecl' | grep -v ' implicit ' |
        sed -E "s/ '.*//; s/ definition$//; s/.* //" | sort -u
}
declared standard.c >standard.txt
for switch in -UTICKLINE_ENABLE -DTICKLINE_ENABLE; do
    declared $switch ours.c | comm -13 standard.txt - >ours.txt
    grep -qx tickline_zone ours.txt
    others=$(grep -vE '^(tickline|TICKLINE)_' ours.txt) && fail "the header declares $others"
done
echo "the header passes"
