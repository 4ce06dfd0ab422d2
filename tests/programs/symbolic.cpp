/* Code for test_symbols.c to find. It prints places in its functions, as "NAME ADDRESS LINE" with
 * the address as the file numbers it. It is also built as a library, which an argument names. */
#include <cstdio>
#include <dlfcn.h>
#include <link.h>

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

int main(int count, char **arguments) {
    void *library = count > 1 ? dlopen(arguments[1], RTLD_NOW) : nullptr;
    (library ? reinterpret_cast<void (*)()>(dlsym(library, "report")) : report)();
}
