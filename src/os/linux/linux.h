/* Shared by the files of the Linux port.
 *
 * Inside the program they use syscall() where the C library's wrapper is a cancellation point: a
 * zone must not be where a thread gets cancelled. */
#ifndef TL_OS_LINUX_LINUX_H
#define TL_OS_LINUX_LINUX_H

#include "os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static inline int tl_linux_result(long result) {
    return result < 0 ? -errno : (int)result;
}

static inline int tl_linux_open(const char *path, int flags) {
    return tl_linux_result(syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC | O_NOCTTY, 0666));
}

static inline struct timespec tl_linux_timespec(uint64_t ns) {
    return (struct timespec){(time_t)(ns / TL_SECOND), (long)(ns % TL_SECOND)};
}

/* Moves a descriptor out of the program's way. Passes an error through. */
int tl_linux_move_up(int descriptor);

/* Reads the start of a small file as a string; empty if it cannot be read. */
void tl_linux_read_text(const char *path, char *text, size_t size);

/* The same for a file that is read again and again inside the program, where each opening would
 * take the program's next number. */
bool tl_linux_keep_open(tl_os_file *file, const char *path);
void tl_linux_read_kept(tl_os_file *file, const char *path, char *text, size_t size);

/* Inside the program only: that of the module with this address, or empty. Before glibc 2.35 it
 * takes the loader's lock. */
const char *tl_linux_module_path(uintptr_t address);

/* For the tools only: a connected pair of sockets, for reports between parent and child. */
int tl_linux_open_pair(int pair[2]);
/* For the tools only: closes what a child would inherit, or else everything, but for `keep`. */
void tl_linux_close_descriptors(bool everything, int keep);
/* For the tools only: whether it is SIGTERM, or SIGHUP outside nohup. */
bool tl_linux_asks_to_end(int signal);
/* Only a sanitized server has this. A race detector cannot see a bare system call, and would take
 * the next connection to get the descriptor's number for a race with its last use. */
void tl_linux_announce_close(int descriptor) __attribute__((weak));

#endif
