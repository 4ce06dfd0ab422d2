/* The recorder of `tickline snapshot`: saves the flight recorders of a running process and its
 * descendants. The processes take no part, so they may be busy, stuck or stopped. */
#ifndef TL_RECORD_SNAPSHOT_H
#define TL_RECORD_SNAPSHOT_H

#include "record/recording.h"

/* The recording is open. Returns 0, with any failure in the recording; or, if there was no ring to
 * save, the process's own error from tl_family_find, or -ENODATA if it is merely without one. */
int tl_snapshot_record(tl_recording *recording, uint32_t process_id);

#endif
