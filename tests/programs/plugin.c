#include <tickline/tickline.h>

void plugin_run(void);

void plugin_run(void) {
    TICKLINE_ZONE("plugin " NAME);
    TICKLINE_MESSAGE("from a plugin");
}

__attribute__((destructor)) static void unloading(void) {
    TICKLINE_ZONE("unloading " NAME);
}
