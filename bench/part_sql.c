#include "rows.h"

void bench_sql(void) {}
