/* What is the whole process's: frames, plots, sections, parameters, and what the client's system
 * tracing reports. */
#include "base/text.h"
#include "tracy/capture_internal.h"

#include <stdio.h>

static void add(tl_capture *self, const tl_capture_event *event) {
    tl_capture_add(self, &self->own, TL_WAY_ZONES, event);
}

static uint64_t take_time(tl_capture *self, tl_input *fields) {
    return tl_capture_time(self, tl_field(fields, 8));
}

static uint64_t bits_of(double real) {
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return bits;
}

static uint64_t take_float(tl_input *fields) {
    uint32_t bits = (uint32_t)tl_field(fields, 4);
    float real;
    memcpy(&real, &bits, sizeof real);
    return bits_of(real);
}

/* ---- Frames and plots ---- */

/* It does not say its thread, but `tickline why` needs one. */
static void take_frame(tl_capture *self, tl_input *fields, uint32_t kind) {
    tl_capture_event event = {kind, .time_ns = take_time(self, fields)};
    event.name = tl_capture_need(self, TL_TRACY_ASK_FRAME_NAME, tl_field(fields, 8));
    if (self->frame_thread)
        tl_capture_charge(self, tl_capture_thread(self, self->frame_thread), TL_WAY_FRAMES, &event);
    else
        tl_capture_add(self, &self->own, TL_WAY_FRAMES, &event);
    if (kind == TL_RECORD_FRAME && event.name == TL_NO_NAME) {
        self->marks++;
        self->mark_ns = event.time_ns;
        tl_capture_release_images(self, false);
    }
}

static void take_vsync(tl_capture *self, tl_input *fields) {
    uint64_t time_ns = take_time(self, fields);
    char name[24];
    (void)snprintf(name, sizeof name, "Vsync %u", (uint32_t)tl_field(fields, 4));
    add(self, &(tl_capture_event){TL_RECORD_FRAME, .time_ns = time_ns,
                                  .site = tl_capture_site_named(self, tl_text_of(name))});
}

static void take_plot(tl_capture *self, tl_capture_item *item) {
    tl_input *fields = &item->fields;
    tl_capture_event event = {
        item->type == TL_TRACY_ITEM_PLOT_INTEGER ? TL_RECORD_PLOT_INT : TL_RECORD_PLOT,
        .name = tl_capture_need(self, TL_TRACY_ASK_PLOT_NAME, tl_field(fields, 8))};
    event.time_ns = tl_capture_time(self, self->thread_tick += tl_field(fields, 8));
    event.value = item->type == TL_TRACY_ITEM_PLOT_FLOAT ? take_float(fields) : tl_field(fields, 8);
    tl_capture_add(self, &self->own, TL_WAY_ZONES, &event);
    self->thread_items++;
}

static void take_plot_style(tl_capture *self, tl_input *fields) {
    tl_capture_event event = {TL_RECORD_PLOT_SETTINGS,
                              tl_capture_need(self, TL_TRACY_ASK_PLOT_NAME, tl_field(fields, 8)),
                              .time_ns = self->last_ns};
    uint64_t unit = tl_field(fields, 1), steps = tl_field(fields, 1);
    (void)tl_field(fields, 1);
    event.extra = (unit <= TL_PLOT_PERCENT ? unit : TL_PLOT_NUMBER) | (steps ? TL_PLOT_STEPS : 0);
    event.value = tl_field(fields, 3);
    add(self, &event);
}

static void take_cpu_use(tl_capture *self, tl_input *fields) {
    tl_capture_event event = {TL_RECORD_PLOT_SETTINGS, .time_ns = take_time(self, fields),
                              .extra = TL_PLOT_PERCENT,
                              .site = tl_capture_site_named(self, tl_text_of("CPU use, system"))};
    if (!self->status.writer.has_system_plot)
        add(self, &event);
    self->status.writer.has_system_plot = true;
    event.kind = TL_RECORD_PLOT;
    event.extra = 0;
    event.value = take_float(fields);
    add(self, &event);
}

static void take_power(tl_capture *self, tl_input *fields) {
    uint64_t time_ns = take_time(self, fields), microjoules = tl_field(fields, 8);
    uint32_t name = tl_capture_need(self, TL_TRACY_ASK_STRING, tl_field(fields, 8));
    uint64_t *last_ns = &tl_capture_name_at(self, name)->power_ns;
    if (*last_ns && time_ns > *last_ns)
        add(self, &(tl_capture_event){
                      TL_EVENT_POWER, name, time_ns,
                      .value = bits_of(1000 * (double)microjoules / (double)(time_ns - *last_ns))});
    *last_ns = time_ns;
}

/* ---- Sections and parameters ---- */

