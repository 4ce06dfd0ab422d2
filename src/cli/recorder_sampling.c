#include "cli/recorder_sampling.h"

#include "base/text.h"

static bool set_rate(tl_os_perf_terms *terms, const char *given) {
    uint64_t rate_hz = TL_SAMPLING_HZ;
    if (given && (!tl_text_parse_number(given, TL_OS_PERF_MOST_HZ, &rate_hz) || !rate_hz))
        return !tl_cli_say("--sample= needs a number of samples a second, from 1 to %d, not '%s'",
                           TL_OS_PERF_MOST_HZ, given);
    terms->rate_hz = (uint32_t)rate_hz;
    return true;
}

/* perf's spelling, with dashes, does too. */
static bool is_named(const char *name, const char *given, size_t size) {
    size_t at = 0;
    while (at < size && name[at] == (given[at] == '-' ? '_' : given[at]))
        at++;
    return at == size && !name[at];
}

static bool add_counters(tl_os_perf_terms *terms, const char *given) {
#define AS_NAME(number, symbol, name) name,
#define AS_CHOICE(number, symbol, name) " " name
    static const char *const names[] = {TL_COUNTERS(AS_NAME)};
    for (size_t size;; given += size + 1) {
        size = strcspn(given, ",");
        size_t counter = 0;
        while (counter < TL_COUNT(names) && !is_named(names[counter], given, size))
            counter++;
        if (counter == TL_COUNT(names))
            return !tl_cli_say("there is no counter '%.*s'; --counter takes any of:%s", (int)size,
                               given, TL_COUNTERS(AS_CHOICE));
        terms->counters |= 1U << counter;
        if (!given[size])
            return true;
    }
}

static bool set_unwinding(tl_os_perf_terms *terms, const char *given) {
    static const char sized[] = "dwarf,";
    uint64_t kib = strcmp(given, "dwarf") == 0 ? TL_SAMPLING_STACK >> 10 : 0;
    if (!kib && strcmp(given, "fp") != 0 &&
        (strncmp(given, sized, strlen(sized)) != 0 ||
         !tl_text_parse_number(given + strlen(sized), TL_OS_PERF_MOST_STACK >> 10, &kib) || !kib))
        return !tl_cli_say("--unwind needs fp, dwarf, or dwarf,KIB with 1 to %d, not '%s'",
                           TL_OS_PERF_MOST_STACK >> 10, given);
    terms->stack_size = (uint32_t)kib << 10;
    return true;
}

bool tl_cli_sampling_option(tl_sampling *sampling, int option) {
    sampling->is_wanted |= option == TL_OPTION_SAMPLE || option == TL_OPTION_SWITCHES;
    return option == TL_OPTION_SAMPLE    ? set_rate(&sampling->terms, optarg)
           : option == TL_OPTION_COUNTER ? add_counters(&sampling->terms, optarg)
           : option == TL_OPTION_UNWIND  ? set_unwinding(&sampling->terms, optarg)
                                         : true;
}

bool tl_cli_sampling_prepare(tl_sampling *sampling) {
    tl_os_perf_terms *terms = &sampling->terms;
    if (!terms->rate_hz && (terms->counters || terms->stack_size))
        return !tl_cli_say("%s goes with --sample", terms->counters ? "--counter" : "--unwind");
    if (terms->rate_hz && !terms->counters)
        terms->counters = 1U << TL_COUNTER_TIME;
    sampling->say = tl_cli_say;
    return true;
}
