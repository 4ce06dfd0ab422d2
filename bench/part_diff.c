#include "rows.h"

void bench_diff(void) {}
