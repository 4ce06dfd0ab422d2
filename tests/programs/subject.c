#include "subject.h"

#include <errno.h>
#include <time.h>

static int argument_count;
static char **arguments;

static scene all_scenes[256];
static size_t scene_count;

void add_scenes(const scene *scenes, size_t count) {
    REQUIRE(scene_count + count <= sizeof all_scenes / sizeof *all_scenes);
    for (const scene *added = scenes; added < scenes + count; added++) {
        for (size_t i = 0; i < scene_count; i++)
            REQUIRE(strcmp(all_scenes[i].name, added->name) != 0);
        all_scenes[scene_count++] = *added;
    }
}

const char *argument(int index) {
    return index + 2 < argument_count ? arguments[index + 2] : "";
}

long number(int index) {
    return strtol(argument(index), NULL, 10);
}

void make_zones(long count) {
    while (count--) {
        TICKLINE_ZONE("unit");
    }
}

void sleep_ms(long ms) {
    struct timespec left = {ms / 1000, ms % 1000 * 1000000};
    while (nanosleep(&left, &left) != 0)
        ;
}

int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

void say(const char *line) {
    char text[256];
    size_t size = strlen(line);
    memcpy(text, line, size + 1);
    text[size] = '\n';
    REQUIRE(write(STDOUT_FILENO, text, size + 1) > 0);
}

void await_input(void) {
    char byte;
    while (read(STDIN_FILENO, &byte, 1) < 0 && errno == EINTR)
        ;
}

void start_thread(pthread_t *thread, void *(*run)(void *), void *context) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, (size_t)1 << 20);
    REQUIRE(pthread_create(thread, &attributes, run, context) == 0);
    pthread_attr_destroy(&attributes);
}

void give_up(const char *condition, int line) {
    (void)fprintf(stderr, "subject: line %d: failed: %s (errno %d)\n", line, condition, errno);
    _exit(90);
}

int main(int count, char **words) {
    REQUIRE(errno == 0); /* as the C standard has it at the start */
    argument_count = count;
    arguments = words;
    for (size_t i = 0; count > 1 && i < scene_count; i++) {
        if (strcmp(all_scenes[i].name, words[1]) == 0) {
            all_scenes[i].play();
            return 0;
        }
    }
    give_up("the scene is known", __LINE__);
}
