/* Every zone macro of one of Tracy's GPU headers. The arguments go first, and before a name. */
#ifndef TESTS_GPU_TRACY_FORMS_H
#define TESTS_GPU_TRACY_FORMS_H

enum { TRACY_ROUNDS = 30 };

#define TRACY_CALL(macro, ...) macro(__VA_ARGS__)

/* CONTEXT and COMMANDS each are nothing, or end in a comma. WORK(variable) runs in each zone. There
 * are 4 "plain", 4 "named" and 2 "made", and none is "off". Some lack their semicolon. */
/* clang-format off */
#define USE_EVERY_TRACY_FORM(api, own)                                                             \
    char made[] = "made";                                                                          \
    { TRACY_CALL(api##Zone, CONTEXT COMMANDS "plain") WORK(own); }                                 \
    { TRACY_CALL(api##ZoneC, CONTEXT COMMANDS "plain", tracy::Color::Red); WORK(own); }            \
    { TRACY_CALL(api##ZoneS, CONTEXT COMMANDS "plain", 4); WORK(own); }                            \
    { TRACY_CALL(api##ZoneCS, CONTEXT COMMANDS "plain", 0xff, 4); WORK(own); }                     \
    { TRACY_CALL(api##NamedZone, CONTEXT a, COMMANDS "named", true) WORK(a); }                     \
    { TRACY_CALL(api##NamedZoneC, CONTEXT a, COMMANDS "named", 0xff, true); WORK(a); }             \
    { TRACY_CALL(api##NamedZoneS, CONTEXT a, COMMANDS "named", 4, true); WORK(a); }                \
    { TRACY_CALL(api##NamedZoneCS, CONTEXT a, COMMANDS "named", 0xff, 4, true); WORK(a); }         \
    { TRACY_CALL(api##NamedZone, CONTEXT a, COMMANDS "off", false); WORK(a); }                     \
    { TRACY_CALL(api##ZoneTransient, CONTEXT a, COMMANDS made, true) WORK(a); }                    \
    { TRACY_CALL(api##ZoneTransientS, CONTEXT a, COMMANDS made, 4, true); WORK(a); }               \
    { TRACY_CALL(api##ZoneTransient, CONTEXT a, COMMANDS "off", false); WORK(a); }                 \
    (void)made
/* clang-format on */

#endif
