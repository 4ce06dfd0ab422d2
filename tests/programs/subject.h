/* The program that most tests profile. Its first argument names one of its scenes. */
#ifndef TESTS_PROGRAMS_SUBJECT_H
#define TESTS_PROGRAMS_SUBJECT_H

#include <tickline/tickline.h>

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    const char *name;
    void (*play)(void);
} scene;

/* Each file in scenes/ ends with this, around a list of scenes. */
#define SCENES(...)                                                                                \
    __attribute__((constructor)) static void add_these_scenes(void) {                              \
        static const scene these[] = {__VA_ARGS__};                                                \
        add_scenes(these, sizeof these / sizeof *these);                                           \
    }
void add_scenes(const scene *scenes, size_t count);

/* The scene's own arguments, from 0; "" and 0 where there are fewer. */
const char *argument(int index);
long number(int index);

void make_zones(long count); /* each named "unit"; for ever if negative */
void sleep_ms(long ms);
int64_t now_ns(void);
void say(const char *line); /* unbuffered */
void await_input(void);     /* until a byte comes, or the end */
void start_thread(pthread_t *thread, void *(*run)(void *), void *context);

#define REQUIRE(condition) ((condition) ? (void)0 : give_up(#condition, __LINE__))
_Noreturn void give_up(const char *condition, int line);

#endif
