/* The inline functions of tickline/functions.h and gpu.h, compiled once more so that other
 * languages can call them. */
#define TICKLINE_ENABLE
#define TICKLINE_EXPORTING_
#include <tickline/gpu.h>
