// A program that knows nothing of Tickline, for `run --memory`. It has no frame pointers. Each size
// is used once, so that a test can tell the blocks apart.
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#define FRAME extern "C" __attribute__((noinline))
#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : (std::printf("line %d\n", __LINE__), std::exit(90)))

// NOLINTBEGIN(clang-analyzer-unix.Malloc, clang-analyzer-cplusplus.NewDeleteLeaks): on purpose

static void *volatile kept;
static volatile size_t too_much = SIZE_MAX / 2, nothing;

static void *keep(void *block, uintptr_t alignment = 16) {
    REQUIRE(block && reinterpret_cast<uintptr_t>(block) % alignment == 0);
    return kept = block;
}

struct alignas(256) wide {
    char bytes[2048];
};

FRAME void whole_family() {
    void *block = nullptr;
    errno = EDOM;
    keep(std::malloc(1001));
    REQUIRE(static_cast<char *>(keep(std::calloc(2, 501)))[1001] == 0);
    keep(std::realloc(keep(std::realloc(nullptr, 1003)), 1004));
    keep(reallocarray(keep(std::malloc(1005)), 2, 503));
    REQUIRE(posix_memalign(&block, 64, 1007) == 0);
    keep(block, 64);
    keep(std::aligned_alloc(16, 1008));
    keep(memalign(128, 1009), 128);
    keep(valloc(1010), 4096);
    keep(pvalloc(1011), 4096);
    keep(new char[1012]);
    keep(new wide, 256);
    delete[] static_cast<char *>(keep(new char[1013]));
    std::free(keep(std::malloc(1014)));
    REQUIRE(!std::realloc(keep(std::malloc(1015)), nothing));
    std::free(nullptr);
    REQUIRE(*static_cast<volatile int *>(&errno) == EDOM);

    // Failures allocate nothing, and free nothing.
    REQUIRE(!(kept = std::malloc(too_much)) && errno == ENOMEM);
    REQUIRE(!(kept = std::calloc(too_much, 4)));
    REQUIRE(!(kept = std::realloc(keep(std::malloc(1016)), too_much)));
    errno = 0;
    REQUIRE(!(kept = reallocarray(keep(std::malloc(1017)), too_much, 4)) && errno == ENOMEM);
    REQUIRE(posix_memalign(&block, 3, 1018) == EINVAL);
}

static void drop(void *block) {
    std::free(block);
    keep(std::malloc(3002));
}

FRAME void *churn(void *key) {
    static void *shared;
    for (int i = 0; i < 5000; i++) // most are freed by another thread
        std::free(__atomic_exchange_n(&shared, std::realloc(keep(std::malloc(30)), 300),
                                      __ATOMIC_SEQ_CST));
    pthread_setspecific(*static_cast<pthread_key_t *>(key), keep(std::malloc(3001)));
    return nullptr;
}

FRAME void threads() {
    pthread_key_t key;
    pthread_key_create(&key, drop);
    pthread_t all[4];
    for (pthread_t &thread : all)
        REQUIRE(pthread_create(&thread, nullptr, churn, &key) == 0);
    for (pthread_t thread : all)
        pthread_join(thread, nullptr);
}

FRAME void children(char *self) {
    void *inherited = keep(std::malloc(4001));
    for (int i = 0; i < 2; i++) {
        int status;
        if (fork() == 0) {
            std::free(inherited);
            keep(std::malloc(4002));
            if (i)
                execl(self, self, "none", nullptr);
            _exit(0);
        }
        REQUIRE(wait(&status) > 0 && status == 0);
    }
}

FRAME void plugin(const char *path) {
    void *module = dlopen(path, RTLD_NOW);
    REQUIRE(module);
    keep(reinterpret_cast<void *(*)()>(dlsym(module, "allocate_in_plugin"))());
    REQUIRE(dlclose(module) == 0);
}

static void give_up(int number) {
    struct sigaction own;
    REQUIRE(sigaction(number, nullptr, &own) == 0 && own.sa_handler == give_up);
    REQUIRE((own.sa_flags & (SA_SIGINFO | SA_NODEFER)) == SA_NODEFER);
    REQUIRE(signal(number, SIG_DFL) == give_up);
    (void)raise(number);
}

// It must find only its own handlers.
FRAME void crash_with_handler() {
    struct sigaction action = {}, before;
    action.sa_handler = give_up;
    action.sa_flags = SA_NODEFER;
    REQUIRE(signal(SIGBUS, SIG_IGN) == SIG_DFL);
#ifdef __GLIBC__
    REQUIRE(__sysv_signal(SIGFPE, give_up) == SIG_DFL);
#endif
    REQUIRE(sigaction(SIGSEGV, &action, &before) == 0 && before.sa_handler == SIG_DFL);
    REQUIRE(!(before.sa_flags & (SA_SIGINFO | SA_ONSTACK)));

    // The handlers are taken out and put back in a child, which must have the latest flags.
    REQUIRE(signal(SIGILL, give_up) == SIG_DFL && sigaction(SIGILL, &action, nullptr) == 0);
    if (fork() == 0)
        _exit(sigaction(SIGILL, nullptr, &before) != 0 || !(before.sa_flags & SA_NODEFER));
    int status;
    REQUIRE(wait(&status) > 0 && status == 0);

    kept = reinterpret_cast<void *>(0x1234);
    *static_cast<volatile char *>(kept) = 1;
}

FRAME void before_everything() {
    keep(std::malloc(5001));
}
__attribute__((used, section(".preinit_array"))) static void (*const first)() = before_everything;

FRAME __attribute__((destructor)) void after_main() {
    keep(std::malloc(5002));
}

int main(int, char **words) {
    REQUIRE(errno == 0);
    if (std::strcmp(words[1], "family") == 0)
        whole_family();
    if (std::strcmp(words[1], "threads") == 0)
        threads();
    if (std::strcmp(words[1], "children") == 0)
        children(words[0]);
    if (std::strcmp(words[1], "plugin") == 0)
        plugin(words[2]);
    if (std::strcmp(words[1], "crash") == 0)
        crash_with_handler();
    if (std::strcmp(words[1], "twice") == 0) {
        std::free(keep(std::malloc(60)));
        std::free(kept);
    }
    return 0;
}

// NOLINTEND(clang-analyzer-unix.Malloc, clang-analyzer-cplusplus.NewDeleteLeaks)
