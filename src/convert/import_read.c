/* The shape of the document, and each object's fields into a tl_import_event. Fields come in any
 * order, so all are kept until the object ends. */
#include "convert/import_internal.h"

#include "base/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define INLINE static inline __attribute__((always_inline))

enum { LONGEST_ID = 255, LONGEST_KEY = 4096, MOST_FACTS = 64, LONGEST_FACT = 1024 };

typedef struct {
    tl_importer *importer;
    tl_json *json;
    uint64_t events;
    bool has_list; /* an object had "traceEvents" */
    bool has_non_events;
    tl_import_event event;
    tl_buffer array;
    size_t stored; /* bytes of `storage` */
    /* Where the event's texts lie. Only what is used of them takes memory. */
    char phase[16], pid[LONGEST_ID], tid[LONGEST_ID], id[LONGEST_ID], scope[LONGEST_ID],
        bind_id[LONGEST_ID], category[LONGEST_KEY], key[LONGEST_KEY];
    tl_import_argument arguments[TL_IMPORT_ARGUMENT_COUNT_LIMIT];
    char name[TL_IMPORT_TEXT_LIMIT], storage[TL_IMPORT_ARGUMENTS_LIMIT];
} reader;

/* Not inside a character. */
static tl_text cut(reader *self, tl_text text, size_t most) {
    tl_import_skip_parts(self->importer, "ends of texts that were too long", TL_NAMELESS, 1);
    text.size = most;
    while (text.size + 3 > most && text.size && (text.data[text.size] & 0xc0) == 0x80)
        text.size--;
    return text;
}

/* Most texts are a few bytes, for which a call to memcpy is the whole cost. */
INLINE tl_text keep(reader *self, tl_text text, char *room, size_t size) {
    if (TL_UNLIKELY(text.size > size))
        text = cut(self, text, size);
    if (text.size > 16) {
        memcpy(room, text.data, text.size);
    } else if (text.size >= 8) {
        memcpy(room, text.data, 8);
        memcpy(room + text.size - 8, text.data + text.size - 8, 8);
    } else if (text.size >= 4) {
        memcpy(room, text.data, 4);
        memcpy(room + text.size - 4, text.data + text.size - 4, 4);
    } else if (text.size) {
        room[0] = text.data[0];
        room[text.size / 2] = text.data[text.size / 2];
        room[text.size - 1] = text.data[text.size - 1];
    }
    return (tl_text){room, text.size};
}

/* ---- Arguments ---- */

void tl_import_read_number(tl_import_argument *argument, const tl_decimal *number) {
    int64_t integer;
    if (number && number->is_plain && (number->digits || !number->is_negative)) {
        bool fits = tl_decimal_scale(number, 0, &integer);
        argument->type = fits ? TL_ARGUMENT_INTEGER : TL_ARGUMENT_JSON;
        argument->bits = fits ? (uint64_t)integer : 0;
        return;
    }
    tl_text text = argument->text;
    double real = number                                     ? tl_decimal_real(number, text)
                  : (text.data[text.size - 1] | 0x20) == 'n' ? NAN
                  : text.data[0] == '-'                      ? -INFINITY
                                                             : INFINITY;
    argument->type = TL_ARGUMENT_REAL;
    memcpy(&argument->bits, &real, sizeof real);
}

static tl_text read_array(reader *self, tl_import_argument *argument) {
    tl_json *json = self->json;
    self->array.size = 0;
    argument->type = self->importer->own ? TL_ARGUMENT_LIST : TL_ARGUMENT_JSON;
    if (argument->type == TL_ARGUMENT_JSON) {
        tl_json_skip(json, &self->array, TL_IMPORT_TEXT_LIMIT + 1);
        return tl_buffer_text(&self->array);
    }
    tl_json_enter(json);
    for (bool is_first = true; tl_json_element(json, is_first); is_first = false) {
        bool is_kept = tl_json_peek(json) == '"';
        tl_text text = is_kept ? tl_json_string(json) : TL_NAMELESS;
        if (!is_kept)
            tl_json_skip(json, NULL, 0);
        if (is_kept && self->array.size + text.size + TL_NUMBER_MAX_SIZE <= TL_IMPORT_TEXT_LIMIT)
            tl_buffer_add_text(&self->array, text);
        else
            tl_import_skip_parts(self->importer, "entries of arguments", TL_NAMELESS, 1);
    }
    return tl_buffer_text(&self->array);
}

