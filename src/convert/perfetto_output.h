/* What the parts of the Perfetto export share. The file is a Trace message: TracePackets, all of
 * one sequence. Field numbers are those of Perfetto's perfetto_trace.proto.
 *
 * Interned ids and tracks are defined in packets of their own and never redefined, so an event's
 * packet may be written at any time after it is made. */
#ifndef TL_CONVERT_PERFETTO_OUTPUT_H
#define TL_CONVERT_PERFETTO_OUTPUT_H

#include "convert/numbering.h"
#include "convert/protobuf.h"
#include "convert/walk.h"
#include "query/keyed.h"

enum { TL_PERFETTO_PACKET = 1 }; /* of Trace */
enum {
    TL_PACKET_TIMESTAMP = 8,
    TL_PACKET_SEQUENCE = 10,
    TL_PACKET_EVENT = 11,
    TL_PACKET_INTERNED = 12,
    TL_PACKET_FLAGS = 13,
    TL_PACKET_TRACK = 60,
    TL_PACKET_IS_FIRST = 87,
};

typedef struct {
    tl_export *job;
    tl_buffer out; /* whole packets, not yet in the file */
    tl_buffer key; /* anyone's, until the next call */
    tl_symbols symbols;
    tl_numbering interned;

    /* Tracks. */
    uint64_t last_uuid, last_spare_tid;
    tl_keyed processes, rows, lanes;
    tl_intern row_names;
    tl_map tids, described;
    bool has_ranks;

    bool failed; /* out of memory */
} tl_perfetto;

/* For tl_proto_close. */
static inline size_t tl_perfetto_open_packet(tl_buffer *out) {
    size_t packet = tl_proto_open(out, TL_PERFETTO_PACKET);
    tl_proto_number(out, TL_PACKET_SEQUENCE, 1);
    return packet;
}

/* ---- Interned ids (perfetto_interned.c) ---- */

uint64_t tl_perfetto_category(tl_perfetto *self, tl_text category);
uint64_t tl_perfetto_name(tl_perfetto *self, tl_text name);
uint64_t tl_perfetto_source(tl_perfetto *self, const tl_site *site);
/* For a site's `stack`. 0 if it has no frames. */
uint64_t tl_perfetto_stack(tl_perfetto *self, tl_text stack);

/* ---- Tracks (perfetto_tracks.c) ---- */

void tl_perfetto_start_tracks(tl_perfetto *self);
void tl_perfetto_free_tracks(tl_perfetto *self);

void tl_perfetto_add_process(tl_perfetto *self, const tl_member *process, uint64_t pid);
void tl_perfetto_add_row(tl_perfetto *self, const tl_row_label *label);

/* The uuid of the track that the event goes on, which is described first if it is new. */
uint64_t tl_perfetto_track(tl_perfetto *self, const tl_drawn *event);

#endif
