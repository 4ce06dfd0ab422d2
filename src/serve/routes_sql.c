#include "serve/route.h"

const tl_route tl_sql_routes[] = {{0}};
