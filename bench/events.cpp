/* The same measurements, compiled as C++. */
#include "events.c" /* NOLINT(bugprone-suspicious-include) */
