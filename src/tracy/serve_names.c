/* Strings, locations and the names of series. Each table has a bound, since Tracy may ask for any
 * entry at any time. */
#include "tracy/serve_internal.h"

#include "base/text.h"

#include <inttypes.h>

static uint32_t add(tl_feed *feed, tl_intern *set, tl_text text) {
    uint32_t number = tl_intern_add(set, text);
    return tl_feed_require(feed, number != TL_INTERN_FAILED) ? number : 0;
}

uint64_t tl_feed_string(tl_feed *feed, tl_feed_tag tag, tl_text text) {
    return tl_feed_address(tag, add(feed, &feed->strings, text));
}

tl_text tl_feed_string_at(const tl_feed *feed, uint64_t address) {
    uint32_t number = (uint32_t)address;
    return number < tl_intern_count(&feed->strings) ? tl_intern_get(&feed->strings, number)
                                                    : tl_text_of("");
}

/* ---- Locations ---- */

/* As MADE_LOCATION has it. It lies in `fitted`. */
static tl_text encode(tl_feed *feed, const tl_site *site) {
    tl_buffer *out = &feed->fitted;
    uint32_t numbers[] = {site->color & 0xffffff, site->line};
    out->size = 0;
    tl_buffer_add(out, numbers, sizeof numbers);
    tl_feed_fit(feed, out, site->function, TL_FEED_NAME_SIZE);
    tl_buffer_add_byte(out, 0);
    tl_feed_fit(feed, out, site->file, TL_FEED_PATH_SIZE);
    tl_buffer_add_byte(out, 0);
    tl_feed_fit(feed, out, site->name, TL_FEED_NAME_SIZE);
    return tl_buffer_text(out);
}

static bool find_room(tl_feed *feed, tl_intern *set, size_t limit, tl_text key, uint32_t *number) {
    *number = tl_intern_count(set) < limit ? add(feed, set, key) : tl_intern_find(set, key);
    return *number != TL_INTERN_FAILED;
}

uint32_t tl_feed_locate(tl_feed *feed, tl_site site, bool must_be_static) {
    tl_intern *statics = &feed->static_locations;
    tl_text key = encode(feed, &site);
    uint32_t number;
    if (find_room(feed, statics, TL_FEED_STATIC_LOCATIONS, key, &number))
        return number;
    if (!must_be_static &&
        find_room(feed, &feed->made_locations, TL_FEED_MADE_LOCATIONS, key, &number))
        return number | TL_FEED_MADE;
    site.name = tl_text_of("(many names)");
    return find_room(feed, statics, TL_FEED_ALL_STATIC_LOCATIONS, encode(feed, &site), &number)
               ? number | TL_FEED_FOLDED
               : TL_FEED_FOLDED;
}

uint32_t tl_feed_locate_replayed(tl_feed *feed, uint32_t site) {
    tl_buffer *known = &feed->replay_locations;
    size_t size = ((size_t)site + 1) * sizeof(uint32_t);
    if (size > known->size && !tl_feed_require(feed, tl_buffer_extend(known, size - known->size)))
        return 0;
    uint32_t *location = &TL_ITEMS(uint32_t, known)[site];
    if (!*location)
        *location = 1 + tl_feed_locate(feed, tl_replay_site(&feed->replay, site), false);
    return *location - 1;
}

void tl_feed_put_made_location(tl_feed *feed, uint32_t location) {
    if (!feed->is_over)
        tl_feed_put_data(feed, TL_TRACY_ITEM_MADE_LOCATION, 0,
                         tl_intern_get(&feed->made_locations, (uint16_t)location));
}

void tl_feed_answer_location(tl_feed *feed, uint64_t address) {
    const tl_intern *statics = &feed->static_locations;
    uint32_t numbers[2];
    tl_text bytes = tl_intern_get(
        statics, (uint32_t)address < tl_intern_count(statics) ? (uint32_t)address : 0);
    memcpy(numbers, bytes.data, sizeof numbers);
    tl_text function = tl_text_of(bytes.data + sizeof numbers);
    tl_text file = tl_text_of(function.data + function.size + 1);
    const char *name = file.data + file.size + 1;
    size_t name_size = (size_t)(bytes.data + bytes.size - name);
    TL_FEED_PUT(feed, LOCATION, "88843",
                name_size ? tl_feed_string(feed, TL_FEED_STRING, (tl_text){name, name_size}) : 0,
                tl_feed_string(feed, TL_FEED_STRING, function),
                tl_feed_string(feed, TL_FEED_FILE, file), numbers[1], numbers[0]);
}

/* ---- Series ---- */

