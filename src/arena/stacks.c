#include "arena/stacks.h"

#include "arena/settings.h"

const uint8_t tl_stacks_bits[TL_KIND_MASK + 1] = {
    [TICKLINE_KIND_BEGIN] = TICKLINE_STACKS_ZONES,
    [TICKLINE_KIND_NEXT] = TICKLINE_STACKS_ZONES,
    [TICKLINE_KIND_PUSH] = TICKLINE_STACKS_ZONES,
    [TICKLINE_KIND_MESSAGE] = TICKLINE_STACKS_MESSAGES,
    [TICKLINE_KIND_SHORT_MESSAGE] = TICKLINE_STACKS_MESSAGES,
    [TICKLINE_KIND_INSTANT] = TICKLINE_STACKS_INSTANTS,
    [TICKLINE_KIND_PROCESS_INSTANT] = TICKLINE_STACKS_INSTANTS,
    [TICKLINE_KIND_ALLOC] = TICKLINE_STACKS_ALLOCATIONS,
    [TICKLINE_KIND_REALLOC_END] = TICKLINE_STACKS_ALLOCATIONS,
    [TICKLINE_KIND_FREE] = TICKLINE_STACKS_FREES,
};

static uint32_t kinds_named(tl_text word) {
    static const struct {
        const char *name;
        uint32_t kinds;
    } names[] = {{"zones", TICKLINE_STACKS_ZONES},
                 {"messages", TICKLINE_STACKS_MESSAGES},
                 {"instants", TICKLINE_STACKS_INSTANTS},
                 {"allocations", TICKLINE_STACKS_ALLOCATIONS},
                 {"frees", TICKLINE_STACKS_FREES},
                 {"memory", TICKLINE_STACKS_ALLOCATIONS | TICKLINE_STACKS_FREES},
                 {"all", TICKLINE_STACKS_ALL}};
    for (size_t i = 0; i < TL_COUNT(names); i++)
        if (tl_text_equal(word, tl_text_of(names[i].name)))
            return names[i].kinds;
    return 0;
}

bool tl_stacks_parse(tl_text text, uint32_t *choice) {
    int64_t depth = 0;
    uint32_t kinds = 0;
    *choice = 0;
    if (tl_text_equal(text, tl_text_of("0")))
        return true;
    do {
        tl_text word;
        bool on;
        if (!tl_settings_parse_channel(&text, &word, &on) || !on)
            return false;
        if (kinds_named(word))
            kinds |= kinds_named(word);
        else if (depth || word.data[0] > '9' || !tl_settings_parse_value(word, &depth) ||
                 depth < 1 || depth > TICKLINE_STACK_LIMIT)
            return false;
    } while (text.size);
    *choice = tl_stacks_choice(depth ? (uint32_t)depth : TL_STACKS_DEFAULT_DEPTH,
                               kinds ? kinds : TICKLINE_STACKS_ALL);
    return true;
}
