/* What routes call to read their parameters and to refuse. */
#include "base/text.h"
#include "serve/internal.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

bool tl_request_fail(tl_request *request, unsigned status, const char *format, ...) {
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    tl_buffer_free(&request->body);
    request->body = tl_buffer_make(&tl_heap);
    request->status = status;
    request->type = "application/json";
    tl_buffer_add_string(&request->body, "{\"error\":");
    tl_text_json(&request->body, tl_text_of(message));
    tl_buffer_add_string(&request->body, "}\n");
    return false;
}

const char *tl_request_text(const tl_request *request, const char *name) {
    const tl_exchange *exchange = request->exchange;
    for (size_t i = 0; i < exchange->argument_count; i++)
        if (strcmp(exchange->arguments[i].name, name) == 0)
            return exchange->arguments[i].value;
    return NULL;
}

bool tl_request_number(tl_request *request, const char *name, uint64_t most, uint64_t *value) {
    const char *text = tl_request_text(request, name);
    return !text || tl_text_parse_number(text, most, value) ||
           tl_request_fail(request, 400,
                           "%s must be a whole number from 0 to %" PRIu64 ", not '%.64s'", name,
                           most, text);
}

bool tl_request_required(tl_request *request, const char *name, uint64_t most, uint64_t *value) {
    return tl_request_text(request, name) ? tl_request_number(request, name, most, value)
                                          : tl_request_fail(request, 400, "%s is missing", name);
}

bool tl_request_process(tl_request *request, tl_choice *choice) {
    uint64_t id = UINT64_MAX;
    if (!tl_request_number(request, "process", UINT32_MAX, &id))
        return false;
    if (id == UINT64_MAX)
        return true;
    request->process = (uint32_t)id;
    *choice = (tl_choice){&request->process, 1};
    return tl_roster_find(&request->trace->processes, request->process) ||
           tl_request_fail(request, 404, "there is no process %" PRIu64, id);
}
