#include "base/error.h"

#include <stdio.h>
#include <utf8proc.h>

static const char *const status_texts[] = {
    [TAKT_OK] = "no error",
    [TAKT_ERR_ARGUMENT] = "wrong argument",
    [TAKT_ERR_IO] = "file error",
    [TAKT_ERR_FORMAT] = "damaged file",
    [TAKT_ERR_UNSUPPORTED] = "not supported",
    [TAKT_ERR_BUDGET] = "over the memory budget",
    [TAKT_ERR_CONTEXT] = "longer than the context",
    [TAKT_ERR_TEMPLATE] = "chat template error",
    [TAKT_ERR_LIMIT] = "past a limit",
    [TAKT_ERR_BUSY] = "no free stream",
    [TAKT_ERR_TIMEOUT] = "timed out",
    [TAKT_ERR_CANCELLED] = "cancelled",
    [TAKT_ERR_NUMERIC] = "output is not finite",
    [TAKT_ERR_SYSTEM] = "refused by the system",
    [TAKT_ERR_DEADLINE] = "too late for the deadline",
    [TAKT_ERR_CHECK] = "the self-check failed",
    [TAKT_ERR_DEVICE] = "no usable GPU",
};

const char *takt_status_text(takt_status status) {
    return (size_t)status < TAKT_COUNT(status_texts) ? status_texts[status] : "unknown status";
}

static void make_printable(char *message) {
    while (*message) {
        utf8proc_int32_t character = 0;
        const utf8proc_ssize_t size = utf8proc_iterate((uint8_t *)message, -1, &character);
        if (size < 0 || utf8proc_category(character) == UTF8PROC_CATEGORY_CC)
            *message++ = '?';
        else
            message += size;
    }
}

void takt_error_vset(takt_error *error, takt_status status, const char *format, va_list arguments) {
    if (!error)
        return;
    /* Formatted aside, since an argument may be the message that is being replaced. */
    char message[sizeof error->message] = {0};
    vsnprintf(message, sizeof message, format, arguments);

    make_printable(message);
    memcpy(error->message, message, sizeof message);
    error->status = status;
}

void takt_error_set(takt_error *error, takt_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    takt_error_vset(error, status, format, arguments);
    va_end(arguments);
}

void takt_append_name(char *list, size_t capacity, const char *name) {
    const size_t size = strlen(list);
    snprintf(list + size, capacity - size, "%s%s", size > 0 ? ", " : "", name);
}
