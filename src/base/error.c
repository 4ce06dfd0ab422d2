#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

bool tl_error_set(tl_error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return false;
}
