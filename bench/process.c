#include "process.h"

#include <fcntl.h>
#include <math.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static _Noreturn void fail(const char *what) {
    perror(what);
    exit(2);
}

double now_s(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

pid_t start_command(const char *const *command, int input, int output, int errors) {
    pid_t child = fork();
    if (child != 0)
        return child;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    dup2(input, STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
    for (; command[1] && strchr(*command, '='); command++)
        putenv((char *)*command);
    execvp(*command, (char *const *)command);
    fail(*command);
}

static void read_text(const char *format, long id, char *text, size_t size) {
    char path[96];
    (void)snprintf(path, sizeof path, format, id, id);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = file < 0 ? 0 : read(file, text, size - 1);
    text[got > 0 ? got : 0] = '\0';
    if (file >= 0)
        close(file);
}

/* The kernel keeps only the largest peak of a process and its children, so theirs are sampled. */
static double children_peak_mib(pid_t parent) {
    char children[256], status[2048], *next = children;
    read_text("/proc/%ld/task/%ld/children", parent, children, sizeof children);
    double sum = 0;
    for (long id; (id = strtol(next, &next, 10)) > 0;) {
        read_text("/proc/%ld/status", id, status, sizeof status);
        const char *peak = strstr(status, "VmHWM:");
        sum += peak ? strtod(peak + strlen("VmHWM:"), NULL) / 1024 : 0;
    }
    return sum;
}

static double seconds(struct timeval time) {
    return (double)time.tv_sec + (double)time.tv_usec * 1e-6;
}

cost run_together(const char *const *first, const char *const *second) {
    sigset_t ended;
    sigemptyset(&ended);
    sigaddset(&ended, SIGCHLD);
    sigprocmask(SIG_BLOCK, &ended, NULL);
    int output = memfd_create("output", MFD_CLOEXEC), errors = memfd_create("errors", MFD_CLOEXEC);
    cost result = {.wall_s = -now_s()};
    pid_t leader = start_command(first, STDIN_FILENO, output, errors),
          other = second ? start_command(second, STDIN_FILENO, errors, errors) : 0;
    if (leader < 0 || other < 0)
        fail("fork");

    double children_mib = 0;
    for (int running = second ? 2 : 1, status; running;) {
        struct rusage usage;
        pid_t done = wait4(-1, &status, WNOHANG, &usage);
        if (done <= 0) {
            sigtimedwait(&ended, NULL, &(struct timespec){0, 20000000});
            double mib = children_peak_mib(leader);
            children_mib = mib > children_mib ? mib : children_mib;
            continue;
        }
        if (status != 0) {
            (void)!pread(errors, result.output, sizeof result.output - 1, 0);
            (void)fprintf(stderr, "bench: %s failed (status %#x)\n%s", *first, status,
                          result.output);
            exit(2);
        }
        running--;
        double cpu_s = seconds(usage.ru_utime) + seconds(usage.ru_stime),
               peak_mib = (double)usage.ru_maxrss / 1024;
        result.cpu_s += cpu_s;
        result.peak_mib += peak_mib;
        if (done == other) {
            result.second_cpu_s = cpu_s;
            result.second_peak_mib = peak_mib;
        }
    }
    result.wall_s += now_s();
    result.peak_mib += children_mib;
    (void)!pread(output, result.output, sizeof result.output - 1, 0);
    close(output);
    close(errors);
    return result;
}

double figure_after(const char *text, const char *key) {
    const char *at = strstr(text, key);
    return at ? strtod(at + strlen(key), NULL) : INFINITY;
}

static void write_text(const char *path, const char *format, unsigned id) {
    int file = open(path, O_WRONLY | O_CLOEXEC);
    if (file < 0 || dprintf(file, format, id) < 0)
        fail(path);
    close(file);
}

void leave_network(void) {
    unsigned user = geteuid(), group = getegid();
    if (unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0)
        fail("bench: Tracy broadcasts, so it runs only in a network namespace; unshare");
    write_text("/proc/self/setgroups", "deny", 0);
    write_text("/proc/self/uid_map", "0 %u 1", user);
    write_text("/proc/self/gid_map", "0 %u 1", group);
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    int control = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (ioctl(control, SIOCSIFFLAGS, &loopback) != 0)
        fail("bench: bringing loopback up");
    close(control);
}
