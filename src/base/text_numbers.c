/* The part of text.h that may run inside a program: it needs no stdio and no locale. */
#include "base/text.h"

void tl_text_decimal(tl_buffer *out, uint64_t value) {
    enum { MOST = 20 };
    if (!tl_buffer_reserve(out, MOST))
        return;
    size_t count = 1;
    for (uint64_t least = 10; count < MOST && value >= least; least *= 10)
        count++;
    out->size += count;
    for (uint8_t *at = out->data + out->size; count--; value /= 10)
        *--at = (uint8_t)('0' + value % 10);
}

bool tl_text_parse_number(const char *string, uint64_t most, uint64_t *value) {
    uint64_t number = 0;
    for (const char *at = string; *at; at++)
        if (*at < '0' || *at > '9' || __builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, *at - '0', &number))
            return false;
    if (!*string || number > most)
        return false;
    *value = number;
    return true;
}

bool tl_text_parse_duration(const char *string, uint64_t *ns) {
    static const struct {
        const char *name;
        uint64_t ns;
    } units[] = {{"ns", 1},        {"us", TL_MICROSECOND}, {"ms", TL_MILLISECOND},
                 {"s", TL_SECOND}, {"m", 60 * TL_SECOND},  {"h", 3600 * TL_SECOND}};
    size_t whole = strspn(string, "0123456789");
    const char *fraction = string + whole + (string[whole] == '.');
    size_t places = strspn(fraction, "0123456789");
    uint64_t unit = strcmp(string, "0") == 0; /* zero needs no unit */
    for (size_t i = 0; i < TL_COUNT(units); i++)
        if (strcmp(fraction + places, units[i].name) == 0)
            unit = units[i].ns;
    if (!unit || whole + places == 0)
        return false;
    uint64_t value = 0, part = 0;
    for (size_t i = 0; i < whole; i++)
        if (__builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, (uint64_t)(string[i] - '0') * unit, &value))
            return false;
    while (places--)
        part = (part + (uint64_t)(fraction[places] - '0') * unit) / 10;
    return !__builtin_add_overflow(value, part, ns);
}