/* A section is an async zone, and its category's name stands as its function. */
static void take_section(tl_capture *self, tl_input *fields, bool begins) {
    tl_capture_event event = {begins ? TL_RECORD_ASYNC_BEGIN : TL_RECORD_ASYNC_END,
                              .time_ns =
                                  tl_capture_time(self, self->thread_tick += tl_field(fields, 8))};
    event.value = tl_field(fields, 4);
    tl_site site = {0};
    if (begins) {
        const tl_map_entry *category = tl_map_find(&self->categories, tl_field(fields, 2));
        if (category)
            site.function = tl_intern_get(&self->category_names, (uint32_t)category->number);
        (void)tl_capture_take_held(self, &self->text, &site.name);
        site.name = tl_capture_cut(site.name);
    }
    self->site.size = 0;
    tl_site_encode(&self->site, &site);
    event.site = tl_buffer_text(&self->site);
    add(self, &event);
}

static void take_category(tl_capture *self, tl_input *fields) {
    enum { NAME_SIZE = 128, NAME_LIMIT = 1 << 16 };
    tl_text name;
    if (!tl_capture_take_held(self, &self->text, &name))
        return;
    name.size = tl_min(name.size, NAME_SIZE);
    uint32_t id = tl_intern_count(&self->category_names) < NAME_LIMIT
                      ? tl_intern_add(&self->category_names, name)
                      : TL_INTERN_FAILED;
    tl_map_entry *entry =
        id != TL_INTERN_FAILED ? tl_map_put(&self->categories, tl_field(fields, 2)) : NULL;
    if (entry)
        entry->number = id;
    else
        tl_capture_note_one(self, TL_CAPTURE_TOO_MANY);
}

/* The high half of its extra is its index, until it is written. */
static void take_parameter(tl_capture *self, tl_input *fields) {
    enum { BOOLEAN = 1 };
    tl_capture_event event = {TL_RECORD_PARAMETER, .time_ns = self->last_ns,
                              .extra = tl_field(fields, 4) << 32 | TL_PARAMETER_LISTED};
    event.name = tl_capture_need(self, TL_TRACY_ASK_STRING, tl_field(fields, 8));
    event.extra |= tl_field(fields, 1) == BOOLEAN ? TL_PARAMETER_BOOLEAN : 0;
    event.value = (uint64_t)(int32_t)tl_field(fields, 4);
    add(self, &event);
}

/* ---- System tracing ---- */

static void note_sampling(tl_capture *self, uint64_t period_ns) {
    self->words.size = 0;
    tl_buffer_add_string(&self->words, "by Tracy, every ");
    tl_text_duration(&self->words, period_ns);
    tl_writer_add_fact(&self->status.writer, self->process, TL_FACT_SAMPLING,
                       tl_buffer_text(&self->words));
}

static void take_sample(tl_capture *self, tl_capture_item *item) {
    const tl_tracy_welcome *welcome = &self->options.welcome;
    tl_input *fields = &item->fields;
    bool is_thread_first = self->protocol.version == TL_TRACY_0_14;
    uint64_t thread_id = is_thread_first ? tl_field(fields, 4) : 0;
    uint64_t time_ns = tl_capture_take_step(self, &self->system_tick, fields,
                                            self->protocol.size[item->type] - 4U);
    thread_id = is_thread_first ? thread_id : tl_field(fields, 4);
    if (!self->system_tick)
        time_ns = self->last_ns;

    /* Windows sends the kernel's frames as a sample of their own, at the same time. */
    size_t depth = TL_LENGTH(tl_stack_frame, &self->stack);
    bool is_half = welcome->flags & TL_TRACY_COMBINES_SAMPLES && depth &&
                   TL_ITEMS(tl_stack_frame, &self->stack)[depth - 1].address >> 63;
    if (is_half || item->type >= TL_TRACY_ITEM_SWITCH_SAMPLE) {
        tl_capture_note_one(self, is_half ? TL_CAPTURE_KERNEL_STACK : TL_CAPTURE_SWITCH_STACK);
        self->stack.size = 0;
        return;
    }
    const tl_capture_lane *thread = tl_capture_thread(self, (uint32_t)thread_id);
    uint64_t period_ns = tl_min(tl_max((uint64_t)welcome->sampling_period_ns, 1), TL_SECOND);
    self->status.notes[TL_CAPTURE_UNTIMED_SAMPLE] += !self->system_tick;
    if (!self->status.samples++)
        note_sampling(self, period_ns);
    if (thread)
        add(self,
            &(tl_capture_event){TL_RECORD_SAMPLE, .time_ns = time_ns, .value = thread->track->id,
                                .extra = tl_sample_extra(TL_COUNTER_TIME, period_ns),
                                .stack = tl_capture_use_stack(self, &self->stack, TL_FROM_SAMPLE)});
}

static void set_state(tl_capture *self, tl_capture_lane *thread, uint64_t time_ns,
                      tl_thread_state state, uint64_t cpu) {
    if (!thread)
        return;
    thread->state = state;
    add(self, &(tl_capture_event){TL_RECORD_SWITCH, .time_ns = time_ns, .value = thread->track->id,
                                  .extra = tl_switch_extra(state, (uint32_t)cpu)});
}

