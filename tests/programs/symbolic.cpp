/* Code for test_symbols.c to find. It prints where its functions are, as "NAME ADDRESS LINE" with
 * the address as the file numbers it, and then waits for its input to end if it has an argument.
 * It is built as an executable, and as a library of which only `report` is run. */
#include <cstdio>
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#define APART __attribute__((noinline))
#define INLINED inline __attribute__((always_inline))

static volatile int calls; /* keeps calls from becoming jumps */

static APART void note(const char *name, int line) {
    char *inside = static_cast<char *>(__builtin_return_address(0)) - 1;
    Dl_info info;
    void *module = nullptr;
    if (dladdr1(inside, &info, &module, RTLD_DL_LINKMAP))
        std::printf("%s %lx %d\n", name,
                    reinterpret_cast<uintptr_t>(inside) - static_cast<link_map *>(module)->l_addr,
                    line);
}

#define NOTE(name) (note(name, __LINE__), calls = calls + 1)

namespace game {

template <typename T> struct world {
    APART void step(T) {
        NOTE("method");
    }
};

namespace {
INLINED void leaf() {
    NOTE("inlined");
}
} // namespace

INLINED void middle(int) {
    NOTE("middle"), leaf();
}

} // namespace game

extern "C" APART void report() {
    game::world<double>().step(calls);
    NOTE("plain"), game::middle(1);
    (void)std::fflush(stdout);
}

int main(int count, char **) {
    report();
    for (char byte; count > 1 && read(0, &byte, 1) > 0;)
        ;
}
