#include "os/usage.h"

#include "base/text.h"
#include "os/linux/linux.h"

#include <stdlib.h>

enum { MOST_CPUS = 8192 };

static void read_numbered(const char *before, uint32_t number, const char *after, char *text,
                          size_t size) {
    char path[96], digits[10];
    size_t count = 0, at = strlen(before);
    memcpy(path, before, at + 1);
    do
        digits[count++] = (char)('0' + number % 10);
    while (number /= 10);
    while (count)
        path[at++] = digits[--count];
    memcpy(path + at, after, strlen(after) + 1);
    tl_linux_read_text(path, text, size);
}

void tl_os_usage_open(tl_os_usage *usage, uint32_t process_id) {
    *usage = (tl_os_usage){process_id, {.descriptor = -1}, {.descriptor = -1}};
    if (!process_id) {
        (void)tl_linux_keep_open(&usage->memory, "/proc/self/statm");
        (void)tl_linux_keep_open(&usage->system, "/proc/stat");
    }
}

void tl_os_usage_close(tl_os_usage *usage) {
    tl_os_file_close(&usage->memory);
    tl_os_file_close(&usage->system);
}

bool tl_os_usage_cpu(const tl_os_usage *usage, uint64_t *ns) {
    clockid_t clock = CLOCK_PROCESS_CPUTIME_ID;
    struct timespec time;
    if ((usage->process_id && clock_getcpuclockid((pid_t)usage->process_id, &clock) != 0) ||
        clock_gettime(clock, &time) != 0)
        return false;
    *ns = (uint64_t)time.tv_sec * TL_SECOND + (uint64_t)time.tv_nsec;
    return true;
}

uint64_t tl_os_usage_resident_bytes(tl_os_usage *usage) {
    char text[128];
    if (usage->process_id)
        read_numbered("/proc/", usage->process_id, "/statm", text, sizeof text);
    else
        tl_linux_read_kept(&usage->memory, "/proc/self/statm", text, sizeof text);
    /* proc(5): the second number, in pages. */
    return strtoull(text + strcspn(text, " "), NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE);
}

bool tl_os_usage_system(tl_os_usage *usage, tl_os_system_time *time) {
    /* proc(5). The guests' times, which come next, are counted in the first two already. */
    enum { USER, NICE, SYSTEM, IDLE, IOWAIT, IRQ, SOFTIRQ, STEAL, FIELDS };
    char text[256], *at = text + 4;
    if (usage->process_id)
        tl_linux_read_text("/proc/stat", text, sizeof text);
    else
        tl_linux_read_kept(&usage->system, "/proc/stat", text, sizeof text);
    if (strncmp(text, "cpu ", 4) != 0)
        return false;
    *time = (tl_os_system_time){0};
    for (int field = 0; field < FIELDS; field++) {
        uint64_t ticks = strtoull(at, &at, 10);
        time->all += ticks;
        time->busy += field == IDLE || field == IOWAIT ? 0 : ticks;
    }
    return true;
}

/* False for a CPU that is off. Some machines give -1, for one that has no such number. */
static bool read_place(uint32_t cpu, const char *name, uint64_t *place) {
    char text[16];
    read_numbered("/sys/devices/system/cpu/cpu", cpu, name, text, sizeof text);
    *place = text[0] == '-' ? 0 : strtoull(text, NULL, 10);
    return text[0];
}

void tl_os_usage_topology(tl_buffer *out) {
    char present[256]; /* such as "0-3,8-11" */
    tl_linux_read_text("/sys/devices/system/cpu/present", present, sizeof present);
    size_t last = strlen(present);
    while (last && present[last - 1] != '-' && present[last - 1] != ',')
        last--;
    uint64_t count = present[0] ? tl_min(strtoull(present + last, NULL, 10) + 1, MOST_CPUS) : 0;
    for (uint32_t cpu = 0; cpu < count; cpu++) {
        uint64_t package, core;
        tl_buffer_add_string(out, cpu ? " " : "");
        if (read_place(cpu, "/topology/physical_package_id", &package) &&
            read_place(cpu, "/topology/core_id", &core)) {
            tl_text_decimal(out, package);
            tl_buffer_add_byte(out, ':');
            tl_text_decimal(out, core);
        } else {
            tl_buffer_add_byte(out, '-');
        }
    }
}
