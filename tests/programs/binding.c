/* Uses libtickline as another language would: no header, only the exported names. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *library;

static void *find(const char *name) {
    void *function = dlsym(library, name);
    if (!function) {
        (void)fprintf(stderr, "%s\n", dlerror());
        exit(1);
    }
    return function;
}

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a type and a parameter list */
#define CALL(result, name, parameters) (*(result(**) parameters)(void *[]){find("tickline_" #name)})

typedef void *site;
typedef const char *text;
typedef uint64_t u64;

static pthread_barrier_t barrier;
static uint32_t other_id;

static site once(void *storage, text name, uint32_t line) {
    return CALL(site, site_once, (void *, void *, text, text, text, uint32_t, uint32_t))(
        storage, NULL, name, "script", "game.lua", line, 0);
}

static void *be_named(void *named) {
    other_id = CALL(uint32_t, thread_id, (void))();
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    CALL(void, instant, (site))(named);
    return NULL;
}

/* Every kind of event once, which makes five zones. */
static void use(site one) {
    uint32_t zone = CALL(uint32_t, zone_begin, (site))(one);
    CALL(void, zone_text, (uint32_t, text, size_t))(zone, "words and more", 5);
    CALL(void, zone_color, (uint32_t, uint32_t))(zone, 0x0000ff);
    CALL(void, zone_int, (uint32_t, site, int64_t))(zone, one, -5);
    zone = CALL(uint32_t, zone_next, (uint32_t, site))(zone, one);
    CALL(void, zone_real, (uint32_t, site, double))(zone, one, 0.5);
    CALL(void, zone_end, (uint32_t))(zone);
    CALL(void, zone_push, (site))(one);
    if (one)
        CALL(void, zone_string, (uint32_t, site, text, size_t))
    (CALL(uint32_t, zone_innermost, (void))(), one, "pushed", SIZE_MAX);
    CALL(void, zone_pop, (void))();
    u64 now_ns = CALL(u64, now_ns, (void))();
    CALL(void, track_zone, (text, site, u64, u64))("queue", one, now_ns, now_ns + 700);
    CALL(void, track_zone, (text, site, u64, u64))("queue", one, now_ns - 300, now_ns + 200);
    CALL(void, frame_begin, (site))(one);
    CALL(void, frame_image, (site, text, uint32_t, uint32_t, uint32_t, int))
    (one, "rgba", 1, 1, 0, 0);
    CALL(void, frame_end, (site))(one);
    CALL(void, frame_mark, (site))(one);
    CALL(void, plot_configure, (site, int, int, uint32_t))(one, 1, 16, 0);
    CALL(void, plot_real, (site, double))(one, 1.5);
    CALL(void, plot_int, (site, int64_t))(one, -2);
    CALL(void, plot_uint, (site, u64))(one, 3);
    CALL(void, message, (site, int, uint32_t, text, size_t))(one, 4, 0, "careful", SIZE_MAX);
    CALL(void, process_instant, (site))(one);
    CALL(void, flow_begin, (site, u64))(one, 1);
    CALL(void, flow_step, (site, u64))(one, 1);
    CALL(void, flow_end, (site, u64))(one, 1);
    CALL(void, async_begin, (site, u64))(one, 1);
    CALL(void, async_end, (site, u64))(one, 1);
    CALL(void, fiber_enter, (site, u64))(one, 1);
    CALL(void, fiber_leave, (void))();
    CALL(void, fiber_end, (u64))(1);
    CALL(void, memory_alloc, (site, u64, u64))(one, 16, 10);
    CALL(void, memory_realloc_begin, (site, u64))(one, 16);
    CALL(void, memory_realloc_end, (site, u64, u64))(one, 32, 30);
    CALL(void, memory_free, (site, u64))(one, 32);
    CALL(void, memory_discard, (site))(one);
    CALL(void, lock_create, (site, u64))(one, 8);
    CALL(void, lock_tried, (site, u64, int, int))(one, 8, 0, 0);
    CALL(void, lock_wait, (site, u64, int))(one, 8, 1);
    CALL(void, lock_obtained, (site, u64, int))(one, 8, 1);
    CALL(void, lock_mark, (site, u64))(one, 8);
    CALL(void, lock_released, (site, u64, int))(one, 8, 1);
    CALL(void, lock_destroy, (u64))(8);
}

static site register_site(text name, uint32_t line) {
    return CALL(site, site_register, (void *, text, text, text, uint32_t, uint32_t))(
        NULL, name, "script", "game.lua", line, 0);
}

int main(int count, char **arguments) {
    if (count != 3 || !(library = dlopen(arguments[1], RTLD_NOW)))
        return 1;
    char name[4200] = "registered";
    site registered = register_site(name, 7);
    if (register_site("registered", 7) != registered || register_site(name, 8) == registered)
        return 2;
    strcpy(name, "once"); /* NOLINT(clang-analyzer-security.insecureAPI.strcpy) */
    u64 storage[7];
    if (strcmp(arguments[2], "invalid") == 0) {
        memset(name, 'x', sizeof name - 1);
        site made = registered;
        for (uint32_t line = 0; made; line++)
            made = register_site(name, line);
        use(made);
        CALL(void, zone_end, (uint32_t))(CALL(uint32_t, zone_begin, (site))(registered));
        return 0;
    }
    use(strcmp(arguments[2], "once") == 0 ? once(storage, name, 7) : registered);

    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, be_named, CALL(site, string_register, (text))("a string"));
    pthread_barrier_wait(&barrier);
    CALL(void, thread_name, (uint32_t, text, size_t))(other_id, "named by main", SIZE_MAX);
    CALL(void, thread_group, (uint32_t, text, size_t))(other_id, "helpers", SIZE_MAX);
    pthread_barrier_wait(&barrier);
    pthread_join(thread, NULL);
    CALL(void, app_info, (text, size_t))("a binding", SIZE_MAX);
    return 0;
}
