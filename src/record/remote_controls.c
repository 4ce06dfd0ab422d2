/* The controls of a program on another machine. They answer from a copy, so no caller ever waits
 * for the network, and a change that is made while the link is cut arrives once it is back. */
#include "record/remote_internal.h"

enum { CHANGES_LIMIT = 256 << 10 };

typedef struct {
    uint64_t number, value;
    tl_text name;
    bool is_parameter;
} change;

static bool take_change(tl_input *changes, change *one) {
    tl_wire_frame frame;
    if (!tl_wire_take(changes, &frame))
        return false;
    one->is_parameter = frame.kind == TL_WIRE_PARAMETER;
    one->number = tl_input_number(&frame.fields);
    one->name = tl_input_text(&frame.fields);
    one->value = tl_input_number(&frame.fields);
    return true;
}

static void add_change(tl_buffer *out, const change *one) {
    size_t start = tl_wire_begin(out, one->is_parameter ? TL_WIRE_PARAMETER : TL_WIRE_CHANNEL);
    tl_buffer_add_number(out, one->number);
    tl_buffer_add_text(out, one->name);
    tl_buffer_add_number(out, one->value);
    tl_wire_end(out, start);
}

static bool take_row(tl_input *rows, tl_control *control) {
    for (tl_wire_frame row; tl_wire_take(rows, &row);) {
        *control = (tl_control){.name = tl_input_text(&row.fields),
                                .is_parameter = row.kind == TL_ROW_PARAMETER};
        uint64_t first = tl_input_number(&row.fields), second = tl_input_number(&row.fields);
        if (control->is_parameter) {
            control->value = (int64_t)first;
            control->is_boolean = second;
        } else {
            control->is_on = first;
            control->is_masked = second;
        }
        if (!row.fields.failed && control->name.size <= TL_NAME_LIMIT &&
            (control->is_parameter || row.kind == TL_ROW_CHANNEL))
            return true;
    }
    return false;
}

static bool is_for_all(const change *one) {
    return !one->is_parameter && tl_text_equal(one->name, tl_text_of("*"));
}

static bool concerns(const change *one, const tl_control *control) {
    return one->is_parameter == control->is_parameter &&
           (is_for_all(one) || tl_text_equal(one->name, control->name));
}

static void list(tl_controls *controls, tl_control_visit *visit, void *context) {
    tl_remote_controls *self = (tl_remote_controls *)controls;
    pthread_mutex_lock(&self->lock);
    tl_input rows = tl_input_of(tl_buffer_text(&self->rows));
    for (tl_control control; take_row(&rows, &control);) {
        tl_input changes = tl_input_of(tl_buffer_text(&self->changes));
        for (change one; take_change(&changes, &one);) {
            if (concerns(&one, &control) && one.is_parameter)
                control.value = control.is_boolean ? one.value != 0 : (int64_t)one.value;
            else if (concerns(&one, &control))
                control.is_on = one.value;
        }
        if (!visit(context, &control))
            break;
    }
    pthread_mutex_unlock(&self->lock);
}

static bool ask(tl_controls *controls, change one) {
    tl_remote_controls *self = (tl_remote_controls *)controls;
    pthread_mutex_lock(&self->lock);
    bool is_known = is_for_all(&one);
    tl_input rows = tl_input_of(tl_buffer_text(&self->rows));
    for (tl_control control; !is_known && take_row(&rows, &control);)
        is_known = concerns(&one, &control);
    bool is_taken = is_known && self->changes.size < CHANGES_LIMIT &&
                    tl_buffer_reserve(&self->changes, TL_WIRE_RECORDER_LIMIT);
    if (is_taken) {
        one.number = ++self->last_change;
        self->changes.failed = false;
        add_change(&self->changes, &one);
    }
    pthread_mutex_unlock(&self->lock);
    return is_taken;
}

static bool switch_channel(tl_controls *controls, tl_text name, bool on) {
    return ask(controls, (change){.name = name, .value = on});
}

static bool set_parameter(tl_controls *controls, tl_text name, int64_t value) {
    return ask(controls, (change){.name = name, .value = (uint64_t)value, .is_parameter = true});
}

void tl_remote_controls_start(tl_remote_controls *self) {
    *self = (tl_remote_controls){{list, switch_channel, set_parameter},
                                 .rows = tl_buffer_make(&tl_heap),
                                 .changes = tl_buffer_make(&tl_heap)};
    pthread_mutex_init(&self->lock, NULL);
}

void tl_remote_controls_free(tl_remote_controls *self) {
    pthread_mutex_destroy(&self->lock);
    tl_buffer_free(&self->rows);
    tl_buffer_free(&self->changes);
}

void tl_remote_controls_hear(tl_remote_controls *self, tl_input listing) {
    pthread_mutex_lock(&self->lock);
    uint64_t made = tl_input_number(&listing);
    self->rows.size = 0;
    tl_buffer_add(&self->rows, listing.at, (size_t)(listing.end - listing.at));
    tl_input rest = tl_input_of(tl_buffer_text(&self->changes)), next = rest;
    for (change one; take_change(&next, &one) && one.number <= made;)
        rest = next;
    self->changes.size = (size_t)(rest.end - rest.at);
    if (self->changes.size)
        memmove(self->changes.data, rest.at, self->changes.size);
    pthread_mutex_unlock(&self->lock);
}

void tl_remote_controls_speak(tl_remote_controls *self, tl_link *link, bool all) {
    pthread_mutex_lock(&self->lock);
    tl_input changes = tl_input_of(tl_buffer_text(&self->changes));
    for (change one; take_change(&changes, &one);)
        if (all || one.number > self->last_sent)
            add_change(&link->out, &one);
    self->last_sent = self->last_change;
    pthread_mutex_unlock(&self->lock);
}
