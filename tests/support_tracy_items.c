/* The mock's events. */
#include "support_tracy_client.h"

enum { MAIN = MOCK_PID, OTHER, NAMELESS = MOCK_PID + 9 };

static bool is_82(const mock *self) {
    return self->protocol.version == TL_TRACY_0_14;
}

static size_t size_of_size(tl_tracy_item type) {
    if (type == TL_TRACY_ITEM_SHORT_TEXT || type == TL_TRACY_ITEM_SHORT_SECOND_TEXT)
        return 1;
    if (type == TL_TRACY_ITEM_IMAGE_DATA || type == TL_TRACY_ITEM_CODE ||
        type == TL_TRACY_ITEM_SOURCE)
        return 4;
    return type >= TL_TRACY_ITEM_STRING || type == TL_TRACY_ITEM_TEXT ||
                   type == TL_TRACY_ITEM_SECOND_TEXT
               ? 2
               : 0;
}

void mock_item(mock *self, tl_tracy_item type, const uint64_t *fields, size_t count, tl_text data) {
    tl_buffer *out = &self->frame;
    size_t size = self->protocol.size[type];
    if (out->size + 1 + size + size_of_size(type) + data.size > TL_TRACY_FRAME_LIMIT)
        mock_send(self);
    tl_buffer_add_byte(out, self->protocol.number[type]);
    size_t start = out->size;
    for (size_t i = 0; i < count; i++)
        tl_buffer_add(out, &fields[2 * i + 1], fields[2 * i]);
    if (self->protocol.number[type] == TL_TRACY_NO_NUMBER || out->size - start != size)
        fail_msg("item %d has %zu bytes, not %zu", type, size, out->size - start);
    uint64_t given = data.size - (type == TL_TRACY_ITEM_TEXT && is_82(self) ? 256 : 0);
    tl_buffer_add(out, &given, size_of_size(type));
    tl_buffer_add(out, data.data, data.size);
}

uint64_t mock_tick(uint64_t ns) {
    return 5000000 + 2 * ns;
}

uint64_t mock_step(uint64_t *last, uint64_t ns) {
    uint64_t step = mock_tick(ns) - *last;
    *last += step;
    return step;
}

/* Makes the item the narrowest of its three that protocol 82 allows, and returns the step's size.
 */
static uint64_t narrow(const mock *self, tl_tracy_item *type, uint64_t *step) {
    const uint64_t first = 1 << 16, second = first + (UINT64_C(1) << 32);
    if (!is_82(self) || (int64_t)*step < 0)
        return 8;
    unsigned form = *step < first ? 2 : *step < second;
    *type += form;
    *step -= form == 2 ? 0 : form ? first : second;
    return 8 >> form;
}

void mock_thread(mock *self, uint32_t thread) {
    ITEM(self, THREAD, 4, thread);
    self->thread_tick = 0;
}

void mock_text(mock *self, const char *text) {
    if (is_82(self) && strlen(text) < 256)
        ITEM_WITH(self, SHORT_TEXT, tl_text_of(text), 0);
    else
        ITEM_WITH(self, TEXT, tl_text_of(text), 0);
}

static void add_step(mock *self, tl_tracy_item type, uint64_t ns, const mock_place *place) {
    uint64_t step = mock_step(&self->thread_tick, ns), size = narrow(self, &type, &step);
    mock_item(self, type, (uint64_t[]){size, step, 8, AT(place)}, place ? 2 : 1, tl_text_of(""));
}

void mock_begin(mock *self, uint64_t ns, const mock_place *place) {
    add_step(self, TL_TRACY_ITEM_BEGIN, ns, place);
}

void mock_begin_with_stack(mock *self, uint64_t ns, const mock_place *place) {
    add_step(self, TL_TRACY_ITEM_BEGIN_STACK, ns, place);
}

void mock_end(mock *self, uint64_t ns) {
    add_step(self, TL_TRACY_ITEM_END, ns, NULL);
}

void mock_zone(mock *self, uint64_t start_ns, uint64_t end_ns, const mock_place *place) {
    mock_begin(self, start_ns, place);
    mock_end(self, end_ns);
}

void mock_made_place(mock *self, const mock_place *place) {
    char bytes[8 + 8192];
    memcpy(bytes, &place->color, 4);
    memcpy(bytes + 4, &place->line, 4);
    int size = snprintf(bytes + 8, sizeof bytes - 8, "%s%c%s%c%s", place->function, 0, place->file,
                        0, place->name ? place->name : "");
    ITEM_WITH(self, MADE_LOCATION, ((tl_text){bytes, 8 + (size_t)size}), 8, 0);
}