static bool read_members(reader *self, size_t prefix);

/* Its key is the first `key_size` bytes of `key`. */
static void read_argument(reader *self, size_t key_size) {
    tl_json *json = self->json;
    tl_import_argument argument = {.type = TL_ARGUMENT_STRING};
    int byte = tl_json_peek(json);
    if (byte == '{') {
        key_size = tl_min(key_size, sizeof self->key - 1);
        self->key[key_size] = '.';
        if (read_members(self, key_size + 1))
            return;
        argument = (tl_import_argument){.text = tl_text_of("{}"), .type = TL_ARGUMENT_JSON};
    } else if (byte == '"') {
        argument.text = tl_json_string(json);
    } else if (byte == '[') {
        argument.text = read_array(self, &argument);
    } else {
        tl_json_word word;
        tl_json_read_word(json, &word);
        argument.text = word.text;
        argument.type = TL_ARGUMENT_JSON;
        if (word.type <= TL_JSON_NOT_FINITE)
            tl_import_read_number(&argument, word.type == TL_JSON_NUMBER ? &word.number : NULL);
    }
    if (self->event.argument_count == TL_COUNT(self->arguments) ||
        self->stored + key_size + tl_min(argument.text.size, TL_IMPORT_TEXT_LIMIT) >
            sizeof self->storage) {
        tl_import_skip_parts(self->importer, "arguments past the limit of one event", TL_NAMELESS,
                             1);
        return;
    }
    char *room = self->storage + self->stored;
    if (argument.text.size > TL_IMPORT_TEXT_LIMIT)
        argument.type = TL_ARGUMENT_STRING;
    argument.key = keep(self, (tl_text){self->key, key_size}, room, key_size);
    argument.text = keep(self, argument.text, room + key_size, TL_IMPORT_TEXT_LIMIT);
    self->stored += key_size + argument.text.size;
    self->arguments[self->event.argument_count++] = argument;
}

/* False if there are none. */
static bool read_members(reader *self, size_t prefix) {
    tl_json_enter(self->json);
    tl_text key;
    bool is_first = true;
    for (; tl_json_member(self->json, is_first, &key); is_first = false)
        read_argument(self,
                      prefix + keep(self, key, self->key + prefix, sizeof self->key - prefix).size);
    return !is_first;
}

static void read_arguments(reader *self) {
    int byte = tl_json_peek(self->json);
    if (byte == '{')
        (void)read_members(self, 0);
    else if (byte == 'n')
        tl_json_skip(self->json, NULL, 0);
    else
        read_argument(self, keep(self, tl_text_of("args"), self->key, sizeof self->key).size);
}

/* ---- Fields ---- */

/* A string's or a number's text. False for null, an object or an array. */
INLINE bool read_scalar(reader *self, tl_json_word *word) {
    int byte = tl_json_peek(self->json);
    word->type = TL_JSON_NULL;
    if (byte == '"') {
        word->text = tl_json_string(self->json);
        return true;
    }
    if (TL_UNLIKELY(byte == '{' || byte == '[')) {
        tl_json_skip(self->json, NULL, 0);
        tl_import_skip_parts(self->importer, "fields with an object or an array for a value",
                             TL_NAMELESS, 1);
        return false;
    }
    tl_json_read_word(self->json, word);
    return word->type != TL_JSON_NULL;
}

INLINE void read_text(reader *self, tl_text *text, char *room, size_t size) {
    tl_json_word word;
    if (read_scalar(self, &word))
        *text = keep(self, word.text, room, size);
}

