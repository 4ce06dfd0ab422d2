#include "query/source.h"
#include "cli/hot.h"
#include "query/disassembly.h"

#include <stdlib.h>

static const char help[] =
    "usage: tickline source FILE [--name PATTERN | --file PATH[:LINE] | --list] [OPTIONS]\n"
    "\n"
    "Source lines or instructions with their samples, from the trace alone. Without --name or\n"
    "--file, those of the hottest function.\n"
    "\n"
    "  --name PATTERN    the hottest function of this name; * and ? are wildcards\n"
    "  --file PATH       a whole file, by the end of its path; with :LINE, the lines around that\n"
    "  --list            the files that are stored or sampled; --name then keeps paths\n"
    "  --context N       lines before and after: 3 around a function, 10 around a :LINE\n"
    "  --asm             the instructions of the function, or of the one that :LINE was sampled "
    "in\n"
    "  --att             the same, in AT&T syntax\n" TL_SAMPLE_HELP TL_SAMPLE_RANGE_HELP
    "  --sort COLUMN     such as self or total; by default, in order\n" TL_REPORT_HELP;

enum { AROUND_FUNCTION = 3, AROUND_LINE = 10 };

typedef struct {
    tl_report report;
    tl_sample_report samples;
    tl_text file;
    uint64_t line, context; /* 0 and UINT64_MAX if they are not given */
    bool lists, disassembles, att;
} question;

static bool had_memory(question *self, bool ok) {
    if (!ok)
        self->report.status = tl_cli_say("out of memory");
    return ok;
}

/* As a line above the table, since no column has it. */
static void introduce(const question *self, tl_text name, tl_text place) {
    if (self->report.listing.printer.style == TL_STYLE_TEXT)
        tl_cli_say("%.*s%s%.*s", (int)name.size, name.data, name.size && place.size ? " in " : "",
                   (int)place.size, place.data);
}

static void show_code(question *self, tl_stack_frame inside) {
    tl_hot *hot = &self->samples.hot;
    tl_disassembly code;
    bool ok = had_memory(self, tl_disassemble(&code, hot, inside, self->att));
    if (ok && !tl_instruction_count(&code)) {
        self->report.status = tl_cli_say("%.*s%s%s", (int)code.name.size, code.name.data,
                                         code.name.size ? ": " : "", code.why.message);
    } else if (ok) {
        introduce(self, code.name, tl_hot_module_name(&hot->all, inside.module));
        (void)tl_report_print(&self->report,
                              tl_disassembly_count(&code, hot, &self->samples.filter) &&
                                  tl_disassembly_list(&code, &self->report.listing));
    }
    tl_disassembly_free(&code);
}

static void show_code_of_line(question *self, const tl_lines *source) {
    tl_sampled_line *line = NULL;
    while ((line = tl_keyed_next(&source->lines, line)) && line->key.id != self->line)
        continue;
    if (line)
        show_code(self, tl_hot_frame_at(&source->hot->all, line->frame)->frame);
    else
        self->report.status = tl_cli_say("no sample has that line, so its code is not known");
}

static void list_lines(question *self, const tl_lines *source, uint64_t first, uint64_t last) {
    bool is_empty =
        tl_report_print(&self->report, tl_lines_list(source, first, last, &self->report.listing));
    if (!source->is_stored)
        tl_cli_say("the trace does not have the source of %.*s; tickline symbolize --source DIR "
                   "stores it",
                   (int)source->path.size, source->path.data);
    else if (is_empty)
        tl_cli_say("the file has no such lines");
}

static void show_lines(question *self, tl_text name, tl_text path, uint64_t first, uint64_t last) {
    tl_hot *hot = &self->samples.hot;
    uint64_t usual = self->line ? AROUND_LINE : AROUND_FUNCTION;
    uint64_t context = self->context == UINT64_MAX ? usual : self->context;
    tl_lines source = tl_lines_make(hot, path);
    bool ok = had_memory(self, tl_lines_read(&source) &&
                                   tl_lines_count(&source, hot, &self->samples.filter));
    if (ok && self->disassembles) {
        show_code_of_line(self, &source);
    } else if (ok) {
        if (!source.lines.count)
            self->report.listing.printer.hidden |= (1U << TL_TALLIED_COLUMN_COUNT) - 1;
        introduce(self, name, path);
        list_lines(self, &source, first - tl_min(first, context), last + context);
    }
    tl_lines_free(&source);
}

static void show_file(question *self) {
    tl_buffer path = tl_buffer_make(&tl_heap);
    tl_error error;
    if (tl_source_files_choose(&self->samples.hot, self->file, &path, &error))
        show_lines(self, tl_text_of(""), tl_buffer_text(&path), self->line,
                   self->line ? self->line : UINT32_MAX);
    else
        self->report.status = tl_cli_say("%s", error.message);
    tl_buffer_free(&path);
}

