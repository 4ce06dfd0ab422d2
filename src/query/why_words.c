/* The answer in sentences, for the command line, the table and the viewer alike. */
#include "query/why.h"

#include "query/hot_functions.h"

#include <inttypes.h>
#include <stdarg.h>

enum { LISTED = 6 }; /* frames of a group */

typedef struct {
    tl_buffer *out;
    const tl_why *why;
} speaker;

static void say_quoted(const speaker *self, tl_text name) {
    tl_buffer_add_byte(self->out, '"');
    tl_buffer_add(self->out, name.data, name.size);
    tl_buffer_add_byte(self->out, '"');
}

static void say_thread(const speaker *self, uint32_t thread) {
    const tl_member *member = tl_roster_find(&self->why->trace->threads, thread);
    tl_text name = member ? tl_trace_name(self->why->trace, member) : tl_text_of("");
    tl_buffer_add_string(self->out,
                         member && member->kind == TL_TRACK_FIBER ? "fiber " : "thread ");
    if (name.size)
        say_quoted(self, name);
    else
        tl_text_decimal(self->out, member ? member->system_id : 0);
}

/* Takes a uint64_t for each of these: %t a duration, %n a count, %i a plain number, %q a text in
 * quotes, %z "in" such a zone, %h a thread. %f is "frame" or "instance", and %s a string. */
static void say(const speaker *self, const char *pattern, ...) {
    tl_buffer *out = self->out;
    va_list arguments;
    va_start(arguments, pattern);
    for (const char *at = pattern; *at; at++) {
        int code = *at == '%' ? (uint8_t) * ++at : 0;
        uint64_t value = code && code != 'f' && code != 's' ? va_arg(arguments, uint64_t) : 0;
        if (!code) {
            tl_buffer_add_byte(out, (uint8_t)*at);
        } else if (code == 'f') {
            tl_buffer_add_string(out, tl_why_is_of_zones(self->why) ? "instance" : "frame");
        } else if (code == 's') {
            tl_buffer_add_string(out, va_arg(arguments, const char *));
        } else if (code == 'h') {
            say_thread(self, (uint32_t)value);
        } else if (code == 'z' && value == TL_WHY_OUTSIDE) {
            tl_buffer_add_string(out, "outside any zone");
        } else if (code == 'z' || code == 'q') {
            tl_buffer_add_string(out, code == 'z' ? "in " : "");
            say_quoted(self, tl_why_text(self->why, (uint32_t)value));
        } else {
            (code == 't'   ? tl_text_duration
             : code == 'n' ? tl_text_grouped
                           : tl_text_decimal)(out, value);
        }
    }
    va_end(arguments);
}

static const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

static void capitalize(tl_buffer *out, size_t place) {
    if (place < out->size && out->data[place] >= 'a' && out->data[place] <= 'z')
        out->data[place] = (uint8_t)(out->data[place] - 'a' + 'A');
}

/* ---- Sets, groups and frames ---- */

static void say_population(const speaker *self, const tl_why_set *set) {
    say(self, "%n %f%s", set->count, plural(set->count));
    if (set->name || tl_why_is_of_zones(self->why))
        say(self, " of %q", (uint64_t)set->name);
    if (set->process && tl_roster_count(&self->why->trace->processes) > 1)
        say(self, " in process %i", (uint64_t)tl_trace_process_id(self->why->trace, set->process));
}

void tl_why_say_set(tl_buffer *out, const tl_why *why, const tl_why_set *set) {
    const speaker *self = &(speaker){out, why};
    if (set->has_too_few) {
        say(self, "With only ");
        say_population(self, set);
        say(self, ", there is no telling what is typical.");
        return;
    }
    say(self, set->slow_count ? "%n of " : "None of ", set->slow_count);
    say_population(self, set);
    say(self, " %s ", set->slow_count > 1 ? "are" : "is");
    if (why->query.budget_ns)
        say(self, "over the budget of %t.", set->limit_ns);
    else
        say(self, "slow (over %t).", set->limit_ns);
    say(self, " The typical one takes %t%s.", set->typical_ns,
        set->slow_count == set->count ? ", so only what the longer ones add to that is explained"
                                      : "");
}

