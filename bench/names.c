/* Three million zones, each with a name of its own, for the recorder's memory. */
#include <tickline/tickline.h>

int main(void) {
    for (int i = 0; i < 3000000; i++) {
        TICKLINE_ZONEF("request %d", i);
    }
    return 0;
}