/* The client's numbers for the states of Windows are below 100, and those for Linux's above. */
static tl_thread_state state_of(uint64_t given) {
    enum { READY = 1, STANDBY = 3, TERMINATED = 4, DEFERRED_READY = 7 };
    enum { RUNNABLE = 103, DEAD = 108, ZOMBIE = 109 };
    if (given == READY || given == STANDBY || given == DEFERRED_READY || given == RUNNABLE)
        return TL_STATE_PREEMPTED;
    return given == TERMINATED || given == DEAD || given == ZOMBIE ? TL_STATE_ENDED
                                                                   : TL_STATE_BLOCKED;
}

/* A client whose kernel will not relate its clock to the CPU's counter gives every time as 0. */
static bool take_system_time(tl_capture *self, tl_input *fields, uint64_t *time_ns) {
    *time_ns = tl_capture_time(self, self->system_tick += tl_field(fields, 8));
    self->status.notes[TL_CAPTURE_UNTIMED_SWITCH] += !self->system_tick;
    return self->system_tick;
}

/* These two are of the whole machine. */
static void take_switch(tl_capture *self, tl_input *fields) {
    uint64_t time_ns;
    if (!take_system_time(self, fields, &time_ns))
        return;
    tl_capture_lane *from = tl_capture_find_thread(self, (uint32_t)tl_field(fields, 4));
    tl_capture_lane *to = tl_capture_find_thread(self, (uint32_t)tl_field(fields, 4));
    uint64_t cpu = tl_field(fields, 1);
    (void)tl_field(fields, 1);
    set_state(self, from, time_ns, state_of(tl_field(fields, 1)), cpu);
    set_state(self, to, time_ns, TL_STATE_RUNNING, cpu);
    self->status.notes[TL_CAPTURE_OTHER_SWITCH] += !from && !to;
}

/* From a wakeup until it runs, a thread waits only for a CPU. */
static void take_wakeup(tl_capture *self, tl_input *fields) {
    uint64_t time_ns;
    if (!take_system_time(self, fields, &time_ns))
        return;
    tl_capture_lane *thread = tl_capture_find_thread(self, (uint32_t)tl_field(fields, 4));
    if (thread && thread->state != TL_STATE_RUNNING)
        set_state(self, thread, time_ns, TL_STATE_PREEMPTED, tl_field(fields, 1));
    self->status.notes[TL_CAPTURE_OTHER_SWITCH] += !thread;
}

bool tl_capture_take_process_item(tl_capture *self, tl_capture_item *item) {
    tl_tracy_item type = item->type;
    tl_input *fields = &item->fields;
    tl_text text;
    if (type >= TL_TRACY_ITEM_PLOT_INTEGER && type <= TL_TRACY_ITEM_PLOT_DOUBLE)
        take_plot(self, item);
    else if (type >= TL_TRACY_ITEM_SAMPLE && type <= TL_TRACY_ITEM_SWITCH_SAMPLE_16)
        take_sample(self, item);
    else if (type == TL_TRACY_ITEM_SWITCH)
        take_switch(self, fields);
    else if (type == TL_TRACY_ITEM_WAKEUP)
        take_wakeup(self, fields);
    else if (type >= TL_TRACY_ITEM_COUNTED_CYCLE && type <= TL_TRACY_ITEM_COUNTED_BRANCH_MISS)
        tl_capture_note_one(self, TL_CAPTURE_COUNTER);
    else if (type == TL_TRACY_ITEM_FRAME)
        take_frame(self, fields, TL_RECORD_FRAME);
    else if (type == TL_TRACY_ITEM_FRAME_BEGIN)
        take_frame(self, fields, TL_RECORD_FRAME_BEGIN);
    else if (type == TL_TRACY_ITEM_FRAME_END)
        take_frame(self, fields, TL_RECORD_FRAME_END);
    else if (type == TL_TRACY_ITEM_VSYNC)
        take_vsync(self, fields);
    else if (type == TL_TRACY_ITEM_IMAGE)
        tl_capture_take_image(self, fields);
    else if (type == TL_TRACY_ITEM_PLOT_STYLE)
        take_plot_style(self, fields);
    else if (type == TL_TRACY_ITEM_CPU_USE)
        take_cpu_use(self, fields);
    else if (type == TL_TRACY_ITEM_POWER)
        take_power(self, fields);
    else if (type == TL_TRACY_ITEM_SECTION_ENTER || type == TL_TRACY_ITEM_SECTION_LEAVE)
        take_section(self, fields, type == TL_TRACY_ITEM_SECTION_ENTER);
    else if (type == TL_TRACY_ITEM_SECTION_CATEGORY)
        take_category(self, fields);
    else if (type == TL_TRACY_ITEM_PARAMETER)
        take_parameter(self, fields);
    else if (type == TL_TRACY_ITEM_TOPOLOGY)
        tl_capture_take_topology(self, fields);
    else if (type != TL_TRACY_ITEM_APP_INFO)
        return false;
    else if (tl_capture_take_held(self, &self->text, &text))
        tl_writer_add_fact(&self->status.writer, self->process, TL_FACT_APP_INFO, text);
    return true;
}
