#include <tickline/tickline.h>

#define JOINED(a, b) a##b
#define IN_PLUGIN(letter) JOINED(in_plugin_, letter)

void IN_PLUGIN(LETTER)(void);
void plugin_run(void);

__attribute__((noinline)) void IN_PLUGIN(LETTER)(void) {
    char room[ROOM];
    __asm__ volatile("" : : "r"(room) : "memory");
    TICKLINE_INSTANT_STACK("plugin", 3);
}

void plugin_run(void) {
    IN_PLUGIN(LETTER)();
    __asm__ volatile("");
}

__attribute__((constructor)) static void loading(void) {
    TICKLINE_INSTANT_STACK("loading", 64);
}
