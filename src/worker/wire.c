#include "worker/wire.h"

#include <stdio.h>
#include <stdlib.h>

#include "worker/system.h"

enum { KEPT_BUFFER_BYTES = 16 * 1024 };

static FILE *frames;

void takt_worker_quit(const char *reason) {
    fprintf(stderr, "takt-worker: %s\n", reason);
    fflush(stderr);
    _Exit(EXIT_FAILURE);
}

void takt_wire_open(void) {
    frames = takt_system_take_stdout();
    if (!frames)
        takt_worker_quit("the system refused a stream for replies");
}

/* Nobody is left to want an answer, so nothing is finished or freed. */
static _Noreturn void follow_host(void) {
    _Exit(EXIT_SUCCESS);
}

static void reserve(takt_buffer *buffer, size_t size) {
    if (size <= buffer->capacity)
        return;
    buffer->capacity = takt_max(size, 2 * buffer->capacity);
    char *bytes = realloc(buffer->bytes, buffer->capacity);
    if (!bytes)
        takt_worker_quit("the system refused memory for a call");
    buffer->bytes = bytes;
}

/* Small buffers are kept, so that reading a token allocates nothing. */
static void clear(takt_buffer *buffer) {
    buffer->size = 0;
    if (buffer->capacity > KEPT_BUFFER_BYTES) {
        free(buffer->bytes);
        *buffer = (takt_buffer){0};
    }
}

void takt_buffer_append(takt_buffer *buffer, const void *bytes, size_t size) {
    if (size == 0)
        return;
    reserve(buffer, buffer->size + size);
    memcpy(buffer->bytes + buffer->size, bytes, size);
    buffer->size += size;
}

void takt_buffer_pad(takt_buffer *buffer) {
    static const char zeros[TAKT_WIRE_ALIGNMENT];
    takt_buffer_append(buffer, zeros, takt_round_up(buffer->size, sizeof zeros) - buffer->size);
}

static void read_bytes(void *bytes, size_t size) {
    if (fread(bytes, 1, size, stdin) != size)
        follow_host();
}

static void write_bytes(const void *bytes, size_t size) {
    if (size > 0 && fwrite(bytes, 1, size, frames) != size)
        follow_host();
}

/* .NET Framework writes one to a child's input when the console is UTF-8. No frame starts with its
 * first byte, since sizes are even. */
void takt_wire_skip_byte_order_mark(void) {
    const int first = getchar();
    if (first == EOF)
        follow_host();
    char rest[2];
    if (first == 0xEF)
        read_bytes(rest, sizeof rest);
    else
        ungetc(first, stdin);
}

static void link_pointers(const takt_call *call, const takt_link *links, size_t count) {
    char *block = (char *)call->block;
    for (size_t i = 0; i < count; i++) {
        if (links[i].slot > call->block_size - sizeof(void *) ||
            links[i].target >= call->block_size)
            takt_worker_quit("a pointer lies outside its call");
        const char *target = block + links[i].target;
        memcpy(block + links[i].slot, &target, sizeof target);
    }
}

void takt_wire_receive(takt_call *call) {
    const size_t least_size = sizeof(takt_call_header) + sizeof(takt_block);
    takt_frame frame;
    read_bytes(&frame, sizeof frame);
    if (frame.kind != TAKT_FRAME_CALL)
        takt_worker_quit("a frame is not a call");
    if (frame.size < least_size || frame.size > TAKT_WIRE_MAX_CALL_BYTES ||
        frame.size % TAKT_WIRE_ALIGNMENT != 0)
        takt_worker_quit("a call has an impossible size");

    takt_call_header header;
    read_bytes(&header, sizeof header);
    const size_t link_bytes = header.link_count * sizeof(takt_link);
    if (link_bytes > frame.size - least_size)
        takt_worker_quit("a call has more pointers than room for them");

    const size_t input_size = frame.size - sizeof header;
    reserve(&call->input, input_size);
    read_bytes(call->input.bytes, input_size);
    call->id = frame.call_id;
    call->function = header.function;
    call->block = (takt_block *)(call->input.bytes + link_bytes);
    call->block_size = input_size - link_bytes;
    link_pointers(call, (const takt_link *)call->input.bytes, header.link_count);
}

void takt_wire_attach(takt_call *call, const void *address, size_t size) {
    if (!address)
        return;
    const takt_attachment attachment = {address, size};
    takt_buffer_append(&call->attachments, &attachment, sizeof attachment);
    takt_buffer_append(&call->attachments, address, size);
    takt_buffer_pad(&call->attachments);
}

static void send_frame(takt_frame_kind kind, uint64_t call_id, takt_text first, takt_text second) {
    const takt_frame frame = {(uint32_t)(first.size + second.size), kind, call_id};
    takt_system_lock(TAKT_OUTPUT_LOCK);
    write_bytes(&frame, sizeof frame);
    write_bytes(first.bytes, first.size);
    write_bytes(second.bytes, second.size);
    if (fflush(frames) != 0)
        follow_host();
    takt_system_unlock(TAKT_OUTPUT_LOCK);
}

void takt_wire_reply(takt_call *call) {
    const takt_text block = {(const char *)call->block, call->block_size};
    const takt_text attachments = {call->attachments.bytes, call->attachments.size};
    send_frame(TAKT_FRAME_REPLY, call->id, block, attachments);
    clear(&call->input);
    clear(&call->attachments);
}

void takt_wire_send(takt_frame_kind kind, uint64_t call_id, const void *bytes, size_t size) {
    send_frame(kind, call_id, (takt_text){bytes, size}, (takt_text){0});
}