void mock_stack(mock *self) {
    static const uint64_t frames[] = {MOCK_FUNCTION + 4, MOCK_FUNCTION + MOCK_FUNCTION_SIZE + 8};
    ITEM_WITH(self, STACK, ((tl_text){(const char *)frames, sizeof frames}), 8, 0);
}

void mock_sample(mock *self, uint64_t ns, uint32_t thread) {
    tl_tracy_item type = TL_TRACY_ITEM_SAMPLE;
    uint64_t step = mock_step(&self->system_tick, ns), size = narrow(self, &type, &step);
    mock_item(self, type,
              is_82(self) ? (uint64_t[]){4, thread, size, step} : (uint64_t[]){8, step, 4, thread},
              2, tl_text_of(""));
}

void mock_allocate(mock *self, uint64_t ns, uint32_t thread, uint64_t address, uint64_t size) {
    ITEM(self, ALLOC, 8, mock_step(&self->serial_tick, ns), 4, thread, 8, address, 6, size);
}

void mock_lock(mock *self, tl_tracy_item type, uint64_t ns, uint32_t thread, uint32_t lock) {
    uint64_t fields[] = {4, thread, 4, lock, 8, mock_step(&self->serial_tick, ns), 4, thread};
    bool releases = type == TL_TRACY_ITEM_LOCK_RELEASE || type == TL_TRACY_ITEM_SHARED_RELEASE;
    mock_item(self, type, fields + (releases ? 2 : 0), type == TL_TRACY_ITEM_LOCK_RELEASE ? 2 : 3,
              tl_text_of(""));
}

/* ---- Everything ---- */

static const mock_place frame = {"frame", "loop", "/src/mock.c", 1, 0x112233},
                        unnamed = {NULL, "update", "/src/mock.c", 2, 0},
                        made = {"made", "script", "a.lua", 3, 0x445566},
                        job = {"job", "work", "/src/mock.c", 4, 0};

static void do_zones(mock *self) {
    static const char script[] = "\1\7\0\0\0\4\0tick\5\0a.lua";
    mock_thread(self, MAIN);
    ITEM(self, ZONE_CHECK, 4, 0);
    mock_begin(self, 1000, &frame);
    mock_stack(self);
    ITEM(self, THREAD_STACK, 0);
    mock_begin_with_stack(self, 1100, &unnamed);
    mock_text(self, "a \"text\"");
    ITEM(self, ZONE_TEXT, 0);
    ITEM(self, ZONE_COLOR, 3, 0xabcdef);
    ITEM(self, ZONE_CHECK, 4, 0);
    ITEM(self, ZONE_VALUE, 8, 42);
    mock_end(self, 1300);
    mock_stack(self);
    ITEM_WITH(self, SCRIPT_STACK, ((tl_text){script, sizeof script - 1}), 8, 0);
    ITEM(self, THREAD_SCRIPT_STACK, 0);
    mock_made_place(self, &made);
    ITEM(self, BEGIN_MADE_STACK, 8, mock_step(&self->thread_tick, 1400));
    mock_end(self, 1450);
    mock_begin(self, 1500, &unnamed);
    mock_text(self, "renamed");
    ITEM(self, ZONE_NAME, 0);
    mock_end(self, 1600);
    ITEM(self, ZONE_CHECK, 4, 0);
    mock_end(self, 2000);
}

static void do_messages(mock *self) {
    static char long_text[1001];
    memset(long_text, 'x', sizeof long_text - 1);
    mock_text(self, "build 7");
    ITEM(self, APP_INFO, 8, mock_tick(2000));
    mock_text(self, long_text);
    ITEM(self, MESSAGE_COLORED, 8, mock_tick(2100), 3, 0xff8000, is_82(self), 3 << 4);
    mock_stack(self);
    ITEM(self, THREAD_STACK, 0);
    ITEM(self, LITERAL_STACK, 8, mock_tick(2200), is_82(self), 2 << 4, 8 - is_82(self),
         AT("a literal"));
}

