/* Shared by the family's own files. */
#ifndef TL_DRAIN_FAMILY_INTERNAL_H
#define TL_DRAIN_FAMILY_INTERNAL_H

#include "drain/family.h"

struct tl_relative {
    tl_relative *_Atomic next; /* the oldest is first. A fork may copy the list at any moment. */
    tl_arena arena;
    tl_os_file file; /* no descriptor for the caller's own arena */
    int twin;        /* a second descriptor of it, which cannot be closed before the first; or -1 */
    tl_os_watch watch;
    bool is_own, is_forked, was_handed_over;
    bool has_entered; /* the trace, and so has a drain */
    bool has_ended;   /* as of the last check */
    bool is_leaving;  /* as of the one before */
    tl_drain drain;
    uint32_t parameters_seen; /* the newest that wishes have been held against */
};

/* Claims an arena, and takes its descriptor whatever comes of that. The errors are those of
 * tl_family_follow, and -EINPROGRESS for an arena that is on its way to some recorder's inbox. */
int tl_family_admit(tl_family *family, int descriptor, uint32_t process_id, bool handed_over,
                    uint32_t *other);
void tl_family_leave_out(tl_family *family, int error);

/* Whether the trace has failed. Every member is then let go, to go idle rather than fill its pool.
 */
bool tl_family_gives_up(tl_family *family);

/* Takes the processes that have appeared under the root, and sets the time of the next search. */
void tl_family_search(tl_family *family);

/* The channel list for a new member's terms, or null. */
const char *tl_family_channels_for(const tl_family *family, const tl_relative *member);

/* Gives the parameters that the member has declared since the last call the values asked for. */
void tl_family_grant_wishes(const tl_family *family, tl_relative *member);

#endif
