#include "serve/route.h"

const tl_route tl_why_routes[] = {{0}};
