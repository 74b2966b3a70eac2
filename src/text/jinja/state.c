#include "text/jinja/state.h"

#include <stdarg.h>
#include <stdio.h>

enum { BYTES_PER_STEP = 16 };

static _Noreturn void leave(jinja *j, takt_status status) {
    j->status = status;
    longjmp(j->on_failure, 1);
}

void jinja_fail_with(jinja *j, takt_status status, const char *format, ...) {
    char cause[sizeof j->error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);

    if (j->line == 0)
        leave(j, takt_fail(j->error, status, "%s", cause));
    leave(j, takt_fail(j->error, status, "chat template, line %u: %s", (unsigned)j->line, cause));
}

void jinja_unsupported(jinja *j, const char *what) {
    jinja_fail(j, "%s is not supported", what);
}

void *jinja_alloc(jinja *j, size_t bytes) {
    void *room = takt_arena_alloc(j->arena, bytes, 1);
    if (!room)
        leave(j, takt_fail_memory(j->error, "rendering the chat template"));
    return room;
}

void jinja_spend(jinja *j, size_t steps) {
    j->steps += steps;
    if (j->steps > TAKT_MAX_TEMPLATE_STEPS)
        jinja_fail_with(j, TAKT_ERR_LIMIT, "rendering takes more than the limit of %d steps",
                        TAKT_MAX_TEMPLATE_STEPS);
}

void jinja_spend_bytes(jinja *j, size_t bytes) {
    jinja_spend(j, 1 + bytes / BYTES_PER_STEP);
}

void jinja_descend(jinja *j) {
    jinja_spend(j, 1);
    if (++j->depth > TAKT_MAX_TEMPLATE_DEPTH)
        jinja_fail_with(j, TAKT_ERR_LIMIT, "nesting is deeper than the limit of %d levels",
                        TAKT_MAX_TEMPLATE_DEPTH);
}

void jinja_ascend(jinja *j) {
    j->depth--;
}