void tl_why_say_group(tl_buffer *out, const tl_why *why, const tl_why_group *group) {
    const speaker *self = &(speaker){out, why};
    size_t listed = tl_min(group->count, LISTED), start = out->size;
    say(self, "%fs ");
    for (size_t i = 0; i < listed; i++)
        say(self, "%s%i",
            !i                      ? ""
            : i + 1 == group->count ? " and "
                                    : ", ",
            tl_why_slow_at(why, group->first + i)->frame.number);
    if (listed < group->count)
        say(self, " and %n more", (uint64_t)(group->count - listed));
    say(self, " have the same largest cause, which cost them %t in all.", group->extra_ns);
    capitalize(out, start);
}

void tl_why_say_frame(tl_buffer *out, const tl_why *why, const tl_why_slow *slow) {
    const speaker *self = &(speaker){out, why};
    const tl_why_set *set = tl_why_set_at(why, slow->set);
    uint64_t excess_ns = tl_why_excess_ns(why, slow);
    size_t start = out->size;
    if (set->has_too_few) {
        tl_why_say_set(out, why, set);
        return;
    }
    if (why->query.choice == TL_WHY_BY_ZONE) {
        say(self, "It took %t, ", slow->frame.duration_ns);
    } else {
        say(self, "%f %i, at ", slow->frame.number);
        tl_value_readable(out, TL_VALUE_TIME,
                          tl_number_value(tl_trace_since_start(why->trace, slow->frame.start_ns)));
        if (why->query.zone)
            say(self, " on %h", (uint64_t)slow->frame.thread);
        say(self, ", took %t, ", slow->frame.duration_ns);
    }
    if (excess_ns)
        say(self, "%t more than the typical %t.", excess_ns, set->typical_ns);
    else
        say(self, "no more than the typical %t.", set->typical_ns);
    capitalize(out, start);
}

void tl_why_say_rest(tl_buffer *out, const tl_why *why, const tl_why_slow *slow) {
    const speaker *self = &(speaker){out, why};
    uint64_t sum_ns = 0, excess_ns = tl_why_excess_ns(why, slow);
    for (size_t i = 0; i < slow->cause_count; i++)
        sum_ns += slow->causes[i].extra_ns;
    bool has_saved = sum_ns > excess_ns && tl_min(sum_ns - excess_ns, slow->saved_ns) > sum_ns / 20;
    if (has_saved)
        say(self, "It made up for some of that by spending %t less %z.", slow->saved_ns,
            (uint64_t)slow->saver);
    if (slow->has_gap)
        say(self, "%sEvents were lost in it, so the real cause may be missing.",
            has_saved ? " " : "");
}

/* ---- Causes ---- */

static void say_zone(const speaker *self, const tl_why_cause *cause) {
    if (cause->zone == TL_WHY_OUTSIDE) {
        say(self, "code outside any zone");
        return;
    }
    tl_site source = tl_site_decode(tl_why_text(self->why, cause->source));
    size_t folder = source.file.size;
    while (folder && source.file.data[folder - 1] != '/')
        folder--;
    say(self, "%q%s", (uint64_t)cause->zone, cause->has_other_names ? " and its like" : "");
    if (source.file.size) {
        say(self, " (");
        tl_buffer_add(self->out, source.file.data + folder, source.file.size - folder);
        say(self, ":%i)", (uint64_t)source.line);
    }
}

static void say_times(const speaker *self, uint64_t count) {
    say(self, count == 1 ? "once" : count == 2 ? "twice" : "%n times", count);
}

/* Another thread is held against itself, and its work may usually be a different thread's. */
static const char *on_that_thread(const tl_why_cause *cause) {
    return cause->is_waited_for ? " there" : "";
}

