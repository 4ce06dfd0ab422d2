#include "rows.h"

void bench_import(void) {}
