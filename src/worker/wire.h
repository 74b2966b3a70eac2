/* What the host and the worker say to each other. Isolation/Wire.cs is the host's side.
 *
 * The host lays out a call as a C caller would, all in one block: the arguments, and the structs
 * and strings that they point to. A table says where the block's pointers are. The worker points
 * them into its own copy, calls the library, and sends the block back. So it need not know what is
 * in a struct, and a new member costs nothing here.
 *
 * Every frame is a takt_frame and then `size` bytes, a multiple of 8.
 */
#ifndef TAKT_WORKER_WIRE_H
#define TAKT_WORKER_WIRE_H

#include "base/common.h"

/* The number after the release changes whenever the frames do. */
#define TAKT_WIRE_VERSION TAKT_VERSION "/3"

enum {
    TAKT_WIRE_ALIGNMENT = 8,
    TAKT_WIRE_ARGUMENTS = 8,
    TAKT_WIRE_MAX_CALL_BYTES = 1024 * 1024 * 1024,
};

typedef enum takt_frame_kind {
    /* The host's only frame: a takt_call_header, its takt_links, and the block. */
    TAKT_FRAME_CALL = 1,
    /* The worker's first: its takt_progress_fn, then its functions' names, each with a NUL. */
    TAKT_FRAME_HELLO = 2,
    /* The block, then any number of takt_attachments, each followed by its bytes. */
    TAKT_FRAME_REPLY = 3,
    /* A takt_progress_report, for the call whose id was given as `progress_user`. */
    TAKT_FRAME_PROGRESS = 4,
    /* A uint64_t: takt_runtime_stalled_ms(), or 0 while there is no runtime. */
    TAKT_FRAME_HEARTBEAT = 5,
    /* Empty. The worker is about to end, because its GPU has been lost. */
    TAKT_FRAME_GPU_LOST = 6
} takt_frame_kind;

typedef struct takt_frame {
    uint32_t size;
    uint32_t kind;
    uint64_t call_id; /* Chosen by the host. Calls overlap, and may end in any order. */
} takt_frame;

typedef struct takt_call_header {
    uint32_t function; /* Its place in the hello. */
    uint32_t link_count;
} takt_call_header;

/* A pointer from one offset in the block to another. */
typedef struct takt_link {
    uint32_t slot;
    uint32_t target;
} takt_link;

/* Any argument or result. A handle is the worker's own pointer, which the host only hands back. */
typedef union takt_value {
    uint64_t size;
    uint32_t number;
    int32_t integer;
    float real;
    void *pointer;
    const void *constant;
    takt_text text;
} takt_value;

/* How every block starts. */
typedef struct takt_block {
    takt_value result;
    takt_value arguments[TAKT_WIRE_ARGUMENTS];
} takt_block;

/* A copy of memory that the library owns and a result points to. */
typedef struct takt_attachment {
    const void *address;
    uint64_t size;
} takt_attachment;

typedef struct takt_buffer {
    char *bytes;
    size_t size;
    size_t capacity;
} takt_buffer;

typedef struct takt_call {
    uint64_t id;
    uint32_t function;
    takt_block *block; /* In `input`. */
    size_t block_size;
    takt_buffer input;
    takt_buffer attachments;
} takt_call;

/* Says why on stderr, for the host's exception, and ends the process. */
_Noreturn void takt_worker_quit(const char *reason);

void takt_buffer_append(takt_buffer *buffer, const void *bytes, size_t size);
/* Adds zeros up to the wire's alignment. */
void takt_buffer_pad(takt_buffer *buffer);

/* Keeps stdout for frames alone, since a driver may print. Call it before any is sent. */
void takt_wire_open(void);
/* Call it once, before the first takt_wire_receive(). */
void takt_wire_skip_byte_order_mark(void);
/* Waits for a call, and ends the process if the host has gone. `call` starts zeroed, and may be
 * used again after its reply. */
void takt_wire_receive(takt_call *call);
void takt_wire_attach(takt_call *call, const void *address, size_t size);
void takt_wire_reply(takt_call *call);
void takt_wire_send(takt_frame_kind kind, uint64_t call_id, const void *bytes, size_t size);

#endif
