/* A table's values as SQL has them, and as bytes. */
#include "query/sql_source.h"

#include "base/hash.h"

enum { ABSENT = UINT8_MAX };

const char *tl_sql_type_name(tl_value_type type) {
    return type <= TL_VALUE_PATH    ? "TEXT"
           : type == TL_VALUE_REAL  ? "REAL"
           : type == TL_VALUE_MIXED ? ""
                                    : "INTEGER";
}

tl_value tl_sql_plain(tl_value_type type, tl_value value) {
    bool is_mixed = type == TL_VALUE_MIXED;
    type = is_mixed ? value.type : type;
    if (value.absent)
        return TL_ABSENT;
    if (type <= TL_VALUE_PATH)
        return tl_text_value(value.text.size ? value.text : tl_text_of(""));
    if (type == TL_VALUE_REAL)
        return (tl_value){.real = value.real, .type = TL_VALUE_REAL};
    if (is_mixed && type != TL_VALUE_INTEGER && value.number > INT64_MAX)
        return (tl_value){.real = (double)value.number, .type = TL_VALUE_REAL};
    return tl_sql_integer(value.number);
}

void tl_sql_value_pack(tl_buffer *out, tl_value plain) {
    tl_buffer_add_byte(out, plain.absent ? ABSENT : (uint8_t)plain.type);
    if (plain.absent)
        return;
    if (plain.type == TL_VALUE_TEXT)
        tl_buffer_add_text(out, plain.text);
    else
        tl_buffer_add_number(out, plain.number);
}

void tl_sql_row_unpack(tl_input *input, uint64_t used, tl_value *row) {
    for (; used; used &= used - 1) {
        uint8_t type = *input->at++;
        tl_value *value = &row[__builtin_ctzll(used)];
        if (type == ABSENT)
            *value = TL_ABSENT;
        else if (type == TL_VALUE_TEXT)
            *value = tl_text_value(tl_input_text(input));
        else
            *value = (tl_value){.number = tl_input_number(input), .type = (tl_value_type)type};
    }
}

uint64_t tl_sql_stack_id(tl_text stack) {
    return tl_max(tl_hash(stack.data, stack.size) >> 11, 1);
}
