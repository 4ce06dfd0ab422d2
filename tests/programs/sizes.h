/* Counts that a scene and its test must agree on. */
#ifndef TESTS_PROGRAMS_SIZES_H
#define TESTS_PROGRAMS_SIZES_H

#ifdef __SANITIZE_THREAD__ /* its drain would take longer than a program waits at exit */
enum { CANCELLED_ZONES = 200000 };
#else
enum { CANCELLED_ZONES = 2000000 };
#endif

#endif
