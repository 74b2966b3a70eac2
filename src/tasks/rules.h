/* The first rung: keywords and patterns. Used by one thread at a time. */
#ifndef TAKT_TASKS_RULES_H
#define TAKT_TASKS_RULES_H

#include "tasks/finding.h"
#include "tasks/spec.h"

typedef struct takt_rules takt_rules;

/* The most that applying them takes from malloc(). */
size_t takt_rules_heap_bytes(size_t text_bytes);

/* The spec outlives the rules. Close them either way. */
takt_status takt_rules_open(takt_spec *spec, size_t text_bytes, takt_arena *arena, takt_rules **out,
                            takt_error *error);
void takt_rules_close(takt_rules *rules);

/* The text is valid UTF-8. The finding's fields are valid until the next call. */
void takt_rules_apply(takt_rules *rules, takt_text text, uint64_t deadline_ns,
                      takt_finding *finding);

#endif