/* The growth may have been cut down to what the frame lost by it. */
static void say_amount(const speaker *self, const tl_why_cause *cause) {
    if (cause->typical_ns)
        say(self, " %t, against a typical %t", cause->time_ns, cause->typical_ns);
    else
        say(self, " %t, against none%s in a typical %f", cause->time_ns, on_that_thread(cause));
    if (cause->typical_ns || cause->time_ns - cause->extra_ns > cause->time_ns / 100)
        say(self, ", which added %t", cause->extra_ns);
    say(self, ".");
}

static void say_count(const speaker *self, const tl_why_cause *cause) {
    say_zone(self, cause);
    say(self, " ran ");
    say_times(self, cause->count);
    if (cause->typical_count)
        say(self, ", against a typical count of %n, which added %t.", cause->typical_count,
            cause->extra_ns);
    else
        say(self, ", which added %t. It does not run%s in a typical %f.", cause->extra_ns,
            on_that_thread(cause));
}

static void say_state(const speaker *self, const tl_why_cause *cause) {
    static const char *const states[] = {
        [TL_WHY_SELF_TIME] = "had a self time of",
        [TL_WHY_NO_ZONE] = "took",
        [TL_WHY_BLOCKED] = "was blocked (asleep, or waiting for I/O or a thread) for",
        [TL_WHY_PREEMPTED] = "was preempted (ready to run, but without a CPU) for",
        [TL_WHY_SUSPENDED] = "had its fiber suspended for",
        [TL_WHY_STALL] = "waited for Tickline's recorder for"};
    say_zone(self, cause);
    if (cause->kind == TL_WHY_LOCK_WAIT)
        say(self, cause->lock ? " waited for the lock %q for" : " waited for a lock for",
            (uint64_t)cause->lock);
    else
        say(self, " %s", states[cause->kind]);
    say_amount(self, cause);
    if (cause->kind == TL_WHY_LOCK_WAIT && cause->holder)
        say(self, " The holder was %h, %z.", (uint64_t)cause->holder, (uint64_t)cause->holder_zone);
    else if (cause->kind == TL_WHY_LOCK_WAIT)
        say(self, " The holder is not in the trace.");
    if (cause->typical_count && cause->count != cause->typical_count &&
        cause->kind != TL_WHY_PREEMPTED)
        say(self, " The zone's count was %n, against a typical %n.", cause->count,
            cause->typical_count);
}

static void say_functions(const speaker *self, const tl_why_cause *cause) {
    tl_buffer scratch = tl_buffer_make(&tl_heap);
    size_t count = 0;
    while (count < TL_WHY_FUNCTIONS && cause->functions[count].extra_ns)
        count++;
    for (size_t i = 0; i < count; i++) {
        tl_site label = tl_site_decode(tl_why_text(self->why, cause->functions[i].label));
        say(self, "%s %t in ",
            !i               ? " Samples put about"
            : i + 1 == count ? " and"
                             : ",",
            tl_min(cause->functions[i].extra_ns, cause->extra_ns));
        tl_text inner = tl_hot_short_name(&scratch, label.name);
        tl_buffer_add(self->out, inner.data, inner.size);
        say(self, label.name.size ? " (inlined in " : "");
        tl_text host = tl_hot_short_name(&scratch, label.function);
        tl_buffer_add(self->out, host.data, host.size);
        say(self, "%s%s", label.name.size ? ")" : "", i + 1 == count ? "." : "");
    }
    self->out->failed |= scratch.failed;
    tl_buffer_free(&scratch);
}

void tl_why_say_cause(tl_buffer *out, const tl_why *why, const tl_why_cause *cause) {
    const speaker *self = &(speaker){out, why};
    size_t start = out->size;
    if (cause->is_waited_for)
        say(self, "The %f waited %z, seemingly for %h, where ", (uint64_t)cause->waiter,
            (uint64_t)cause->where.thread);
    if (cause->kind == TL_WHY_SPREAD)
        say(self, "%n small causes added %t between them.", cause->count, cause->extra_ns);
    else if (cause->kind == TL_WHY_COUNT)
        say_count(self, cause);
    else
        say_state(self, cause);
    say_functions(self, cause);
    capitalize(out, start);
}
