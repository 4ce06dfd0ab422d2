/* Other processes, through proc(5). */
#include "os/processes.h"

#include "base/map.h"
#include "os/linux/linux.h"

#include <poll.h>
#include <sys/stat.h>

#define SHARED_LINK "/memfd:tickline (deleted)"

typedef struct {
    char text[64];
} path;

/* `pattern` with its first # replaced by `first` and its second by `second`. */
static path path_of(const char *pattern, uint32_t first, uint32_t second) {
    path made = {""};
    char *at = made.text;
    for (; *pattern; pattern++) {
        if (*pattern != '#') {
            *at++ = *pattern;
            continue;
        }
        uint32_t scale = 1;
        while (first / scale >= 10)
            scale *= 10;
        for (; scale; scale /= 10)
            *at++ = (char)('0' + first / scale % 10);
        first = second;
    }
    return made;
}

static bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

/* Reads the number after any blanks at `*at`, and moves past it. */
static uint64_t take_number(const char **at) {
    uint64_t number = 0;
    for (*at += strspn(*at, " \t"); is_digit(**at); ++*at)
        number = number * 10 + (uint64_t)(**at - '0');
    return number;
}

/* Visits the entries of a folder whose names are numbers, until `visit` returns true. Returns 1 if
 * it did. */
static int each_number(const char *folder_path, bool (*visit)(void *context, uint32_t number),
                       void *context) {
    struct entry { /* getdents64(2) */
        uint64_t inode, offset;
        uint16_t size;
        uint8_t type;
        char name[];
    };
    _Alignas(struct entry) char entries[2048];
    int folder = tl_linux_move_up(tl_linux_open(folder_path, O_RDONLY | O_DIRECTORY));
    if (folder < 0)
        return folder;
    bool done = false;
    for (long got; !done && (got = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
        for (long at = 0; !done && at < got;) {
            const struct entry *entry = (const void *)(entries + at);
            const char *name = entry->name;
            at += entry->size;
            done = is_digit(name[0]) && visit(context, (uint32_t)take_number(&name));
        }
    }
    tl_os_close(folder);
    return done;
}

/* Visits the pieces of a file that end in `separator`, as strings, cut if they are long. */
static int each_piece(const char *file_path, char separator,
                      void (*visit)(void *context, const char *piece), void *context) {
    int file = tl_linux_move_up(tl_linux_open(file_path, O_RDONLY));
    if (file < 0)
        return file;
    char bytes[2048], piece[320];
    size_t size = 0;
    long got;
    while ((got = syscall(SYS_read, file, bytes, sizeof bytes)) > 0) {
        for (long i = 0; i < got; i++) {
            if (bytes[i] == separator) {
                piece[size] = '\0';
                visit(context, piece);
                size = 0;
            } else if (size < sizeof piece - 1) {
                piece[size++] = bytes[i];
            }
        }
    }
    int result = tl_linux_result(got);
    tl_os_close(file);
    return result;
}

/* ---- One process ---- */

typedef struct {
    uint32_t parent;
    uint64_t birth;
} vitals;

/* -ESRCH if it has ended. */
static int read_vitals(uint32_t id, vitals *out) {
    int file = tl_linux_move_up(tl_linux_open(path_of("/proc/#/stat", id, 0).text, O_RDONLY));
    if (file < 0)
        return file == -ENOENT ? -ESRCH : file;
    char text[1024];
    long got = syscall(SYS_read, file, text, sizeof text - 1);
    tl_os_close(file);
    text[got > 0 ? got : 0] = '\0';
    /* The name may hold anything. After it comes field 3, the state of the main thread. */
    const char *at = strrchr(text, ')');
    if (!at || !at[1])
        return -ESRCH;
    bool main_has_ended = at[2] == 'Z' || at[2] == 'X';
    uint64_t fields[23] = {0};
    for (size_t field = 3; field < TL_COUNT(fields) && (at = strchr(at, ' ')); field++) {
        const char *number = ++at;
        fields[field] = take_number(&number);
    }
    *out = (vitals){.parent = (uint32_t)fields[4], .birth = fields[22]};
    return main_has_ended && fields[20] <= 1 ? -ESRCH : 0; /* 20 counts the threads */
}

static void read_status_line(void *context, const char *line) {
    tl_os_process *process = context;
    const char *at = line + strcspn(line, "\t");
    if (strncmp(line, "Tgid:", 5) == 0)
        process->id = process->own_id = (uint32_t)take_number(&at);
    else if (strncmp(line, "Uid:", 4) == 0)
        process->is_another_users = take_number(&at) != geteuid();
    else if (strncmp(line, "NStgid:", 7) == 0) /* from our namespace inwards */
        for (uint64_t id; (id = take_number(&at));)
            process->own_id = (uint32_t)id;
}

int tl_os_process_describe(uint32_t id, tl_os_process *process) {
    *process = (tl_os_process){.id = id, .own_id = id};
    vitals now = {0};
    int result = each_piece(path_of("/proc/#/status", id, 0).text, '\n', read_status_line, process);
    if (result == 0)
        result = read_vitals(process->id, &now);
    process->parent = now.parent;
    process->is_caller = process->id == (uint32_t)getpid();
    return result == -ENOENT ? -ESRCH : result;
}

size_t tl_os_process_arguments(uint32_t id, char *words, size_t size) {
    int file = tl_linux_open(path_of("/proc/#/cmdline", id, 0).text, O_RDONLY);
    long got = file < 0 ? 0 : syscall(SYS_read, file, words, size);
    tl_os_close(file);
    return got > 0 ? (size_t)got : 0;
}

bool tl_os_process_lacks_thread(uint32_t id, uint32_t thread_id) {
    return id && syscall(SYS_tgkill, id, thread_id, 0) != 0 && errno == ESRCH;
}

/* ---- Many ---- */

static bool add_id(void *ids, uint32_t id) {
    tl_buffer_add(ids, &id, sizeof id);
    return false;
}

int tl_os_process_list(tl_buffer *ids) {
    return each_number("/proc", add_id, ids);
}

typedef struct {
    tl_buffer *ids;
    tl_map seen;
    uint32_t parent;
} descent;

static void add_once(descent *self, uint32_t id) {
    if (tl_map_find(&self->seen, id))
        return;
    if (tl_map_put(&self->seen, id))
        (void)add_id(self->ids, id);
    else
        self->ids->failed = true;
}

static void add_child(void *self, const char *digits) {
    add_once(self, (uint32_t)take_number(&digits));
}

static bool add_children_of_thread(void *context, uint32_t thread_id) {
    descent *self = context;
    (void)each_piece(path_of("/proc/#/task/#/children", self->parent, thread_id).text, ' ',
                     add_child, self);
    return false;
}

static bool add_if_descendant(void *context, uint32_t id) {
    descent *self = context;
    vitals now;
    if (!tl_map_find(&self->seen, id) && read_vitals(id, &now) == 0 &&
        tl_map_find(&self->seen, now.parent))
        add_once(self, id);
    return false;
}

void tl_os_process_add_descendants(tl_buffer *ids) {
    descent self = {ids, tl_map_make(ids->allocator), 0};
    for (size_t i = 0; i < TL_LENGTH(uint32_t, ids); i++)
        ids->failed |= !tl_map_put(&self.seen, TL_ITEMS(uint32_t, ids)[i]);
    if (access("/proc/thread-self/children", F_OK) == 0) {
        for (size_t i = 0; i < TL_LENGTH(uint32_t, ids); i++) {
            self.parent = TL_ITEMS(uint32_t, ids)[i];
            (void)each_number(path_of("/proc/#/task", self.parent, 0).text, add_children_of_thread,
                              &self);
        }
    } else {
        /* A kernel may be built without those lists. Ids wrap, so one pass may not find all. */
        size_t before;
        do {
            before = ids->size;
            (void)each_number("/proc", add_if_descendant, &self);
        } while (ids->size != before);
    }
    tl_map_free(&self.seen);
}

/* ---- Shared memory ---- */

typedef struct {
    uint32_t id; /* of the process, or of one of its threads */
    bool (*visit)(void *context, const tl_os_file *handle);
    void *context;
    bool has_looked;
    int error;
} rummage;

static bool leads_to_shared(rummage *self, const char *link) {
    char target[sizeof SHARED_LINK];
    ssize_t size = readlink(link, target, sizeof target);
    if (size < 0 && errno == EACCES)
        self->error = -EACCES;
    return size == sizeof target - 1 && memcmp(target, SHARED_LINK, sizeof target - 1) == 0;
}

static bool try_descriptor(void *context, uint32_t number) {
    rummage *self = context;
    path link = path_of("/proc/#/fd/#", self->id, number);
    self->has_looked = true;
    if (!leads_to_shared(self, link.text))
        return self->error;
    /* The number may have been reused since, and opening a device can have effects. */
    tl_os_file handle;
    self->error = tl_os_file_adopt(&handle, tl_linux_move_up(tl_linux_open(link.text, O_PATH)));
    if (self->error == -ENOENT)
        self->error = 0;
    bool done = handle.descriptor >= 0 &&
                leads_to_shared(
                    self, path_of("/proc/thread-self/fd/#", (uint32_t)handle.descriptor, 0).text) &&
                self->visit(self->context, &handle);
    tl_os_close(handle.descriptor);
    return done || self->error;
}

/* A main thread that has ended shows no descriptors, so they are sought through another. */
static bool try_thread(void *context, uint32_t thread_id) {
    rummage *self = context;
    self->id = thread_id;
    self->error = 0;
    int result = each_number(path_of("/proc/#/fd", thread_id, 0).text, try_descriptor, self);
    if (result <= 0)
        self->error = result ? result : -ENOENT;
    return self->has_looked;
}

int tl_os_process_visit_shared(uint32_t id, bool (*visit)(void *context, const tl_os_file *handle),
                               void *context) {
    rummage self = {.visit = visit, .context = context, .error = -ESRCH};
    int result = each_number(path_of("/proc/#/task", id, 0).text, try_thread, &self);
    return result == -ENOENT ? -ESRCH : result < 0 ? result : self.error;
}

int tl_os_shared_open(const tl_os_file *handle) {
    return tl_linux_move_up(tl_linux_open(
        path_of("/proc/thread-self/fd/#", (uint32_t)handle->descriptor, 0).text, O_RDWR));
}

/* ---- The end ---- */

#define ENDED UINT64_MAX /* for a birth */

void tl_os_watch_start(tl_os_watch *watch, uint32_t id, bool with_descriptor) {
    *watch = (tl_os_watch){.id = id, .descriptor = -1};
#ifdef SYS_pidfd_open /* Linux 5.3; it is close-on-exec by itself */
    if (with_descriptor)
        watch->descriptor = tl_linux_move_up(tl_linux_result(syscall(SYS_pidfd_open, id, 0)));
#else
    (void)with_descriptor;
#endif
    vitals now = {0};
    if (watch->descriptor < 0)
        watch->birth = read_vitals(id, &now) == -ESRCH ? ENDED : now.birth;
}

bool tl_os_watch_has_ended(const tl_os_watch *watch) {
    if (watch->descriptor >= 0)
        return poll(&(struct pollfd){watch->descriptor, POLLIN, 0}, 1, 0) > 0;
    vitals now;
    int result = watch->birth == ENDED ? -ESRCH : read_vitals(watch->id, &now);
    if (result == -EMFILE || result == -ENFILE)
        return syscall(SYS_kill, watch->id, 0) != 0 && errno == ESRCH;
    return result == -ESRCH || (result == 0 && watch->birth && now.birth != watch->birth);
}

void tl_os_watch_stop(tl_os_watch *watch) {
    tl_os_close(watch->descriptor);
    watch->descriptor = -1;
}
