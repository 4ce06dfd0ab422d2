/* For `run --memory`: a plugin; with OWN_ALLOCATOR, an allocator to preload; with WITH_MAIN, a
 * program to link statically, or with a sanitizer. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef OWN_ALLOCATOR
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

/* The C library's free would abort on these blocks. calloc and realloc are built on malloc. */
static _Alignas(16) char heap[1 << 30];
static _Atomic size_t used;

void *malloc(size_t size) {
    char *block = heap + atomic_fetch_add(&used, size / 16 * 16 + 32) + 16;
    memcpy(block - 16, &size, sizeof size);
    return block;
}

void free(void *block) {
    (void)block;
}

void *calloc(size_t count, size_t size) {
    return malloc(count * size);
}

void *realloc(void *old, size_t size) {
    size_t before = 0;
    if (old)
        memcpy(&before, (char *)old - 16, sizeof before);
    void *block = memcpy(malloc(size), old ? old : heap, before < size ? before : size);
    free(old);
    return block;
}

__attribute__((destructor)) static void say_if_used(void) {
    if (used && strcmp(program_invocation_short_name, "allocating") == 0)
        (void)!write(STDOUT_FILENO, "own allocator\n", 14);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
#else

void *allocate_in_plugin(void) {
    char *block = malloc(6001);
    if (block)
        *block = 1;
    return block;
}

#endif

#ifdef WITH_MAIN
static void *look_at_signal_stack(void *stack) {
    return sigaltstack(NULL, stack) == 0 ? stack : NULL;
}

int main(void) {
    pthread_t thread;
    stack_t stack = {0};
    if (pthread_create(&thread, NULL, look_at_signal_stack, &stack) != 0 ||
        pthread_join(thread, NULL) != 0)
        return 1;
    printf("signal stack of %zu bytes\n", stack.ss_size);
    free(allocate_in_plugin());
    return 7;
}
#endif
