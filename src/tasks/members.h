/* Reads the members of a task file's objects, and says where a wrong one is. */
#ifndef TAKT_TASKS_MEMBERS_H
#define TAKT_TASKS_MEMBERS_H

#include "base/json.h"

typedef struct takt_members {
    json_t *object;
    char place[320]; /* Such as "alarms.json, rule 3". */
    takt_error *error;
} takt_members;

/* `format` names the object within its parent. */
takt_members takt_members_within(const takt_members *parent, json_t *object, const char *format,
                                 ...) TAKT_PRINTF(3, 4);

void takt_members_set_error(const takt_members *members, takt_status status, const char *format,
                            ...) TAKT_PRINTF(3, 4);

#define takt_fail_members(members, ...)                                                            \
    (takt_members_set_error(members, TAKT_ERR_FORMAT, __VA_ARGS__), TAKT_ERR_FORMAT)

/* Refuses anything but an object with only these members. The list ends with NULL. */
takt_status takt_members_expect(const takt_members *members, const char *const *names);

/* Each of these leaves its result as it is if the member is absent. */
takt_status takt_member_string(const takt_members *members, const char *name, const char **string);
takt_status takt_member_bool(const takt_members *members, const char *name, bool *value);
takt_status takt_member_count(const takt_members *members, const char *name, uint32_t *count);
/* Above 0, and at most 1. */
takt_status takt_member_share(const takt_members *members, const char *name, float *share);
takt_status takt_member_list(const takt_members *members, const char *name, size_t most_items,
                             json_t **list);

/* NULL for anything but a string that is not empty and has no NUL. */
const char *takt_plain_string(const json_t *value);

#endif
