/* Loads, runs and unloads each plugin that it is given. With INLINE it has its own Tickline, and
 * makes the plugins' GPU context; without, their library is the process's first. */
#include "tracy_abi.h"

#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **words) {
#ifdef INLINE
    TICKLINE_ZONE("host");
    ___tracy_emit_gpu_new_context((struct ___tracy_gpu_new_context_data){0, 1, 3, 0, 0});
#endif
    const void *last = NULL;
    for (int i = 1; i < count; i++) {
        void *plugin = dlopen(words[i], RTLD_NOW | RTLD_LOCAL);
        if (!plugin) {
            (void)fprintf(stderr, "%s\n", dlerror());
            return 1;
        }
        const void *(*run)(void);
        *(void **)&run = dlsym(plugin, "run");
        const void *where = run();
        puts(where == last ? "in the same place" : "elsewhere");
        last = where;
        (void)dlclose(plugin);
    }
    return 0;
}
