/* One rendering of one template: its memory, its bounds, and the way out when it fails.
 *
 * Nearly any operation can fail, and all that a rendering owns is in its arena or in this struct.
 * So a failure jumps straight back to takt_chat_template_render(), and functions in this folder
 * return their results rather than a status. */
#ifndef TAKT_TEXT_JINJA_STATE_H
#define TAKT_TEXT_JINJA_STATE_H

#include <setjmp.h>

#include "base/json.h"
#include "base/limits.h"
#include "text/jinja/date.h"
#include "text/jinja/value.h"

/* A variable, or an argument of a call. A positional argument has an empty name. */
typedef struct jinja_slot {
    jinja_text name;
    jinja_value value;
} jinja_slot;

struct jinja {
    takt_arena *arena;
    takt_error *error;
    takt_status status;
    jmp_buf on_failure;
    takt_json json; /* The document that is being read, if any. */

    uint32_t line; /* Of the template, for messages. Zero while the chat is being read. */
    size_t steps;
    size_t depth;

    jinja_value globals; /* A dict of the chat's variables. */
    jinja_date date;
    bool text_as_part; /* A message's plain text is given as a list of one part. */

    jinja_slot *slots; /* A stack, shared by the open scopes and calls. */
    size_t slot_count;
    struct jinja_scope *scope;
    uint64_t scopes_opened;
    jinja_text loop_name; /* "loop", made once. */
    jinja_text output;
};

_Noreturn void jinja_fail_with(jinja *j, takt_status status, const char *format, ...)
    TAKT_PRINTF(3, 4);

#define jinja_fail(j, ...) jinja_fail_with(j, TAKT_ERR_TEMPLATE, __VA_ARGS__)

/* For what Jinja can do and takt cannot. `what` reads like "a recursive loop". */
_Noreturn void jinja_unsupported(jinja *j, const char *what);

void *jinja_alloc(jinja *j, size_t bytes);

void jinja_spend(jinja *j, size_t steps);
/* For copying, comparing and searching, which handle many bytes in the time of one step. */
void jinja_spend_bytes(jinja *j, size_t bytes);

/* Every recursion passes through these two, which bounds the C stack. */
void jinja_descend(jinja *j);
void jinja_ascend(jinja *j);

#endif
