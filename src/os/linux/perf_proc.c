/* Threads and mappings as they are now, through proc(5). */
#include "os/linux/linux.h"
#include "os/perf.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>

void tl_os_threads_list(uint32_t process_id, tl_buffer *ids) {
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%u/task", process_id);
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        uint32_t id = (uint32_t)strtoul(entry->d_name, NULL, 10);
        if (id)
            tl_buffer_add(ids, &id, sizeof id);
    }
    if (folder)
        (void)closedir(folder);
}

static const char *skip_fields(const char *at, int count) {
    while (count--) {
        at += strcspn(at, " ");
        at += strspn(at, " ");
    }
    return at;
}

bool tl_os_thread_describe(uint32_t process_id, uint32_t thread_id, tl_os_thread *thread) {
    *thread = (tl_os_thread){.own_id = thread_id};
    char path[64], text[4096];
    (void)snprintf(path, sizeof path, "/proc/%u/task/%u/stat", process_id, thread_id);
    tl_linux_read_text(path, text, sizeof text);
    /* The name may hold anything. After it comes field 3, the state; field 39 is the CPU. */
    const char *name = strchr(text, '('), *end = strrchr(text, ')');
    if (!name || end < name || !end[1] || end[2] == 'Z' || end[2] == 'X')
        return false;
    memcpy(thread->name, name + 1, tl_min((size_t)(end - name - 1), sizeof thread->name - 1));
    thread->is_blocked = end[2] != 'R';
    thread->cpu = (uint32_t)strtoul(skip_fields(end + 2, 39 - 3), NULL, 10);

    (void)snprintf(path, sizeof path, "/proc/%u/task/%u/status", process_id, thread_id);
    tl_linux_read_text(path, text, sizeof text);
    char *at = strstr(text, "\nNSpid:"); /* from our namespace inwards */
    for (at = at ? at + strlen("\nNSpid:") : NULL; at && *at == '\t';)
        thread->own_id = (uint32_t)strtoul(at, &at, 10);
    return true;
}

void tl_os_process_program(uint32_t process_id, char path[TL_OS_PATH_SIZE]) {
    char link[64];
    (void)snprintf(link, sizeof link, "/proc/%u/exe", process_id);
    ssize_t size = readlink(link, path, TL_OS_PATH_SIZE - 1);
    path[size > 0 ? size : 0] = '\0';
}

/* A line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH". */
void tl_os_mappings_visit(uint32_t thread_id,
                          void (*visit)(void *context, const tl_os_mapping *mapping),
                          void *context) {
    char path[64], *line = NULL;
    (void)snprintf(path, sizeof path, "/proc/%u/maps", thread_id);
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    for (size_t room = 0; getline(&line, &room, file) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        char *dash;
        tl_os_mapping mapping = {.start = strtoull(line, &dash, 16),
                                 .offset = strtoull(skip_fields(line, 2), NULL, 16),
                                 .inode = strtoull(skip_fields(line, 4), NULL, 10),
                                 .path = skip_fields(line, 5)};
        const char *permissions = skip_fields(line, 1);
        if (*dash != '-' || strlen(permissions) < 4 || permissions[2] != 'x')
            continue;
        mapping.size = strtoull(dash + 1, NULL, 16) - mapping.start;
        if (mapping.path[0] != '/' && strcmp(mapping.path, "[vdso]") != 0)
            mapping.path = "";
        visit(context, &mapping);
    }
    free(line);
    (void)fclose(file);
}