static void show_function(question *self, uint32_t function) {
    const tl_hot *hot = &self->samples.hot;
    tl_hot_shown shown = tl_hot_show(&hot->all, function);
    if (self->disassembles) {
        show_code(self, shown.frame);
    } else if (!shown.file.size) {
        self->report.status = tl_cli_say("%.*s has no lines in the trace, as when it is built "
                                         "without -g; --asm shows its instructions",
                                         (int)shown.name.size, shown.name.data);
    } else {
        uint64_t first, last;
        tl_lines_extent(hot, function, &first, &last);
        tl_buffer name = tl_buffer_make(&tl_heap); /* counting the lines gathers anew */
        tl_buffer_add(&name, shown.name.data, shown.name.size);
        show_lines(self, tl_buffer_text(&name), shown.file, first, last);
        tl_buffer_free(&name);
    }
}

/* Unasked, the command passes over the kernel, and libraries that it has nothing to show of. */
static bool is_stored(const question *self, tl_hot_shown function) {
    const tl_symbols *symbols = &self->samples.hot.all.symbols;
    tl_symbol symbol;
    if (!self->disassembles)
        return tl_symbols_has_source(symbols, function.file);
    return tl_symbols_find(symbols, function.frame, &symbol) &&
           tl_symbols_has_code(symbols, (tl_stack_frame){function.frame.module, symbol.code_start});
}

static void show_hottest(question *self) {
    const tl_hot *hot = &self->samples.hot;
    tl_patterns names = self->report.filter.names;
    for (size_t place = 0; place < tl_hot_function_count(&hot->all); place++) {
        tl_hot_shown shown = tl_hot_show(&hot->all, tl_hot_ranked(hot, place));
        if (names.count ? tl_hot_name_fits(names, shown.name) : is_stored(self, shown)) {
            show_function(self, tl_hot_ranked(hot, place));
            return;
        }
    }
    if (!hot->totals.kept.samples) {
        tl_sample_report_none(&self->samples, &self->report);
        self->report.status = TL_EXIT_BAD;
    } else if (names.count) {
        self->report.status =
            tl_cli_say("no sampled function is named '%s'; tickline hot lists them%s",
                       names.items[0], self->samples.inlined ? "" : ", and --inlined adds more");
    } else {
        show_function(self, tl_hot_ranked(hot, 0));
    }
}

static void answer(question *self) {
    tl_report *report = &self->report;
    tl_hot *hot = &self->samples.hot;
    if (!had_memory(self, tl_hot_gather(hot, &self->samples.filter, NULL)))
        return;
    if (self->file.size)
        show_file(self);
    else if (!self->lists)
        show_hottest(self);
    else if (tl_report_print(report,
                             tl_source_files_list(hot, report->filter.names, &report->listing)))
        tl_report_empty(report, "source files", "");
}

static void take_file(question *self) {
    const char *colon = strrchr(optarg, ':');
    self->line = 0;
    bool has_line = colon && tl_text_parse_number(colon + 1, UINT32_MAX, &self->line);
    self->file = (tl_text){optarg, has_line ? (size_t)(colon - optarg) : strlen(optarg)};
    if (!self->file.size)
        exit(tl_cli_say("--file needs a path, such as game.c or src/game.c:12"));
}

static int source(int count, char **arguments) {
    static const struct option own[] = {TL_SAMPLE_OPTIONS,
                                        {"file", required_argument, NULL, 'f'},
                                        {"list", no_argument, NULL, 'l'},
                                        {"context", required_argument, NULL, 'n'},
                                        {"asm", no_argument, NULL, 'a'},
                                        {"att", no_argument, NULL, 'A'},
                                        {0}};
    question self = {tl_report_make(&tl_command_source, count, arguments), tl_sample_report_make(),
                     .context = UINT64_MAX};
    for (int option; (option = tl_report_option(&self.report, own)) != -1;) {
        if (option == 'f')
            take_file(&self);
        else if (option == 'n')
            self.context = tl_min(tl_report_number("--context"), UINT32_MAX);
        else
            (void)tl_sample_report_option(&self.samples, option);
        self.lists |= option == 'l';
        self.disassembles |= option == 'a' || option == 'A';
        self.att |= option == 'A';
    }
    if (self.file.size && (self.lists || self.report.filter.names.count))
        exit(tl_cli_say("--file takes neither --name nor --list"));
    if (self.disassembles && (self.lists || (self.file.size && !self.line)))
        exit(tl_cli_say("--asm shows one function: choose it with --name, or --file PATH:LINE"));
    bool opened = tl_report_open(&self.report,
                                 self.lists          ? tl_source_files_columns
                                 : self.disassembles ? tl_disassembly_columns
                                                     : tl_lines_columns,
                                 self.lists ? "file" : NULL);
    if (opened && tl_sample_report_start(&self.samples, &self.report))
        answer(&self);
    tl_sample_report_free(&self.samples);
    return opened ? tl_report_close(&self.report) : TL_EXIT_BAD;
}

const tl_command tl_command_source = {"source", "source or machine code, with samples by line",
                                      help, source};
