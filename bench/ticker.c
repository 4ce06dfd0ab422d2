/* For the live view's delay: makes a zone and a message of each line that it reads. */
#include <stdio.h>
#include <string.h>
#include <tickline/tickline.h>

int main(void) {
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        line[strcspn(line, "\n")] = '\0';
        TICKLINE_ZONEF("zone %s", line);
        TICKLINE_MESSAGEF("message %s", line);
    }
}