/* 7, 7.0, 0.7e1 and "7" are one and the same. */
INLINE void read_id(reader *self, tl_text *id, char room[LONGEST_ID]) {
    tl_json_word word;
    int64_t whole;
    if (!read_scalar(self, &word))
        return;
    *id = keep(self, word.text, room, LONGEST_ID);
    if (TL_UNLIKELY(word.type == TL_JSON_NUMBER && !word.number.is_plain) &&
        tl_decimal_scale(&word.number, 0, &whole) &&
        (double)whole == tl_decimal_real(&word.number, word.text))
        id->size = (size_t)snprintf(room, LONGEST_ID, "%lld", (long long)whole);
}

static tl_text without_spaces(tl_text text) {
    for (; text.size && text.data[0] == ' '; text.size--)
        text.data++;
    while (text.size && text.data[text.size - 1] == ' ')
        text.size--;
    return text;
}

/* `shift` is 3 for microseconds. */
INLINE unsigned read_time(reader *self, int shift, int64_t *ns) {
    tl_json_word word;
    if (!read_scalar(self, &word))
        return TL_TIME_MISSING;
    if (word.type != TL_JSON_NUMBER && !tl_decimal_of(without_spaces(word.text), &word.number))
        return TL_TIME_NO_NUMBER;
    return tl_decimal_scale(&word.number, shift, ns) && *ns >= TL_IMPORT_EARLIEST_NS &&
                   *ns <= TL_IMPORT_LATEST_NS
               ? TL_TIME_GIVEN
               : TL_TIME_TOO_LARGE;
}

/* Its first letter, or 0. */
static char read_letter(reader *self) {
    tl_json_word word;
    if (!read_scalar(self, &word) || !word.text.size)
        return '\0';
    return word.text.data[0];
}

static void read_flow_flag(reader *self, uint8_t flag) {
    char letter = read_letter(self);
    if (letter == 't' || letter == 'T' || letter == '1')
        self->event.flow |= flag;
}

static void read_second_id(reader *self) {
    if (tl_json_peek(self->json) != '{') {
        read_id(self, &self->event.id, self->id);
        return;
    }
    tl_json_enter(self->json);
    tl_text key;
    for (bool is_first = true; tl_json_member(self->json, is_first, &key); is_first = false) {
        self->event.is_id_local = TL_IS(key, "local");
        read_id(self, &self->event.id, self->id);
    }
}

/* Symbol, key. The first few are in nearly every event. */
#define USUAL_FIELDS(X)                                                                            \
    X(PHASE, "ph")                                                                                 \
    X(TIME, "ts")                                                                                  \
    X(PID, "pid")                                                                                  \
    X(TID, "tid") X(NAME, "name") X(DURATION, "dur") X(CATEGORY, "cat") X(ARGUMENTS, "args")
#define OTHER_FIELDS(X)                                                                            \
    X(ID, "id")                                                                                    \
    X(SECOND_ID, "id2")                                                                            \
    X(REACH, "s")                                                                                  \
    X(BINDING, "bp")                                                                               \
    X(SCOPE, "scope") X(BIND_ID, "bind_id") X(FLOW_IN, "flow_in") X(FLOW_OUT, "flow_out")
#define AS_SYMBOL(symbol, name) symbol,
typedef enum { NO_MORE, UNKNOWN, USUAL_FIELDS(AS_SYMBOL) OTHER_FIELDS(AS_SYMBOL) } field;

/* Sets `key` if it is UNKNOWN. Knowing a key by its bytes, without seeking its end, lets the
 * processor run ahead to the value. */
static inline field next_field(tl_json *json, bool is_first, tl_text *key) {
    const char *at = tl_json_key_ahead(json, is_first);
#define PASS(symbol, name)                                                                         \
    if (memcmp(at, "\"" name "\":", sizeof(name) + 2) == 0) {                                      \
        json->at = at + sizeof(name) + 2;                                                          \
        return symbol;                                                                             \
    }
    USUAL_FIELDS(PASS)
    if (!tl_json_member(json, is_first, key))
        return NO_MORE;
#define MATCH(symbol, name)                                                                        \
    if (TL_IS(*key, name))                                                                         \
        return symbol;
    USUAL_FIELDS(MATCH)
    OTHER_FIELDS(MATCH)
    return UNKNOWN;
}

