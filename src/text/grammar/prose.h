/* Free text that turns into calls. */
#ifndef TAKT_TEXT_GRAMMAR_PROSE_H
#define TAKT_TEXT_GRAMMAR_PROSE_H

#include "text/grammar/node.h"

/* False if the byte is not valid UTF-8 here. With the trigger's last byte, the reading becomes one
 * of the calls. */
bool takt_prose_step(const takt_prose_rule *prose, takt_reading *reading, uint8_t byte);

#endif
