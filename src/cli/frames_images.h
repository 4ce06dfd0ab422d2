/* tickline frames --images. */
#ifndef TL_CLI_FRAMES_IMAGES_H
#define TL_CLI_FRAMES_IMAGES_H

#include "cli/report.h"

/* Opens the report, writes the images into `folder` with a row for each, and closes the report.
 * Returns the exit status. */
int tl_cli_save_images(tl_report *report, const char *folder);

#endif
