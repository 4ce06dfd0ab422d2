/* What the library of Tracy 0.13 exports to C. */
#define TICKLINE_TRACY_EXPORTING_ 13
#include <tickline-tracy/functions.h>
