#include "support_servant.h"

#include <dirent.h>
#include <sys/stat.h>

process *await_servant(process *servant) {
    await_output(servant, "done 0\n");
    return servant;
}

void order(process *servant, const char *letters) {
    size_t done = 0;
    await_servant(servant);
    for (const char *at = servant->output; (at = strstr(at, "done ")); at++)
        done++;
    assert_int_equal(write(servant->input, letters, strlen(letters)), strlen(letters));
    await_output(servant, format("done %zu\n", done - 1 + strlen(letters)));
}

long long traced_so_far(const char *key) {
    process *info = RUN(TICKLINE, "info", TRACE, "--json");
    return info->status ? -1 : number(parse_json(info->output), key);
}

long status_of(pid_t id, const char *key) {
    FILE *status = fopen(format("/proc/%d/status", id), "re");
    assert_non_null(status);
    long value = -1;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strncmp(line, key, strlen(key)) == 0 && line[strlen(key)] == ':')
            value = strtol(line + strlen(key) + 1, NULL, 10);
    (void)fclose(status);
    assert_true(value >= 0);
    return value;
}

static int sum_descriptors(pid_t id, const char *part, long *kib) {
    DIR *folder = opendir(format("/proc/%d/fd", id));
    assert_non_null(folder);
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        char target[256] = "";
        struct stat status;
        if (readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) <= 0 ||
            !strstr(target, part))
            continue;
        count++;
        if (fstatat(dirfd(folder), entry->d_name, &status, 0) == 0)
            *kib += status.st_blocks / 2;
    }
    closedir(folder);
    return count;
}

int descriptors_of(pid_t id, const char *part) {
    return sum_descriptors(id, part, &(long){0});
}

long arena_kib_of(pid_t id) {
    long kib = 0;
    assert_int_equal(sum_descriptors(id, "/memfd:tickline", &kib), 1);
    return kib;
}

void skip_without_containers(void) {
    SKIP_IF_SANITIZED("the sanitizers read /proc by the id that a process has for itself");
    if (RUN("unshare", "-rpf", "true")->status) {
        print_message("skipped: this system does not let us make a process namespace\n");
        skip();
    }
}