static inline void read_field(reader *self, field which) {
    tl_import_event *event = &self->event;
    switch (which) {
    case PHASE:
        read_text(self, &event->phase, self->phase, sizeof self->phase);
        break;
    case TIME:
        event->has_time = read_time(self, 3, &event->time_ns);
        break;
    case PID:
        read_id(self, &event->pid, self->pid);
        break;
    case TID:
        read_id(self, &event->tid, self->tid);
        break;
    case NAME:
        read_text(self, &event->name, self->name, sizeof self->name);
        break;
    case DURATION:
        event->has_duration = read_time(self, 3, &event->duration_ns);
        break;
    case CATEGORY:
        read_text(self, &event->category, self->category, sizeof self->category);
        break;
    case ARGUMENTS:
        read_arguments(self);
        break;
    case ID:
        read_id(self, &event->id, self->id);
        break;
    case SECOND_ID:
        read_second_id(self);
        break;
    case REACH:
        event->is_for_process = strchr("t", read_letter(self)) == NULL;
        break;
    case BINDING:
        event->binds_to_enclosing = read_letter(self) == 'e';
        break;
    case SCOPE:
        read_text(self, &event->scope, self->scope, sizeof self->scope);
        break;
    case BIND_ID:
        read_id(self, &event->bind_id, self->bind_id);
        break;
    default:
        read_flow_flag(self, which == FLOW_IN ? TL_FLOW_IN : TL_FLOW_OUT);
    }
}

/* Field by field, since a compiler clears a whole struct with an instruction that is slow to start.
 */
static void clear_event(reader *self) {
    tl_import_event *event = &self->event;
    event->phase.size = event->name.size = event->category.size = 0;
    event->id.size = event->scope.size = event->bind_id.size = 0;
    event->pid = event->tid = (tl_text){TL_ID_MISSING, sizeof TL_ID_MISSING - 1};
    event->has_time = event->has_duration = TL_TIME_MISSING;
    event->time_ns = event->duration_ns = 0;
    event->is_id_local = event->is_for_process = event->binds_to_enclosing = false;
    event->flow = 0;
    event->argument_count = self->stored = 0;
}

/* ---- The document ---- */

static void read_list(reader *self);

/* Whatever tells of the whole file, such as "otherData", becomes its application info. */
static void read_facts(reader *self, tl_text key) {
    tl_importer *importer = self->importer;
    size_t first = self->event.argument_count, stored = self->stored;
    read_argument(self, key.size);
    for (size_t i = first; i < self->event.argument_count; i++) {
        const tl_import_argument *fact = &self->arguments[i];
        if (importer->fact_count == MOST_FACTS || fact->text.size > LONGEST_FACT ||
            fact->type == TL_ARGUMENT_LIST) {
            tl_import_skip_parts(importer, "entries of", key, 1);
            continue;
        }
        importer->fact_count++;
        tl_buffer_add_number(&importer->facts, fact->key.size + 2 + fact->text.size);
        tl_buffer_add(&importer->facts, fact->key.data, fact->key.size);
        tl_buffer_add_string(&importer->facts, ": ");
        tl_buffer_add(&importer->facts, fact->text.data, fact->text.size);
    }
    self->event.argument_count = first;
    self->stored = stored;
}

static uint64_t count_entries(tl_json *json, bool is_object) {
    tl_json_enter(json);
    uint64_t count = 0;
    for (tl_text key;
         is_object ? tl_json_member(json, !count, &key) : tl_json_element(json, !count); count++)
        tl_json_skip(json, NULL, 0);
    return count;
}

