/* multipart/form-data, as RFC 7578 has it, turned into the JSON that any other route gets. */
#ifndef TAKT_SERVER_MEDIA_FORM_H
#define TAKT_SERVER_MEDIA_FORM_H

#include "server/media/media.h"

/* What comes before each part: a line break, two dashes, and at most 70 characters. */
typedef struct server_delimiter {
    char text[2 + 2 + 70 + 1];
} server_delimiter;

/* `content_type` may be NULL. */
bool server_read_delimiter(const char *content_type, server_delimiter *delimiter,
                           server_fault *fault);

/* Lifts the field "file" as a recording. A name that ends with [] makes a list, and an empty value
 * counts as left out. The other fields may have `most_bytes` together. */
bool server_lift_from_form(server_lifting *lifting, const server_delimiter *delimiter,
                           size_t most_bytes, server_fault *fault);

#endif
