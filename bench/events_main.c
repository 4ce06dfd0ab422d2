#include "events.h"

int main(int count, char **arguments) {
    return events_main(count, arguments);
}
