/* Why something failed, as one line for a person. */
#ifndef TL_BASE_ERROR_H
#define TL_BASE_ERROR_H

#include <stdbool.h>

typedef struct {
    char message[1024];
} tl_error;

/* Always false, so that `return tl_error_set(...)` fails in one line. */
bool tl_error_set(tl_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
