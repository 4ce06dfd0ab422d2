// A plugin that a careless guest would break: its thread-local storage is far too large for the
// loader's static reserve, and its zones are in functions that the compiler may emit many times.
#include <tickline/tickline.h>

struct system_of_things {
    void step() {
        TICKLINE_ZONE("in a class");
    }
};

template <int> void generic() {
    TICKLINE_BEGIN(zone, "in a template");
    TICKLINE_END(zone);
}

thread_local char scratch[65536];

extern "C" void plugin_run() {
    scratch[0]++;
    system_of_things().step();
    generic<1>();
}
