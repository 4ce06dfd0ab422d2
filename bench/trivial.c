/* The smallest instrumented program, for the cost of starting, exiting and compiling. */
#if defined TRACY_ENABLE && defined __cplusplus
#include <tracy/Tracy.hpp>
#define BODY() ZoneScopedN("main")
#elif defined TRACY_ENABLE
#include <tracy/TracyC.h>
#define BODY()                                                                                     \
    TracyCZoneN(zone, "main", 1);                                                                  \
    TracyCZoneEnd(zone)
#elif defined TICKLINE_ENABLE
#include <tickline/tickline.h>
#define BODY() TICKLINE_ZONE("main")
#endif

int main(void) {
#if defined BODY && !defined NO_ZONE
    BODY();
#endif
    return 0;
}
