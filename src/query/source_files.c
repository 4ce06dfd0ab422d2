/* The source files that a trace stores, or that its samples are in. */
#include "query/source.h"

typedef struct {
    uint64_t bytes;
    bool is_stored;
} file;

typedef struct {
    tl_intern paths;
    tl_buffer files;
    bool failed;
} catalog;

static file *add_file(catalog *self, tl_text path) {
    uint32_t id = tl_intern_add(&self->paths, path);
    self->failed |= id == TL_INTERN_FAILED || (id == TL_LENGTH(file, &self->files) &&
                                               !tl_buffer_extend(&self->files, sizeof(file)));
    return self->failed ? NULL : &TL_ITEMS(file, &self->files)[id];
}

static void add_stored(void *context, uint64_t kind, tl_text entry) {
    tl_input input = tl_input_of(entry);
    file *own = kind == TL_SYMBOL_SOURCE ? add_file(context, tl_input_text(&input)) : NULL;
    if (own)
        *own = (file){tl_input_text(&input).size, true};
}

static bool catalog_make(catalog *self, const tl_hot *hot) {
    *self = (catalog){tl_intern_make(&tl_heap), tl_buffer_make(&tl_heap), false};
    bool ok = tl_symbols_visit(hot->trace, add_stored, self);
    for (uint32_t i = 0; i < TL_LENGTH(tl_hot_call, &hot->all.calls); i++)
        if (tl_hot_call_at(&hot->all, i)->file.size)
            (void)add_file(self, tl_hot_call_at(&hot->all, i)->file);
    return ok && !self->failed;
}

static void catalog_free(catalog *self) {
    tl_intern_free(&self->paths);
    tl_buffer_free(&self->files);
}

static const tl_column columns[] = {{"stored", "stored", TL_VALUE_BOOLEAN},
                                    {"size_bytes", "size", TL_VALUE_BYTES},
                                    {"file", "file", TL_VALUE_TEXT}};

const tl_columns tl_source_files_columns = TL_COLUMNS_OF(columns);

bool tl_source_files_list(const tl_hot *hot, tl_patterns paths, tl_listing *listing) {
    catalog all;
    bool ok = catalog_make(&all, hot), more = ok;
    for (uint32_t id = 0; more && id < tl_intern_count(&all.paths); id++) {
        const file *own = &TL_ITEMS(file, &all.files)[id];
        tl_text path = tl_intern_get(&all.paths, id);
        const tl_value row[] = {tl_number_value(own->is_stored),
                                own->is_stored ? tl_number_value(own->bytes) : TL_ABSENT,
                                tl_text_value(path)};
        more = !tl_patterns_keep(paths, path) || tl_listing_add(listing, row);
    }
    catalog_free(&all);
    return ok;
}

static bool ends_in(tl_text path, tl_text name) {
    return path.size > name.size && path.data[path.size - name.size - 1] == '/' &&
           tl_text_equal((tl_text){path.data + path.size - name.size, name.size}, name);
}

static tl_text without_dots(tl_text path) {
    for (;;) {
        size_t dots = 0;
        while (dots < 2 && dots < path.size && path.data[dots] == '.')
            dots++;
        if (!dots || dots == path.size || path.data[dots] != '/')
            return path;
        path = (tl_text){path.data + dots + 1, path.size - dots - 1};
    }
}

static bool is_whole(tl_text path) {
    return path.size && path.data[0] == '/';
}

bool tl_source_files_are_one(const tl_hot *hot, tl_text first, tl_text second) {
    if (is_whole(first) == is_whole(second))
        return tl_text_equal(first, second);
    if (!ends_in(is_whole(first) ? first : second, without_dots(is_whole(first) ? second : first)))
        return false;
    /* Many folders have a main.c, so the ends of the paths are not enough. */
    const tl_symbols *symbols = &hot->all.symbols;
    tl_buffer one = tl_buffer_make(&tl_heap), other = one;
    bool are_one = tl_symbols_source(symbols, hot->trace, first, &one) &&
                   tl_symbols_source(symbols, hot->trace, second, &other) && !one.failed &&
                   !other.failed && tl_text_equal(tl_buffer_text(&one), tl_buffer_text(&other));
    tl_buffer_free(&one);
    tl_buffer_free(&other);
    return are_one;
}

static bool choose(const tl_hot *hot, const catalog *all, tl_text name, tl_text *path,
                   tl_error *error) {
    tl_text other = {0};
    for (uint32_t id = 0; id < tl_intern_count(&all->paths); id++) {
        tl_text known = tl_intern_get(&all->paths, id);
        if (tl_text_equal(known, name)) {
            *path = known;
            return true;
        }
        if (ends_in(known, name) && !tl_source_files_are_one(hot, known, *path))
            *(path->size ? &other : path) = known;
    }
    if (other.size)
        return tl_error_set(error, "'%.*s' could be %.*s or %.*s; give more of its path",
                            (int)name.size, name.data, (int)path->size, path->data, (int)other.size,
                            other.data);
    return path->size ||
           tl_error_set(error,
                        "the trace does not have the source of '%.*s'; --list says which it has",
                        (int)name.size, name.data);
}

bool tl_source_files_choose(const tl_hot *hot, tl_text name, tl_buffer *path, tl_error *error) {
    catalog all;
    tl_text found = {0};
    bool ok = catalog_make(&all, hot) ? choose(hot, &all, name, &found, error)
                                      : tl_error_set(error, "out of memory");
    tl_buffer_add(path, found.data, found.size);
    catalog_free(&all);
    return ok && (!path->failed || tl_error_set(error, "out of memory"));
}
