/* Checks a chat, and turns it into the variables that transformers gives a template. */
#ifndef TAKT_TEXT_JINJA_VARIABLES_H
#define TAKT_TEXT_JINJA_VARIABLES_H

#include "text/chat_template.h"
#include "text/jinja/text.h"

/* Follows the text of a message that is to be continued, and the prompt is cut where it appears.
 * Its space shows whether the template trims the message. */
#define JINJA_OPEN_END "TAKT_OPEN_END_OF_MESSAGE "

static inline bool jinja_is_continued(const takt_chat *chat) {
    return chat->flags & TAKT_CHAT_CONTINUE;
}

/* Sets j->globals and j->date. */
void jinja_read_chat(jinja *j, const takt_chat_template *chat_template, const takt_chat *chat);

#endif
