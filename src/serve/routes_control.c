#include "serve/internal.h"

const tl_route tl_control_routes[] = {{0}};
