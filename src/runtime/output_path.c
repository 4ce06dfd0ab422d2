/* Which file a process writes, so that none ever writes over another's.
 *
 * The first process takes the name it was given. Its children inherit that name with ".%p" put in,
 * and a name with a process id never replaces a file: ids come round again, and exec keeps them. */
#include "runtime/output.h"

#include <errno.h>

#define EXTENSION ".tick"

typedef struct {
    char *data;
    size_t size, capacity;
} line;

/* Keeps the line terminated; `size` goes on counting when it no longer fits. */
static void add(line *out, const char *text, size_t size) {
    if (out->size + size < out->capacity) {
        memcpy(out->data + out->size, text, size);
        out->data[out->size + size] = '\0';
    }
    out->size += size;
}

static void add_number(line *out, uint32_t number) {
    uint32_t unit = 1;
    while (number / unit >= 10)
        unit *= 10;
    for (; unit; unit /= 10)
        add(out, &"0123456789"[number / unit % 10], 1);
}

/* Replaces %p by the process id, with "-2" and so on after it from the second attempt. */
static int open_expanded(tl_output_place *place, const char *pattern, uint32_t attempt) {
    line path = {place->path, 0, sizeof place->path};
    if (pattern[0] != '/' && tl_os_working_directory(path.data, path.capacity)) {
        path.size = strlen(path.data);
        add(&path, "/", path.size > 1);
    }
    for (const char *at = pattern; *at; at++) {
        if (at[0] != '%' || at[1] != 'p') {
            add(&path, at, 1);
            continue;
        }
        at++;
        add_number(&path, tl_os_process_id());
        if (attempt > 1) {
            add(&path, "-", 1);
            add_number(&path, attempt);
        }
    }
    return path.size < path.capacity
               ? tl_os_output_open(&place->file, place->path, strstr(pattern, "%p") != NULL)
               : -ENAMETOOLONG;
}

int tl_output_place_open(tl_output_place *place, const char *pattern) {
    line assignment = {place->for_children, 0, sizeof place->for_children};
    add(&assignment, TL_OUTPUT_VARIABLE "=", sizeof TL_OUTPUT_VARIABLE);
    const char *with_id = assignment.data + assignment.size;
    size_t size = strlen(pattern), stem = size;
    bool has_id = strstr(pattern, "%p") != NULL;
    if (size > strlen(EXTENSION) && strcmp(pattern + size - strlen(EXTENSION), EXTENSION) == 0)
        stem -= strlen(EXTENSION);
    add(&assignment, pattern, stem);
    add(&assignment, ".%p", has_id ? 0 : 3);
    add(&assignment, pattern + stem, size - stem);

    int result = has_id ? -EEXIST : open_expanded(place, pattern, 1);
    bool taken = result == -EBUSY;
    for (uint32_t attempt = 1; (result == -EEXIST || result == -EBUSY) && attempt <= 10000;
         attempt++)
        result = open_expanded(place, with_id, attempt);
    if (taken && result == 0)
        tl_os_warn("another process is writing ", pattern, ", so this one writes ", place->path,
                   NULL);
    return result;
}
