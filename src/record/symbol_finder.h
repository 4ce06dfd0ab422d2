/* From what a trace names to the entries of its SYMBOLS blocks. The recorder's thread for symbols
 * and `tickline symbolize` each run one. One thread uses it at a time.
 *
 * Paths come from the profiled program or from a file, and are opened only as far as the caller
 * trusts them. Otherwise they only choose among what is under the user's folders and the system's.
 * Out of memory, it finds less. */
#ifndef TL_RECORD_SYMBOL_FINDER_H
#define TL_RECORD_SYMBOL_FINDER_H

#include "format/symbols.h"
#include "format/wants.h"
#include "os/elf.h"
#include "os/elf_files.h"
#include "record/symbol_options.h"

typedef struct {
    uint64_t key;
    char *path;
    tl_buffer build_id;
    uint64_t frames, named, with_lines; /* asked for, and of those... */

    int descriptor; /* the file as it was when the module was first seen, until the search */
    bool is_searched;
    tl_os_elf *code, *debug; /* may be one */
    char *found;             /* the path of the one that says most */
    char *refused;           /* a file of its name that is of another build */
    tl_buffer refused_id;
    int server_error;
} tl_finder_module;

/* The counts are of files. */
typedef struct {
    uint64_t stored, missing, too_large, changed;
} tl_source_counts;

typedef struct {
    /* The caller's, after tl_finder_start. */
    const tl_symbol_options *options;
    bool trusts_modules, trusts_sources;
    tl_os_user user;         /* whose rights trusted paths are opened with */
    uint64_t until_wall_ns;  /* files that changed later are not what ran; 0 if it is running */
    const tl_symbols *known; /* what need not be given again; may be null */
    bool defers_large;       /* source files wait in `deferred` for tl_finder_take_deferred */
    tl_buffer out;           /* as for tl_writer_add_symbols; the caller empties it */
    _Atomic bool heeds_interrupts; /* any thread may set this */
    bool has_given_up;

    tl_map modules;         /* by key: a tl_finder_module */
    uint32_t processes[16]; /* the first, and the latest */
    size_t process_count;
    size_t open_modules;
    bool has_index;
    tl_buffer index; /* of what is under the folders to search: two texts each, build id and path */

    tl_map done; /* source files and functions, by key: the tl_want that they were tried for */
    tl_intern program_folders, programs;
    char *newer_source, *older_binary; /* the first such pair that was noticed, or null */
    size_t program_bytes;              /* read to find it */
    tl_buffer entry, bytes, deferred;
    size_t source_bytes, code_bytes, line_bytes;
    tl_source_counts sources;
    uint64_t functions_stored;
} tl_finder;

void tl_finder_start(tl_finder *finder, const tl_symbol_options *options);
void tl_finder_free(tl_finder *finder);

/* An id of 0 is a process that is not running here. */
void tl_finder_add_process(tl_finder *finder, uint32_t process_id, tl_text program);
/* Takes the descriptor of the module's path, or an error in its place. */
void tl_finder_add_module(tl_finder *finder, const tl_module *module, int descriptor);

/* These add to `out`. */
void tl_finder_take_frame(tl_finder *finder, tl_stack_frame frame, tl_want want);
/* `module` is the one that names the file, or null for a site's. */
void tl_finder_take_file(tl_finder *finder, tl_text path, tl_want want,
                         const tl_finder_module *module);
/* One at a time. False if none was left. */
bool tl_finder_take_deferred(tl_finder *finder);

/* Whether the user has asked for an end. The caller then asks for nothing more. */
bool tl_finder_gives_up(tl_finder *finder);

/* Appends, in words, why the module's frames lack names or lines; nothing if they do not. */
void tl_finder_explain(const tl_finder *finder, const tl_finder_module *module, tl_buffer *out);

static inline bool tl_finder_is_systems(const tl_finder_module *module) {
    return strncmp(module->path, "/usr/", 5) == 0 || strncmp(module->path, "/lib", 4) == 0;
}

/* ---- Among the finder's own files ---- */

/* Finds the module's files, if it has not yet. */
void tl_finder_search(tl_finder *finder, tl_finder_module *module);
void tl_finder_close_module(tl_finder *finder, tl_finder_module *module);

/* Whether it has not been tried for so strong a reason; from now on it has. */
bool tl_finder_is_new(tl_finder *finder, uint64_t key, tl_want want);
/* Moves `entry` to `out`. */
void tl_finder_give(tl_finder *finder, tl_symbol_kind kind);

static inline const char *tl_file_name_of(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

#endif
