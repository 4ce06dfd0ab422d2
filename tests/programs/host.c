/* Loads, runs and unloads each plugin named, three times over, then leaves the last one loaded. It
 * is linked without -rdynamic, so plugins cannot see its symbols. */
#include <tickline/tickline.h>

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static void (*plugin_run)(void);

static void *load(const char *path) {
    void *plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!plugin) {
        (void)fprintf(stderr, "%s\n", dlerror());
        exit(1);
    }
    *(void **)&plugin_run = dlsym(plugin, "plugin_run");
    return plugin;
}

static void *call(void *unused) {
    TICKLINE_ZONE("host");
    plugin_run();
    return unused;
}

int main(int count, char **paths) {
    for (int round = 0; round < 3; round++) {
        for (int i = 1; i < count; i++) {
            void *plugin = load(paths[i]);
            call(NULL);
            pthread_t thread;
            if (pthread_create(&thread, NULL, call, NULL) || pthread_join(thread, NULL) ||
                dlclose(plugin))
                return 1;
        }
    }
    printf("%s\n", dlopen(paths[count - 1], RTLD_NOW | RTLD_NOLOAD) ? "pinned" : "unloaded");
    load(paths[count - 1]);
    return 0;
}
