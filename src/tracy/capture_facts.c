/* What the client says in words or in passing: its machine, and the cause of a crash. */
#include "base/text.h"
#include "tracy/capture_internal.h"

#include <elf.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum { CPU_LIMIT = 4096 };

typedef struct {
    uint32_t package, core;
    bool is_on;
} cpu_place;

static const char *find(tl_text text, const char *part) {
    const char *found = memmem(text.data, text.size, part, strlen(part));
    return found ? found + strlen(part) : NULL;
}

/* What follows `label`, up to any of `ends`. */
static tl_text after(tl_text text, const char *label, const char *ends) {
    const char *start = find(text, label), *end = start;
    while (end && end < text.data + text.size && !strchr(ends, *end))
        end++;
    return start ? (tl_text){start, (size_t)(end - start)} : tl_text_of("");
}

static void add_fact(tl_capture *self, tl_fact_kind kind, tl_text text) {
    if (text.size)
        tl_writer_add_fact(&self->status.writer, self->process, kind, text);
}

/* The client knows its frames by the process's addresses, and says their files only later. So all
 * are in one module, whose id keeps them apart from any other process's in a merge. */
static void add_modules(tl_capture *self, tl_text program) {
    static const uint32_t machines[] = {[TL_TRACY_X86] = EM_386,
                                        [TL_TRACY_X86_64] = EM_X86_64,
                                        [TL_TRACY_ARM] = EM_ARM,
                                        [TL_TRACY_ARM_64] = EM_AARCH64};
    const tl_tracy_welcome *welcome = &self->options.welcome;
    char path[sizeof welcome->program + 3];
    (void)snprintf(path, sizeof path, "[%.*s]", (int)program.size, program.data);
    uint64_t id = tl_hash(welcome, offsetof(tl_tracy_welcome, flags));
    tl_module module = {tl_text_of(path),
                        {(const char *)&id, sizeof id},
                        welcome->architecture < TL_COUNT(machines) ? machines[welcome->architecture]
                                                                   : 0};
    self->symbols.module = tl_writer_add_module(&self->status.writer, &module);
}

void tl_capture_describe(tl_capture *self) {
    const tl_tracy_welcome *welcome = &self->options.welcome;
    tl_text program = {welcome->program, strnlen(welcome->program, sizeof welcome->program)};
    tl_text host = {welcome->host, strnlen(welcome->host, sizeof welcome->host)};
    self->process = tl_writer_add_process(&self->status.writer, (uint32_t)welcome->pid, program);
    add_fact(self, TL_FACT_ARGUMENT, program);
    tl_text user = after(host, "User: ", "\n");
    add_fact(self, TL_FACT_HOST, user.size ? after(user, "@", " ") : after(host, "Host: ", "\n"));
    add_fact(self, TL_FACT_SYSTEM, after(host, "OS: ", "\n"));
    add_fact(self, TL_FACT_CPU, after(host, "CPU: ", "\n"));
    add_fact(self, TL_FACT_CORES, after(host, "CPU cores: ", "\n"));
    add_fact(self, TL_FACT_TIMER, tl_text_of(welcome->ns_a_tick == 1 ? "monotonic" : "counter"));
    char number[32];
    (void)snprintf(number, sizeof number, "%.0f",
                   (double)(uint32_t)welcome->resolution_ticks * welcome->ns_a_tick * 1000);
    add_fact(self, TL_FACT_TIMER_RESOLUTION, tl_text_of(number));
    add_modules(self, program);
    self->is_stand_in = !find(host, "\nCompiler: "); /* which every build of Tracy's own says */
    if (!self->options.frame_thread && find(host, "OS: Linux"))
        self->frame_thread = (uint32_t)welcome->pid;
    self->seeks_frame_thread = !self->frame_thread;
}

void tl_capture_take_topology(tl_capture *self, tl_input *fields) {
    tl_buffer *places = &self->topology;
    cpu_place place = {(uint32_t)tl_field(fields, 4), .is_on = true};
    (void)tl_field(fields, 4);
    place.core = (uint32_t)tl_field(fields, 4);
    uint64_t cpu = tl_field(fields, 4), size = (cpu + 1) * sizeof place;
    if (cpu < CPU_LIMIT && (size <= places->size || tl_buffer_extend(places, size - places->size)))
        TL_ITEMS(cpu_place, places)[cpu] = place;
    else
        tl_capture_note_one(self, TL_CAPTURE_TOO_MANY);
}

void tl_capture_write_topology(tl_capture *self) {
    tl_buffer *out = &self->words;
    out->size = 0;
    for (size_t cpu = 0; cpu < TL_LENGTH(cpu_place, &self->topology); cpu++) {
        const cpu_place *place = &TL_ITEMS(cpu_place, &self->topology)[cpu];
        tl_buffer_add_string(out, cpu ? " " : "");
        if (place->is_on)
            tl_text_format(out, "%u:%u", place->package, place->core);
        else
            tl_buffer_add_byte(out, '-');
    }
    add_fact(self, TL_FACT_TOPOLOGY, tl_buffer_text(out));
    self->topology.size = 0;
}

uint64_t tl_capture_read_crash(tl_text words, uint64_t *address) {
    enum { SOME_FAULT = 127 }; /* a code that is the kernel's, and has no words of its own */
    static const struct {
        const char *words;
        int signal, code;
    } causes[] = {{"not mapped", SIGSEGV, SEGV_MAPERR},
                  {"Invalid permissions", SIGSEGV, SEGV_ACCERR},
                  {"Invalid memory", SIGSEGV, SOME_FAULT},
                  {"ACCESS_VIOLATION", SIGSEGV, SOME_FAULT},
                  {"STACK_OVERFLOW", SIGSEGV, SOME_FAULT},
                  {"address alignment", SIGBUS, BUS_ADRALN},
                  {"Nonexistent physical", SIGBUS, BUS_ADRERR},
                  {"Bus error", SIGBUS, SOME_FAULT},
                  {"Integer divide", SIGFPE, FPE_INTDIV},
                  {"INT_DIVIDE", SIGFPE, FPE_INTDIV},
                  {"point divide", SIGFPE, FPE_FLTDIV},
                  {"Floating-point", SIGFPE, SOME_FAULT},
                  {"Illegal Instruction", SIGILL, SOME_FAULT},
                  {"_INSTRUCTION", SIGILL, SOME_FAULT},
                  {"Broken pipe", SIGPIPE, SI_USER},
                  {"Abort signal", SIGABRT, SI_TKILL}};
    tl_text digits = after(words, "address: 0x", "\n");
    if (!digits.size)
        digits = after(words, "address 0x", ".\n");
    char hex[17];
    (void)snprintf(hex, sizeof hex, "%.*s", (int)digits.size, digits.data);
    *address = strtoull(hex, NULL, 16);
    for (size_t i = 0; i < TL_COUNT(causes); i++)
        if (find(words, causes[i].words))
            return tl_crash_extra(causes[i].signal, causes[i].code) |
                   (find(words, "STACK_OVERFLOW") ? TL_CRASH_OVERFLOW : 0);
    return 0;
}
