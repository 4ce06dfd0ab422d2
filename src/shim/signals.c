/* Keeps the crash handlers out of sight. A program that was not built with Tickline may act on what
 * it finds there: Java's virtual machine leaves its faults to any handler that came before its own,
 * and Rust's runtime installs none over another. */
#include "os/preload.h"
#include "runtime/crash.h"
#include "runtime/runtime.h"
#include "shim/own.h"

#include <signal.h>

static tl_os_function *find_next(tl_os_function *_Atomic *known, const char *name) {
    if (!*known) {
        TL_KEEP_ERRNO;
        TL_SHIM_AS_TICKLINE;
        *known = tl_os_preloaded_next(name);
    }
    return *known;
}

/* NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name) */

/* The linker sends the library's own calls here. */
int __wrap_sigaction(int number, const struct sigaction *action, struct sigaction *before) {
    static tl_os_function *_Atomic known;
    return ((__typeof__(&sigaction))find_next(&known, "sigaction"))(number, action, before);
}

static void step_in_front(int number) {
    TL_KEEP_ERRNO;
    if (tl_os_crash_is_signal(number))
        tl_crash_step_in_front();
}

TL_SHIM_EXPORTED int sigaction(int number, const struct sigaction *action,
                               struct sigaction *before) {
    int result = __wrap_sigaction(number, action, before);
    if (result == 0 && before)
        tl_os_crash_look_behind(number, before);
    if (result == 0 && action)
        step_in_front(number);
    return result;
}

static sighandler_t install(tl_os_function *next, int number, sighandler_t handler) {
    struct sigaction before = {.sa_handler = ((__typeof__(&signal))next)(number, handler)};
    if (before.sa_handler != SIG_ERR) {
        tl_os_crash_look_behind(number, &before);
        step_in_front(number);
    }
    return before.sa_handler;
}

static tl_os_function *_Atomic next_signal;

TL_SHIM_EXPORTED sighandler_t signal(int number, sighandler_t handler) {
    return install(find_next(&next_signal, "signal"), number, handler);
}

#ifdef __GLIBC__
static tl_os_function *_Atomic next_strict_signal;

/* What `signal` means in a program that is compiled as strict ISO C. */
TL_SHIM_EXPORTED sighandler_t __sysv_signal(int number, sighandler_t handler) {
    return install(find_next(&next_strict_signal, "__sysv_signal"), number, handler);
}
#endif

void __real_tl_os_crash_prepare_thread(void **stack);

/* AddressSanitizer allocates on a new thread before it gives that a signal stack. It would take
 * ours for its own, and unmap it as the thread ends. */
void __wrap_tl_os_crash_prepare_thread(void **stack) {
    if (!tl_os_preloaded_has_sanitizer())
        __real_tl_os_crash_prepare_thread(stack);
}

/* NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name) */

/* A handler may be the first to call them, and must not have to look them up. */
__attribute__((constructor)) static void find_all(void) {
    TL_KEEP_ERRNO;
    (void)__wrap_sigaction(SIGSEGV, NULL, NULL);
    (void)find_next(&next_signal, "signal");
#ifdef __GLIBC__
    (void)find_next(&next_strict_signal, "__sysv_signal");
#endif
}
