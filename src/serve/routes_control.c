/* The running program's channels and parameters. They are in its arena, which it may have
 * scribbled on, and which the recorder takes back when it is done. */
#include "arena/catalog.h"
#include "arena/settings.h"
#include "base/text.h"
#include "serve/internal.h"

#include <inttypes.h>

/* Only a list that has been overwritten, into a loop, should come to this. */
enum { ANSWER_LIMIT = 4 << 20 };

static tl_channel *step_channel(const tl_arena *arena, tl_catalog_walk *walk) {
    tl_channel *channel;
    do
        channel = tl_catalog_step(arena, walk, TL_ENTRY_CHANNEL, sizeof *channel);
    while (channel && (atomic_load(&channel->flags) & (TL_CHANNEL_IN_USE | TL_CHANNEL_NAMELESS)) !=
                          TL_CHANNEL_IN_USE);
    return channel;
}

static void begin_row(tl_buffer *out, const tl_arena *arena, uint32_t id, bool is_first) {
    tl_buffer_add_string(out, is_first ? "{\"name\":" : ",{\"name\":");
    tl_text_json(out, tl_catalog_bytes(arena, id));
}

static bool has_room(const tl_buffer *out, size_t start) {
    return !out->failed && out->size - start < ANSWER_LIMIT;
}

static void add_channels(tl_buffer *out, const tl_arena *arena) {
    size_t start = out->size;
    tl_catalog_walk walk = {.next = atomic_load(&arena->header->channels)};
    for (const tl_channel *channel;
         has_room(out, start) && (channel = step_channel(arena, &walk));) {
        begin_row(out, arena, walk.id, out->size == start);
        tl_text_format(out, ",\"on\":%s,\"masked\":%s}",
                       tl_settings_is_switched_on(arena, channel) ? "true" : "false",
                       tl_settings_is_in_mask(arena, channel) ? "false" : "true");
    }
}

/* Values are strings, since JavaScript's numbers would round the large ones. */
static void add_parameters(tl_buffer *out, const tl_arena *arena) {
    size_t start = out->size;
    tl_catalog_walk walk = {.next = atomic_load(&arena->header->parameters)};
    for (const tl_parameter_entry *entry;
         has_room(out, start) &&
         (entry = tl_catalog_step(arena, &walk, TL_ENTRY_PARAMETER, sizeof *entry));) {
        begin_row(out, arena, walk.id, out->size == start);
        int64_t value = atomic_load(&entry->value);
        if (entry->is_boolean)
            tl_text_format(out, ",\"type\":\"bool\",\"value\":\"%s\"}", value ? "true" : "false");
        else
            tl_text_format(out, ",\"type\":\"int\",\"value\":\"%" PRId64 "\"}", value);
    }
}

static bool switch_channel(tl_request *request, const tl_arena *arena) {
    const char *name = tl_request_text(request, "name"), *on = tl_request_text(request, "on");
    if (!name)
        return tl_request_fail(request, 400, "name is missing");
    if (!on || (strcmp(on, "true") != 0 && strcmp(on, "false") != 0))
        return tl_request_fail(request, 400, "on must be true or false");
    tl_channel *channel = NULL;
    if (strcmp(name, "*") != 0) {
        tl_catalog_walk walk = {.next = atomic_load(&arena->header->channels)};
        do
            channel = step_channel(arena, &walk);
        while (channel && !tl_text_equal(tl_catalog_bytes(arena, walk.id), tl_text_of(name)));
        if (!channel)
            return tl_request_fail(request, 404, "the program has used no channel '%.200s'", name);
    }
    tl_settings_switch_channel(arena, channel, strcmp(on, "true") == 0);
    return true;
}

static bool set_parameter(tl_request *request, const tl_arena *arena) {
    const char *name = tl_request_text(request, "name");
    int64_t value;
    if (!name)
        return tl_request_fail(request, 400, "name is missing");
    if (!tl_settings_parse_value(tl_text_of(tl_request_text(request, "value")), &value))
        return tl_request_fail(request, 400,
                               "value must be a whole number that fits 64 bits, true or false");
    return tl_settings_request_parameter(arena, tl_text_of(name), value) ||
           tl_request_fail(request, 404, "the program has no parameter '%.200s'", name);
}

/* Makes a change, if there is one, and answers with how things then stand. */
static bool control(tl_request *request, bool (*change)(tl_request *, const tl_arena *)) {
    tl_server *server = request->exchange->server;
    pthread_mutex_lock(&server->lending);
    const tl_arena *arena = server->arena;
    bool ok = arena ? !change || change(request, arena)
                    : tl_request_fail(request, 409,
                                      "no program is being recorded by this tickline run --view");
    if (ok && arena) {
        tl_buffer_add_string(&request->body, "{\"channels\":[");
        add_channels(&request->body, arena);
        tl_buffer_add_string(&request->body, "],\"parameters\":[");
        add_parameters(&request->body, arena);
        tl_buffer_add_string(&request->body, "]}\n");
    }
    pthread_mutex_unlock(&server->lending);
    return ok;
}

static bool answer_controls(tl_request *request) {
    return control(request, NULL);
}

static bool answer_channel(tl_request *request) {
    return control(request, switch_channel);
}

static bool answer_parameter(tl_request *request) {
    return control(request, set_parameter);
}

const tl_route tl_control_routes[] = {
    {"/api/controls", "", .answer = answer_controls},
    {"/api/controls/channel", "name on", answer_channel, .changes = true},
    {"/api/controls/parameter", "name value", answer_parameter, .changes = true},
    {0}};
