#include "serve/route.h"

const tl_route tl_zone_routes[] = {{0}};
