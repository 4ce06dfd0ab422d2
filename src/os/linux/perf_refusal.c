/* Why the kernel refuses perf_event_open, and what a user can do about it. Several causes share
 * each errno, so these look at the settings too. */
#include "os/linux/perf.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define FILTER_ADVICE                                                                              \
    "allow the call there, as with docker run --cap-add PERFMON, or "                              \
    "SystemCallFilter=perf_event_open in a systemd unit"
#define RIGHTS_ADVICE "run as root, or give tickline CAP_PERFMON"

long tl_perf_setting(const char *name, long otherwise) {
    char path[128], text[32], *end;
    (void)snprintf(path, sizeof path, "/proc/sys/kernel/%s", name);
    tl_linux_read_text(path, text, sizeof text);
    long value = strtol(text, &end, 10);
    return end == text ? otherwise : value;
}

static bool is_filtered(void) {
    return prctl(PR_GET_SECCOMP, 0, 0, 0, 0) > 0;
}

/* A filter may kill rather than refuse, as systemd's do by default. So a child tries first. */
bool tl_perf_is_fatal(tl_error *why) {
    int line[2];
    if (!is_filtered() || tl_linux_open_pair(line) < 0)
        return false;
    pid_t scout = fork();
    if (scout == 0) {
        (void)prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
        (void)syscall(SYS_perf_event_open, NULL, 0, -1, -1, 0);
        (void)send(line[1], "", 1, MSG_NOSIGNAL);
        _exit(0);
    }
    tl_os_close(line[1]);
    char word;
    bool is_fatal = scout > 0 && TEMP_FAILURE_RETRY(recv(line[0], &word, 1, 0)) == 0;
    tl_os_close(line[0]);
    if (scout > 0)
        (void)TEMP_FAILURE_RETRY(waitpid(scout, NULL, 0));
    return is_fatal &&
           !tl_error_set(why,
                         "a seccomp filter kills whoever calls perf_event_open; " FILTER_ADVICE);
}

static void explain_denial(int error, tl_error *why) {
    long level = tl_perf_setting("perf_event_paranoid", 2);
    const char *text = tl_os_error_text(error);
    if (error == -EACCES && level > 2)
        tl_error_set(why,
                     "the kernel refuses perf_event_open, since kernel.perf_event_paranoid is %ld; "
                     "lower it with sysctl kernel.perf_event_paranoid=2, or " RIGHTS_ADVICE,
                     level);
    else if (error == -EPERM && is_filtered())
        tl_error_set(why, "a seccomp filter refuses perf_event_open (%s); " FILTER_ADVICE, text);
    else
        tl_error_set(
            why,
            "the kernel refuses perf_event_open (%s), and kernel.perf_event_paranoid (%ld) "
            "is not why: %sa security module such as SELinux or a hardened kernel forbids "
            "it; change that policy, or " RIGHTS_ADVICE,
            text, level, is_filtered() ? "a seccomp filter, " : "");
}

void tl_perf_explain(int error, tl_error *why) {
    if (error == -EACCES || error == -EPERM)
        explain_denial(error, why);
    else if (error == -ENOSYS && is_filtered() && tl_perf_setting("perf_event_paranoid", 9) != 9)
        tl_error_set(why, "a seccomp filter hides perf_event_open; " FILTER_ADVICE);
    else if (error == -ENOSYS || error == -ENODEV || error == -ENOENT)
        tl_error_set(why, "this system has no perf_event_open; it needs a kernel built with "
                          "CONFIG_PERF_EVENTS, and no emulator or sandbox in between");
    else if (error == -EMFILE)
        tl_error_set(why,
                     "perf_event_open needs a descriptor for each thread and CPU, and the limit is "
                     "%llu; raise it with ulimit -n",
                     (unsigned long long)tl_os_descriptor_limit());
    else if (error == -ENFILE)
        tl_error_set(why, "the system is out of descriptors; raise fs.file-max with sysctl");
    else if (error == -EINVAL || error == -E2BIG)
        tl_error_set(why,
                     "this kernel's perf_event_open lacks what is needed (%s); use Linux 4.3 "
                     "or later",
                     tl_os_error_text(error));
    else
        tl_error_set(why, "perf_event_open failed: %s", tl_os_error_text(error));
}

/* The call has worked on ourselves by now. */
void tl_perf_explain_thread(int error, tl_error *why) {
    if (error == -EACCES || error == -EPERM)
        tl_error_set(why, "the kernel lets a user sample only their own processes, and none that "
                          "has changed its user or turned PR_SET_DUMPABLE off; run as root");
    else
        tl_perf_explain(error, why);
}

void tl_perf_explain_ring(int error, tl_error *why) {
    if (error == -EPERM)
        tl_error_set(why,
                     "this user may lock no more memory for the kernel's buffers; end other "
                     "profilers, or raise ulimit -l or kernel.perf_event_mlock_kb (now %ld)",
                     tl_perf_setting("perf_event_mlock_kb", 0));
    else
        tl_error_set(why, "cannot map the kernel's buffers: %s", tl_os_error_text(error));
}
