/* Stacks in C++, through the shared library; and everything else that unwinds, once stacks have
 * been taken. It prints what was cleaned up. */
#include <tickline/tickline.hpp>

#include <cstdio>
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#define APART extern "C" __attribute__((noinline))

struct cleanup {
    const char *name;
    __attribute__((always_inline)) ~cleanup() {
        tickline::zone zone{name, tickline::stack{1}};
        std::printf("%s\n", name);
    }
};

APART void throws() {
    cleanup guard{"thrown"};
    throw 1; // NOLINT(hicpp-exception-baseclass)
}

APART void *exits(void *) {
    cleanup guard{"exited"};
    pthread_exit(nullptr);
}

APART void *is_cancelled(void *) {
    cleanup guard{"cancelled"};
    pthread_cancel(pthread_self());
    TICKLINE_INSTANT_STACK("no cancellation point", 1);
    for (;;)
        pause();
}

/* As another language would. */
APART void binds() {
    auto *site = tickline_string_register("exported");
    auto plain =
        reinterpret_cast<void (*)(tickline_site *)>(dlsym(RTLD_DEFAULT, "tickline_instant"));
    auto stacked = reinterpret_cast<void (*)(tickline_site *, uint32_t, uint32_t)>(
        dlsym(RTLD_DEFAULT, "tickline_instant_stack"));
    plain(site);
    stacked(site, 2, 0);
    stacked(site, 1, 1);
    tickline::zone object{site};
    TICKLINE_ZONE("scoped");
    TICKLINE_ZONE_TEXT("its text");
}

int main() {
    binds();
    try {
        throws();
    } catch (int) {
        std::printf("caught\n");
    }
    void *(*const bodies[])(void *) = {exits, is_cancelled};
    for (auto *body : bodies) {
        pthread_t thread;
        if (pthread_create(&thread, nullptr, body, nullptr) != 0 ||
            pthread_join(thread, nullptr) != 0)
            return 1;
    }
    std::printf("libunwind is %s\n", dlsym(RTLD_DEFAULT, "unw_backtrace") ? "exposed"
                                     : dlopen("libunwind.so.8", RTLD_LAZY | RTLD_NOLOAD)
                                         ? "loaded"
                                         : "absent");
}
