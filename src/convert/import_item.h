/* An event on its way through the sorts: what is left of it once its JSON has been understood. */
#ifndef TL_CONVERT_IMPORT_ITEM_H
#define TL_CONVERT_IMPORT_ITEM_H

#include "convert/import_sort.h"
#include "convert/import_table.h"

/* A pair by its number in a table, or if that is 0, spelled out. */
typedef struct {
    uint32_t number;
    tl_pair pair;
} tl_import_ref;

typedef enum {
    TL_IMPORT_ZONE,   /* code: its fate; text: its details; extra: 1 + its depth, if it was a "B" */
    TL_IMPORT_BEGIN,  /* text: details */
    TL_IMPORT_END,    /* the same */
    TL_IMPORT_RECORD, /* code: its kind */
    TL_IMPORT_BOUND,  /* a zone's part in a flow; code: TL_FLOW_IN and TL_FLOW_OUT */
    /* These have no time. */
    TL_IMPORT_NAME, /* text; more: its group; code: tl_track_kind; value: 1 + its system id, or 0 */
    TL_IMPORT_LABELS,     /* text */
    TL_IMPORT_SORT_INDEX, /* value */
    TL_IMPORT_FACT,       /* code: its kind; text */
} tl_import_item_kind;

enum { TL_FLOW_IN = 1, TL_FLOW_OUT = 2 };

enum {
    TL_IMPORT_ENDLESS = 1,     /* a zone that lasts for as long as it can */
    TL_IMPORT_TO_NEXT_ZONE = 2 /* a flow's end that belongs to the zone that begins next */
};

typedef struct {
    tl_sort_key key;
    uint8_t kind, code, flags;
    tl_import_ref row;  /* pid and tid */
    tl_import_ref site; /* name and channel */
    uint64_t duration_ns, value, extra;
    tl_text text;
    tl_text more; /* a record's or a zone's call stack, as a text for each call */
    tl_text file;
    uint32_t line;
} tl_import_item;

/* Among items of one time. A longer zone goes before a shorter one, and zones before records. */
#define TL_RANK_FIRST UINT64_C(0)
#define TL_RANK_ENDLESS UINT64_C(1)
#define TL_RANK_OF_ZONE(duration_ns) ((UINT64_C(1) << 63) - 1 - (duration_ns))
#define TL_RANK_RECORD (UINT64_C(1) << 63) /* an end is 2 more than its begin, and a step 1 */
#define TL_NO_TIME INT64_MIN

void tl_import_item_sort(const tl_import_item *item, tl_sorter *sorter);
/* For bytes that a sorter gave, into which its texts then point. The key is the caller's. */
void tl_import_item_read(tl_import_item *item, tl_text bytes);

static inline tl_import_item_kind tl_import_kind_of(tl_text bytes) {
    return (tl_import_item_kind)bytes.data[0];
}

/* A zone's text, colour or argument. Its details are any number of these. */
typedef struct {
    uint8_t kind; /* of its record */
    tl_import_ref key;
    uint64_t value;
    tl_text text;
} tl_import_detail;

void tl_import_detail_add(tl_buffer *details, const tl_import_detail *detail);
void tl_import_detail_read(tl_import_detail *detail, tl_input *details);

#endif
