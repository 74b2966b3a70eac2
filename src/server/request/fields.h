/* A request's fields, as tables. A field is read, or known to be harmless, or refused by name:
 * none is passed over. A null always counts as left out. */
#ifndef TAKT_SERVER_REQUEST_FIELDS_H
#define TAKT_SERVER_REQUEST_FIELDS_H

#include "base/json.h"
#include "base/limits.h"
#include "server/request/call.h"

typedef struct server_field server_field;

/* Reads `value` into `slot`, or returns false with the call's fault. */
typedef bool server_read_fn(server_call *call, const server_field *field, json_t *value,
                            void *slot);

/* A table ends with a row of zeros. That row's `more`, if any, is the table's continuation. */
struct server_field {
    const char *name;
    server_read_fn *read;
    size_t offset; /* Of the slot, in the struct that the table fills. */
    double least;
    double most;
    bool is_required;
    const char *const *words; /* For server_read_word() and server_read_only(). Ends with NULL. */
    const server_field *more; /* For server_read_nested(). */
    const char *why;          /* Of a refusal. */
    server_read_fn *check;    /* For server_read_and_forget(). */
};

#define SERVER_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A field that cannot change the answer. */
#define SERVER_HARMLESS(name) {name, server_read_nothing}
/* The same, if it is a single value that a reader accepts. The rest of the row may follow that. */
#define SERVER_CHECKED(name, ...) {name, server_read_and_forget, .check = __VA_ARGS__}
/* A field that asks for what the server cannot do. */
#define SERVER_REFUSED(name, reason) {name, server_read_only, .why = (reason)}
/* The same, but for a few values that ask for nothing. */
#define SERVER_ONLY(name, reason, ...)                                                             \
    {name, server_read_only, .words = SERVER_WORDS(__VA_ARGS__), .why = (reason)}

/* Our own two, which every route that makes a model work has. */
#define SERVER_PRIORITY_FIELD(offset)                                                              \
    {"priority", server_read_integer, (offset), -TAKT_MAX_PRIORITY, TAKT_MAX_PRIORITY}
#define SERVER_DEADLINE_FIELD(offset) {"deadline_ms", server_read_count, (offset), 0, INT32_MAX}

/* A flag whose absence means something. */
typedef enum server_switch { SERVER_UNSET, SERVER_OFF, SERVER_ON } server_switch;

/* Each says what its slot is. Strings and values are borrowed from the body. */
server_read_fn server_read_flag;    /* bool */
server_read_fn server_read_switch;  /* server_switch */
server_read_fn server_read_count;   /* uint32_t */
server_read_fn server_read_integer; /* int32_t */
server_read_fn server_read_seed;    /* uint64_t */
server_read_fn server_read_real;    /* float */
server_read_fn server_read_text;    /* takt_text */
server_read_fn server_read_word;    /* const char *, one of the field's words */
server_read_fn server_read_map;     /* json_t *, an object with any members */
server_read_fn server_read_nested;  /* What the field's own table fills. */
server_read_fn server_read_only;
server_read_fn server_read_and_forget;
server_read_fn server_read_nothing;

bool server_read_object(server_call *call, const server_field *table, json_t *value, void *target);

/* Reads each item of a list with `read`, into slots that are `stride` bytes apart. */
bool server_read_items(server_call *call, const server_field *field, json_t *list,
                       server_read_fn *read, void *slots, size_t stride);

/* The fault of the field that is being read. It "must be " what the format says. */
void server_set_wrong_value(server_call *call, const char *format, ...) TAKT_PRINTF(2, 3);
#define server_fail_value(call, ...) (server_set_wrong_value(call, __VA_ARGS__), false)

static inline bool server_has_type(const json_t *object, const char *type) {
    return takt_json_member_is(object, "type", type);
}

#endif