/* A member of the outermost object that no event has. */
static void read_part(reader *self, tl_text key) {
    tl_importer *importer = self->importer;
    char name[64];
    key = keep(self, (tl_text){key.data, tl_min(key.size, sizeof name)}, name, sizeof name);
    int byte = tl_json_peek(self->json);
    if (TL_IS(key, "traceEvents")) {
        self->has_list = true;
        if (byte == '[')
            read_list(self);
        else
            tl_json_expected(self->json, "the array of events");
    } else if (TL_IS(key, "beginningOfTime") || TL_IS(key, "baseTimeNanoseconds")) {
        if (read_time(self, name[1] == 'e' ? 3 : 0, &importer->wall_ns) != TL_TIME_GIVEN)
            importer->wall_ns = 0;
    } else if (TL_IS(key, "displayTimeUnit")) {
        tl_json_skip(self->json, NULL, 0);
    } else if (byte == '[' || (byte == '{' && TL_IS(key, "stackFrames"))) {
        (TL_IS(key, "samples") ? tl_import_skip_events : tl_import_skip_parts)(
            importer, "entries of", key, count_entries(self->json, byte == '{'));
    } else {
        memcpy(self->key, name, key.size);
        read_facts(self, key);
    }
}

/* An outermost object may be the file's, or an event of a file with one on each line. */
static void read_object(reader *self, bool is_outermost) {
    tl_json *json = self->json;
    clear_event(self);
    bool has_list = false, is_first = true;
    tl_json_enter(json);
    tl_text key;
    uint64_t fields = 0;
    for (field which; (which = next_field(json, is_first, &key)); is_first = false) {
        if (which != UNKNOWN) {
            read_field(self, which);
            fields++;
            continue;
        }
        has_list |= is_outermost && TL_IS(key, "traceEvents");
        if (is_outermost && (has_list || (!self->events && !self->event.phase.size))) {
            read_part(self, key);
        } else {
            tl_import_skip_parts(self->importer, "fields named", key, 1);
            tl_json_skip(json, NULL, 0);
        }
    }
    if (json->is_cut && !has_list)
        tl_import_skip_events(self->importer, "events that the end of the input cut", TL_NAMELESS,
                              1);
    if (has_list)
        tl_import_skip_parts(self->importer, "fields of an event beside", tl_text_of("traceEvents"),
                             fields);
    if (has_list || json->failed)
        return;
    if (!self->event.phase.size) {
        /* Some writers end with {}, so as not to mind the last comma. */
        self->has_non_events |= is_outermost || !is_first;
        tl_import_skip_events(self->importer, "objects with no \"ph\"", TL_NAMELESS, !is_first);
        return;
    }
    if (!self->events++)
        tl_import_own_start(self->importer, &self->event);
    tl_import_take(self->importer, &self->event);
}

static void read_list(reader *self) {
    tl_json *json = self->json;
    tl_json_enter(json);
    json->open_depth = json->depth; /* the format lets a program leave its array open */
    for (bool is_first = true; tl_json_element(json, is_first); is_first = false) {
        if (tl_import_has_failed(self->importer))
            tl_json_give_up(json);
        if (tl_json_peek(json) == '{') {
            read_object(self, false);
        } else {
            tl_json_skip(json, NULL, 0);
            self->has_non_events = true;
            tl_import_skip_events(self->importer, "entries that are not objects", TL_NAMELESS,
                                  !json->failed);
        }
    }
    json->open_depth = json->depth;
}

uint64_t tl_import_read(tl_importer *importer, tl_json *json, bool *is_trace) {
    reader *self = calloc(1, sizeof *self);
    importer->failed |= !self;
    if (!self)
        return 0;
    self->importer = importer;
    self->json = json;
    self->array = tl_buffer_make(&tl_heap);
    tl_import_event *event = &self->event;
    event->phase = event->name = event->category = event->id = event->scope = event->bind_id =
        TL_NAMELESS;
    event->arguments = self->arguments;
    for (int byte, count = 0; (byte = tl_json_peek(json)) != TL_JSON_END; count = 1) {
        json->open_depth = 0;
        if (tl_import_has_failed(importer))
            tl_json_give_up(json);
        else if (byte == '[')
            read_list(self);
        else if (byte == '{')
            read_object(self, true);
        else if (byte == ',' && count)
            json->at++;
        else
            tl_json_expected(json, count ? "the end of the input" : "'[' or '{' to start a trace");
    }
    *is_trace = self->events || self->has_list || !self->has_non_events;
    importer->failed |= self->array.failed;
    uint64_t events = self->events;
    tl_buffer_free(&self->array);
    free(self);
    return events;
}