const tl_member *tl_feed_first_process(const tl_feed *feed) {
    const tl_roster *roster = &feed->trace->processes;
    if (feed->range.processes.count)
        return tl_roster_find(roster, feed->range.processes.ids[0]);
    return tl_roster_count(roster) ? tl_roster_at(roster, 0) : NULL;
}

void tl_feed_add_owner(const tl_feed *feed, tl_buffer *name, uint32_t process) {
    const tl_member *first = tl_feed_first_process(feed);
    if (first && process && process != first->id)
        tl_text_format(name, " (pid %" PRIu32 ")", tl_trace_process_id(feed->trace, process));
}

/* Tracy would merge two of one name, even frames of the two sorts. */
static uint64_t take_name(tl_feed *feed, tl_feed_tag tag, uint32_t process, tl_text name) {
    tl_buffer *out = &feed->fitted;
    out->size = 0;
    tl_feed_fit(feed, out, name, TL_FEED_NAME_SIZE);
    tl_feed_add_owner(feed, out, process);
    uint64_t address = tl_feed_string(feed, tag, tl_buffer_text(out));
    size_t size = out->size;
    for (tl_map_entry *uses; (uses = tl_map_find(&feed->taken_names, address)) && !feed->is_over;) {
        out->size = size;
        tl_text_format(out, " (%" PRIu64 ")", ++uses->number + 1);
        tl_feed_require(feed, !out->failed);
        address = tl_feed_string(feed, tag, tl_buffer_text(out));
    }
    tl_feed_require(feed, tl_map_put(&feed->taken_names, address));
    return address;
}

/* Tracy's own frame set and pool go to the first process that needs them. */
static uint64_t name_series(tl_feed *feed, tl_feed_tag tag, uint32_t process, tl_text name) {
    bool *has_main = tag == TL_FEED_FRAMES ? &feed->has_main_frames
                     : tag == TL_FEED_POOL ? &feed->has_main_pool
                                           : NULL;
    if (!name.size && has_main && !*has_main) {
        *has_main = true;
        return 0;
    }
    tag = tag == TL_FEED_BRACKETS ? TL_FEED_FRAMES : tag;
    feed->frame_names_unasked += tag == TL_FEED_FRAMES;
    if (!name.size)
        name = tl_text_of(tag == TL_FEED_FRAMES ? "Frame"
                          : tag == TL_FEED_POOL ? "Memory"
                                                : "(no name)");
    return take_name(feed, tag, process, name);
}

tl_feed_series *tl_feed_series_of(tl_feed *feed, tl_feed_tag tag, uint32_t process, tl_text name) {
    tl_buffer *key = &feed->fitted;
    uint32_t number;
    key->size = 0;
    tl_buffer_add_number(key, tag);
    tl_buffer_add_number(key, process);
    tl_buffer_add_text(key, name);
    if (!find_room(feed, &feed->series_keys, TL_FEED_SERIES, tl_buffer_text(key), &number)) {
        TL_FEED_COUNT(feed, SERIES);
        return NULL;
    }
    if (number == TL_LENGTH(tl_feed_series, &feed->series)) {
        tl_feed_series added = {.address = name_series(feed, tag, process, name)};
        tl_buffer_add(&feed->series, &added, sizeof added);
    }
    return tl_feed_require(feed, !key->failed && !feed->series.failed) && !feed->failed
               ? &TL_ITEMS(tl_feed_series, &feed->series)[number]
               : NULL;
}

tl_text tl_feed_parameter_name(const tl_feed *feed, uint32_t number) {
    tl_input key = tl_input_of(number < tl_intern_count(&feed->series_keys)
                                   ? tl_intern_get(&feed->series_keys, number)
                                   : tl_text_of(""));
    if (tl_input_number(&key) != TL_FEED_PARAMETER)
        return tl_text_of("");
    (void)tl_input_number(&key);
    return tl_input_text(&key);
}

void tl_feed_start_names(tl_feed *feed) {
    feed->strings = feed->static_locations = feed->made_locations = feed->series_keys =
        tl_intern_make(&tl_heap);
    feed->series = feed->replay_locations = tl_buffer_make(&tl_heap);
    feed->taken_names = tl_map_make(&tl_heap);
    (void)tl_feed_locate(feed, (tl_site){.name = tl_text_of("(many places)")}, true);
    (void)take_name(feed, TL_FEED_FRAMES, 0, tl_text_of("Frame"));
}

void tl_feed_free_names(tl_feed *feed) {
    tl_intern_free(&feed->strings);
    tl_intern_free(&feed->static_locations);
    tl_intern_free(&feed->made_locations);
    tl_intern_free(&feed->series_keys);
    tl_buffer_free(&feed->series);
    tl_buffer_free(&feed->replay_locations);
    tl_map_free(&feed->taken_names);
}
