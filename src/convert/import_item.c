#include "convert/import_item.h"

enum { HAS_VALUES = 1, HAS_TEXT = 2, HAS_RARE = 4 };

static inline uint8_t *put_text(uint8_t *at, tl_text text) {
    at = tl_number_put(at, text.size);
    if (text.size)
        memcpy(at, text.data, text.size);
    return at + text.size;
}

static inline size_t spelled_size(const tl_import_ref *ref) {
    return ref->number ? 0 : ref->pair.first.size + ref->pair.second.size;
}

static inline uint8_t *put_ref(uint8_t *at, const tl_import_ref *ref) {
    at = tl_number_put(at, ref->number);
    return ref->number ? at : put_text(put_text(at, ref->pair.first), ref->pair.second);
}

static inline void read_ref(tl_import_ref *ref, tl_input *input) {
    if ((ref->number = (uint32_t)tl_input_number(input)))
        return;
    ref->pair.first = tl_input_text(input);
    ref->pair.second = tl_input_text(input);
}

void tl_import_item_sort(const tl_import_item *item, tl_sorter *sorter) {
    uint8_t *at = tl_sorter_reserve(sorter, 16 * TL_NUMBER_MAX_SIZE + spelled_size(&item->row) +
                                                spelled_size(&item->site) + item->text.size +
                                                item->more.size + item->file.size);
    if (!at)
        return;
    uint8_t present =
        (uint8_t)((item->value || item->extra ? HAS_VALUES : 0) | (item->text.size ? HAS_TEXT : 0) |
                  (item->more.size || item->file.size || item->line ? HAS_RARE : 0));
    *at++ = item->kind;
    *at++ = item->code;
    *at++ = item->flags;
    *at++ = present;
    at = tl_number_put(put_ref(put_ref(at, &item->row), &item->site), item->duration_ns);
    if (present & HAS_VALUES)
        at = tl_number_put(tl_number_put(at, item->value), item->extra);
    if (present & HAS_TEXT)
        at = put_text(at, item->text);
    if (present & HAS_RARE)
        at = tl_number_put(put_text(put_text(at, item->more), item->file), item->line);
    tl_sorter_add(sorter, &item->key, at);
}

void tl_import_item_read(tl_import_item *item, tl_text bytes) {
    const tl_text none = {"", 0};
    tl_input input = tl_input_of(bytes);
    item->kind = *input.at++;
    item->code = *input.at++;
    item->flags = *input.at++;
    uint8_t present = *input.at++;
    read_ref(&item->row, &input);
    read_ref(&item->site, &input);
    item->duration_ns = tl_input_number(&input);
    item->value = present & HAS_VALUES ? tl_input_number(&input) : 0;
    item->extra = present & HAS_VALUES ? tl_input_number(&input) : 0;
    item->text = present & HAS_TEXT ? tl_input_text(&input) : none;
    item->more = present & HAS_RARE ? tl_input_text(&input) : none;
    item->file = present & HAS_RARE ? tl_input_text(&input) : none;
    item->line = present & HAS_RARE ? (uint32_t)tl_input_number(&input) : 0;
}

/* A value is stored whole, since reals and negative numbers would be long. */
void tl_import_detail_add(tl_buffer *details, const tl_import_detail *detail) {
    if (!tl_buffer_reserve(details, 6 * TL_NUMBER_MAX_SIZE + spelled_size(&detail->key) +
                                        detail->text.size) ||
        !details->data)
        return;
    uint8_t *at = details->data + details->size;
    *at++ = (uint8_t)(detail->kind << 1 | (detail->text.size > 0));
    at = put_ref(at, &detail->key);
    if (detail->text.size)
        at = put_text(at, detail->text);
    else
        at = (uint8_t *)memcpy(at, &detail->value, sizeof detail->value) + sizeof detail->value;
    details->size = (size_t)(at - details->data);
}

void tl_import_detail_read(tl_import_detail *detail, tl_input *details) {
    uint8_t first = *details->at++;
    detail->kind = first >> 1;
    detail->value = 0;
    read_ref(&detail->key, details);
    detail->text = first & 1 ? tl_input_text(details) : (tl_text){"", 0};
    if (!(first & 1)) {
        memcpy(&detail->value, details->at, sizeof detail->value);
        details->at += sizeof detail->value;
    }
}
