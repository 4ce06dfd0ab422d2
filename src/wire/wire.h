/* The protocol between a listening program and `tickline attach HOST:PORT`. docs/remote.md is its
 * specification; this header has the same numbers.
 *
 *   each way:  magic | frame | frame | ...        frame:  kind (1 byte) | size (3 bytes) | fields
 *
 *   program   GREETING     WELCOME    PONG...            DATA, STATUS...     END
 *   recorder          HELLO       PING...    OFFSET START    ACK...      STOP   FAREWELL
 *
 * Fields are the file format's numbers and texts. Both ends skip the frames and trailing fields
 * that they do not know, so the version rises only for a change that cannot be skipped. */
#ifndef TL_WIRE_WIRE_H
#define TL_WIRE_WIRE_H

#include "base/buffer.h"
#include "os/network.h"

#define TL_WIRE_MAGIC "\x89TKWIRE\n"
#define TL_TOKEN_VARIABLE "TICKLINE_TOKEN"

/* An end that hears nothing for this long takes the link to be cut. Each speaks far more often. */
#ifdef TL_SANITIZED /* one round of draining may then take seconds */
#define TL_WIRE_SILENCE_NS (8 * TL_SECOND)
#else
#define TL_WIRE_SILENCE_NS (3 * TL_SECOND)
#endif
#define TL_WIRE_HEARTBEAT_NS (250 * TL_MILLISECOND)
/* The longest that a program keeps a recording for a recorder that has lost its link. */
#define TL_WIRE_LONGEST_HOLD_NS (3600 * TL_SECOND)

enum {
    TL_WIRE_VERSION = 1,
    TL_WIRE_MAGIC_SIZE = 8,
    TL_WIRE_HEADER_SIZE = 4,
    TL_WIRE_RECORDER_LIMIT = 8 << 10, /* the fields of one frame from a recorder */
    TL_WIRE_PROGRAM_LIMIT = 1 << 20,  /* and from a program */
    TL_TOKEN_LIMIT = 255,
    TL_ANNOUNCEMENT_PORT = 28463,
};

typedef enum {
    /* From the program. */
    TL_WIRE_GREETING = 1, /* oldest and newest version that it speaks, whether it needs a token */
    TL_WIRE_REFUSAL = 2,  /* tl_refusal */
    TL_WIRE_WELCOME = 3,  /* the recording's id, the name of the program's clock */
    TL_WIRE_PONG = 4,     /* the ping's number, the program's clock */
    TL_WIRE_DATA = 5,     /* nothing but the file's next bytes */
    TL_WIRE_STATUS = 6,   /* zones, threads, processes, lost events, problems, stalls, left out */
    TL_WIRE_CONTROLS = 7, /* the number of the last change that it has made, and rows */
    TL_WIRE_END = 8,      /* tl_ending */
    TL_WIRE_FAULT = 9,    /* the file is whole as it is, and the program may be about to die */

    TL_WIRE_ANNOUNCEMENT = 32, /* by UDP: instance, port, pid, needs a token, host, program */

    /* From the recorder. */
    TL_WIRE_HELLO = 64,     /* version, token, hold in ms; to resume, the id and the bytes saved */
    TL_WIRE_PING = 65,      /* a number */
    TL_WIRE_OFFSET = 66,    /* the text of a CLOCK_OFFSET fact */
    TL_WIRE_START = 67,     /* channels, whether to leave descendants out, perhaps stacks */
    TL_WIRE_ACK = 68,       /* how many bytes of the file it has saved */
    TL_WIRE_CHANNEL = 69,   /* the change's number, from 1; a name; whether it is to be on */
    TL_WIRE_PARAMETER = 70, /* the same, with a value */
    TL_WIRE_STOP = 71,      /* asks for the seal */
    TL_WIRE_FAREWELL = 72,  /* it wants nothing more, and will not be back */
} tl_wire_kind;

typedef enum {
    TL_REFUSED_VERSION = 1,
    TL_REFUSED_TOKEN = 2,
    TL_REFUSED_BUSY = 3,
    TL_REFUSED_GONE = 4,   /* the recording that was to be resumed */
    TL_REFUSED_ENDING = 5, /* the program is, and has nothing for a new recorder */
} tl_refusal;

typedef enum {
    TL_ENDED_AS_ASKED = 1,
    TL_ENDED_BY_EXIT = 2,
    TL_ENDED_BY_CRASH = 3,
    TL_ENDED_BY_SHUTDOWN = 4,
    TL_ENDED_BY_BACKLOG = 5,
    TL_ENDED_BY_FAILURE = 6, /* the only one that leaves the file cut short */
} tl_ending;

/* A row has the form of a frame, with a name and two numbers: for a channel, whether it is on
 * and whether it is masked; for a parameter, its value and whether it is boolean. */
typedef enum { TL_ROW_CHANNEL = 1, TL_ROW_PARAMETER = 2 } tl_wire_row;

typedef struct {
    uint8_t kind;
    tl_input fields;
} tl_wire_frame;

/* One end of a connection. It holds at most one frame and one read's worth of what has come. */
typedef struct {
    tl_os_file socket;
    tl_buffer in, out;
    size_t taken, sent; /* of each */
    size_t frame_limit, frame_start;
    bool has_magic;
    int error; /* the first, for good. -EPROTO: what came is not this protocol */
} tl_link;

/* Takes the socket, and queues the magic. */
void tl_link_start(tl_link *link, tl_os_file socket, tl_allocator *allocator, size_t frame_limit);
/* Does nothing to a link that is all zeros, which is how it leaves one. */
void tl_link_close(tl_link *link);

static inline bool tl_link_is_open(const tl_link *link) {
    return link->frame_limit != 0;
}

static inline size_t tl_link_unsent(const tl_link *link) {
    return link->out.size - link->sent;
}

static inline tl_os_awaited tl_link_awaited(const tl_link *link) {
    return (tl_os_awaited){tl_link_is_open(link) ? link->socket.descriptor : -1,
                           .wants_to_send = tl_link_unsent(link) > 0};
}

/* Queues a frame, whose fields are added to the buffer between the two calls. */
tl_buffer *tl_link_begin(tl_link *link, tl_wire_kind kind);
void tl_link_end(tl_link *link);
/* The same, for a frame of numbers. */
void tl_link_put(tl_link *link, tl_wire_kind kind, const uint64_t *numbers, size_t count);

/* Sends what the socket will take. True if that was all. */
bool tl_link_send(tl_link *link);
/* Reads once, and says whether anything came. Take all the frames before the next call, which
 * ends their life. */
bool tl_link_receive(tl_link *link);
bool tl_link_next(tl_link *link, tl_wire_frame *frame);

/* The same framing without a link. `end` takes what `begin` returned. */
size_t tl_wire_begin(tl_buffer *out, uint8_t kind);
void tl_wire_end(tl_buffer *out, size_t start);
/* False, with nothing taken, unless a whole frame is there. */
bool tl_wire_take(tl_input *input, tl_wire_frame *frame);

/* Splits "HOST:PORT", "[HOST]:PORT" or "PORT", for which `host` is left empty. */
bool tl_wire_split_address(const char *text, char *host, size_t host_size, uint16_t *port);

#endif
