#include "serve/route.h"

const tl_route tl_diff_routes[] = {{0}};