static void do_plots_and_frames(mock *self) {
    static const char level[] = "level", audio[] = "audio", load[] = "load", package[] = "package";
    ITEM(self, PLOT_STYLE, 8, AT(level), 1, 1, 1, 1, 1, 0, 4, 0x00ff00);
    ITEM(self, PLOT_INTEGER, 8, AT(level), 8, mock_step(&self->thread_tick, 2300), 8, UINT64_MAX);
    ITEM(self, PLOT_FLOAT, 8, AT(level), 8, mock_step(&self->thread_tick, 2400), 4, 0x3fc00000);
    ITEM(self, PLOT_DOUBLE, 8, AT(level), 8, mock_step(&self->thread_tick, 2500), 8,
         UINT64_C(0x4004) << 48);
    ITEM(self, CPU_USE, 8, mock_tick(50), 4, 0x42480000);
    for (uint64_t i = 0; i < 2; i++) {
        ITEM(self, POWER, 8, mock_tick(100 + 1000 * i), 8, 7, 8, AT(package));
        ITEM(self, FRAME, 8, mock_tick(900 + 1200 * i), 8, 0);
        ITEM(self, FRAME, 8, mock_tick(910 + 1210 * i), 8, AT(audio));
        ITEM(self, VSYNC, 8, mock_tick(100 + 500 * i), 4, 2);
    }
    ITEM(self, FRAME_BEGIN, 8, mock_tick(2200), 8, AT(load));
    ITEM(self, FRAME_END, 8, mock_tick(2230), 8, AT(load));
    ITEM(self, PARAMETER, 4, 7, 8, AT("quality"), 1, 0, 4, UINT32_MAX);
    ITEM(self, PARAMETER, 4, 8, 8, AT("vsync"), 1, 1, 4, 1);
    if (is_82(self)) {
        mock_text(self, "Levels");
        ITEM(self, SECTION_CATEGORY, 2, 5);
        mock_text(self, "cave");
        ITEM(self, SECTION_ENTER, 8, mock_step(&self->thread_tick, 2600), 4, 1, 2, 5);
        ITEM(self, SECTION_LEAVE, 8, mock_step(&self->thread_tick, 2700), 4, 1);
    }
}

static void do_memory_and_locks(mock *self) {
    static const mock_place mutex = {NULL, "std::mutex queue", "/src/mock.c", 3, 0};
    static const char pool[] = "pool";
    uint64_t *tick = &self->serial_tick;
    mock_allocate(self, 3010, OTHER, 0x1000, UINT64_C(1) << 40);
    mock_stack(self);
    ITEM(self, SERIAL_STACK, 0);
    ITEM(self, POOL, 8, AT(pool));
    ITEM(self, ALLOC_POOLED_STACK, 8, mock_step(tick, 3020), 4, OTHER, 8, 0x1000, 6, 48);
    ITEM(self, FREE, 8, mock_step(tick, 3030), 4, MAIN, 8, 0x1000);
    ITEM(self, DISCARD, 8, mock_step(tick, 3040), 4, MAIN, 8, AT(pool));

    ITEM(self, LOCK_CREATE, 4, 0, 8, mock_tick(3050), 8, AT(&mutex), 1, 0);
    ITEM(self, LOCK_CREATE, 4, 1, 8, mock_tick(3050), 8, AT(&mutex), 1, 1);
    mock_text(self, "table");
    ITEM(self, LOCK_NAME, 4, 1);
    mock_lock(self, TL_TRACY_ITEM_LOCK_WAIT, 3100, OTHER, 0);
    mock_lock(self, TL_TRACY_ITEM_LOCK_OBTAIN, 3110, OTHER, 0);
    ITEM(self, LOCK_MARK, 4, OTHER, 4, 0, 8, AT(&job));
    mock_lock(self, TL_TRACY_ITEM_LOCK_WAIT, 3120, MAIN, 0);
    mock_lock(self, TL_TRACY_ITEM_LOCK_RELEASE, 3200, OTHER, 0);
    mock_lock(self, TL_TRACY_ITEM_LOCK_OBTAIN, 3210, MAIN, 0);
    mock_lock(self, TL_TRACY_ITEM_LOCK_RELEASE, 3220, MAIN, 0);
    mock_lock(self, TL_TRACY_ITEM_SHARED_WAIT, 3300, MAIN, 1);
    mock_lock(self, TL_TRACY_ITEM_SHARED_OBTAIN, 3310, MAIN, 1);
    mock_lock(self, TL_TRACY_ITEM_SHARED_RELEASE, 3340, MAIN, 1);
    ITEM(self, LOCK_DESTROY, 4, 0, 8, mock_tick(3400));
    mock_thread(self, OTHER);
    mock_zone(self, 3000, 3500, &job);
}

