/* A demangled C++ name may run to thousands of characters, and start with its return type. */
#include "query/hot_functions.h"

enum { LONGEST_KEPT = 48 };

static bool starts_with(tl_text text, size_t at, const char *part) {
    return text.size - at >= strlen(part) && memcmp(text.data + at, part, strlen(part)) == 0;
}

/* How much of the name from there is an operator's, whose signs are not brackets. */
static size_t operator_size(tl_text name, size_t at) {
    size_t end = at + strlen("operator");
    if (!starts_with(name, at, "operator") || (at && !strchr(": ", name.data[at - 1])))
        return 0;
    if (starts_with(name, end, "()"))
        return end + 2 - at;
    while (end < name.size && name.data[end] != '(' && !starts_with(name, end, " <"))
        end++;
    return end - at;
}

tl_text tl_hot_bare_name(tl_buffer *scratch, tl_text name) {
    static const char anonymous[] = "(anonymous namespace)";
    size_t depth = 0;
    bool has_parameters = false;
    scratch->size = 0;
    for (size_t at = 0, size; at < name.size; at += tl_max(size, 1)) {
        char own = name.data[at];
        size = depth                              ? 0
               : starts_with(name, at, anonymous) ? strlen(anonymous)
                                                  : operator_size(name, at);
        if (size) {
            tl_buffer_add(scratch, name.data + at, size);
        } else if (own == '<' || own == '(') {
            has_parameters |= !depth++ && own == '(';
        } else if (own == '>' || own == ')') {
            if (!depth--)
                return name;
        } else if (!depth && own == ' ' && !has_parameters && !starts_with(name, at, " <")) {
            scratch->size = 0;
        } else if (!depth && starts_with(name, at, " const")) {
            size = strlen(" const");
        } else if (!depth && own != ' ') {
            tl_buffer_add_byte(scratch, (uint8_t)own);
        }
    }
    return depth || !has_parameters || !scratch->size || scratch->failed ? name
                                                                         : tl_buffer_text(scratch);
}

tl_text tl_hot_short_name(tl_buffer *scratch, tl_text name) {
    return name.size > LONGEST_KEPT ? tl_hot_bare_name(scratch, name) : name;
}

bool tl_hot_name_fits(tl_patterns patterns, tl_text name) {
    tl_buffer scratch = tl_buffer_make(&tl_heap);
    bool fits = tl_patterns_keep(patterns, name) ||
                tl_patterns_keep(patterns, tl_hot_bare_name(&scratch, name));
    tl_buffer_free(&scratch);
    return fits;
}
