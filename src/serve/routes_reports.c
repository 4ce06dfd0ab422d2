#include "serve/route.h"

const tl_route tl_report_routes[] = {{0}};