/* A tick of this GPU's takes 2 ns, and its counter of 36 bits wraps in the first zone. */
static void do_gpu(mock *self) {
    const uint64_t wrap = UINT64_C(1) << 36;
    uint64_t times[] = {wrap - 100, 100, 500, 550};
    ITEM(self, GPU_CREATE, 8, mock_tick(4000), 8, wrap - 200, 4, 0, 4, 0x40000000, 1, 9, 1, 1, 1,
         2);
    mock_text(self, "graphics");
    ITEM(self, GPU_NAME, 1, 9);
    ITEM(self, GPU_BEGIN, 8, mock_step(&self->thread_tick, 4010), 4, OTHER, 2, 0, 1, 9, 8,
         AT(&job));
    ITEM(self, GPU_END, 8, mock_step(&self->thread_tick, 4020), 4, OTHER, 2, 1, 1, 9);
    for (size_t i = 0; i < TL_COUNT(times); self->gpu_tick = times[i++]) {
        if (i == 2) {
            mock_made_place(self, &made);
            ITEM(self, SERIAL_GPU_BEGIN_MADE, 8, mock_step(&self->serial_tick, 4030), 4, MAIN, 2, 0,
                 1, 9);
            ITEM(self, SERIAL_GPU_END, 8, mock_step(&self->serial_tick, 4040), 4, MAIN, 2, 1, 1, 9);
        }
        ITEM(self, GPU_TIME, 8, times[i] - self->gpu_tick, 2, i % 2, 1, 9);
    }
    ITEM(self, GPU_CALIBRATION, 8, 800, 8, mock_tick(6000), 8, 2000, 1, 9);
    ITEM(self, GPU_NOTE, 8, 1, 8, 0, 4, MAIN, 2, 0, 1, 9);
}

static void do_fiber(mock *self) {
    static const char name[] = "fiber";
    for (uint64_t i = 0; i < 2; i++) {
        uint32_t thread = i ? NAMELESS : OTHER;
        mock_thread(self, thread);
        ITEM(self, FIBER_ENTER, 8, mock_step(&self->thread_tick, 7000 + 200 * i), 8, AT(name), 4,
             thread, 4, 4);
        if (i)
            mock_end(self, 7250);
        else
            mock_begin(self, 7010, &job);
        ITEM(self, FIBER_LEAVE, 8, mock_step(&self->thread_tick, 7100 + 200 * i), 4, thread);
    }
}

static void do_system(mock *self) {
    enum { STRANGER = 55, SLEEPS = 104, RUNNABLE = 103 };
    uint64_t *tick = &self->system_tick;
    for (uint64_t cpu = 0; cpu < 2; cpu++)
        ITEM(self, TOPOLOGY, 4, 0, 4, 0, 4, 5 - cpu, 4, cpu);
    ITEM(self, SWITCH, 8, mock_step(tick, 500), 4, STRANGER, 4, MAIN, 1, 1, 1, 0, 1, SLEEPS, 3, 0);
    for (uint64_t i = 0; i < 3; i++) {
        mock_stack(self);
        mock_sample(self, 1150 + i, MAIN);
    }
    ITEM(self, SWITCH, 8, mock_step(tick, 2500), 4, MAIN, 4, 0, 1, 1, 1, 0, 1, SLEEPS, 3, 0);
    ITEM(self, WAKEUP, 8, mock_step(tick, 2800), 4, MAIN, 1, 0, 2, 0);
    ITEM(self, SWITCH, 8, mock_step(tick, 2900), 4, 0, 4, MAIN, 1, 0, 1, 0, 1, RUNNABLE, 3, 0);
    ITEM(self, SWITCH, 8, mock_step(tick, 2950), 4, 0, 4, STRANGER, 1, 1, 1, 0, 1, 0, 3, 0);
    ITEM(self, COUNTED_CYCLE, 8, MOCK_FUNCTION, 8, mock_tick(100));
    ITEM(self, KEEP_ALIVE, 0);
}

void mock_do_everything(mock *self) {
    void (*parts[])(mock *) = {
        do_zones, do_messages, do_plots_and_frames, do_memory_and_locks, do_gpu,
        do_fiber, do_system};
    for (size_t i = 0; i < TL_COUNT(parts); i++)
        parts[i](self);
}
