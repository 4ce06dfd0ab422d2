#include "os/outlet.h"

#include "os/linux/linux.h"

/* Such as /dev/stdout. Whoever opened that file expects the data in it, not in one of its name. */
static bool names_descriptor(const char *path) {
    static const char *const starts[] = {"/dev/std", "/dev/fd/", "/proc/"};
    for (size_t i = 0; i < TL_COUNT(starts); i++)
        if (strncmp(path, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

static int open_descriptor(tl_os_outlet *self, const char *path) {
    if (strcmp(path, "-") == 0)
        return tl_linux_result(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3));
    int result = names_descriptor(path) ? -ESPIPE : tl_os_draft_open(&self->draft, path);
    if (result == -ESPIPE)
        return tl_linux_open(path, O_WRONLY | O_TRUNC);
    return result < 0 ? result : tl_linux_result(fcntl(self->draft.descriptor, F_DUPFD_CLOEXEC, 3));
}

static ssize_t write_bytes(void *context, const char *bytes, size_t size) {
    tl_os_outlet *self = context;
    if (!self->error)
        self->error = tl_os_write(self->descriptor, bytes, size);
    return self->error ? 0 : (ssize_t)size;
}

int tl_os_outlet_open(tl_os_outlet *outlet, const char *path) {
    *outlet = (tl_os_outlet){.draft.descriptor = -1};
    int result = outlet->descriptor = open_descriptor(outlet, path);
    if (result >= 0 && (outlet->stream = fopencookie(
                            outlet, "w", (cookie_io_functions_t){.write = write_bytes}))) {
        outlet->is_terminal = isatty(outlet->descriptor);
        return 0;
    }
    tl_os_close(outlet->descriptor);
    tl_os_draft_close(&outlet->draft);
    return result < 0 ? result : -ENOMEM;
}

int tl_os_outlet_close(tl_os_outlet *outlet, bool keep) {
    (void)fclose(outlet->stream);
    int result = outlet->error;
    if (close(outlet->descriptor) != 0 && errno != EINTR && !result)
        result = -errno;
    if (keep && !result && outlet->draft.descriptor >= 0)
        result = tl_os_draft_publish(&outlet->draft);
    tl_os_draft_close(&outlet->draft);
    return result;
}
