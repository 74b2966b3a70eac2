#include "text/jinja/variables.h"

#include <stdio.h>

#include "text/jinja/state.h"

#define fail_argument(j, ...) jinja_fail_with(j, TAKT_ERR_ARGUMENT, __VA_ARGS__)

/* Some templates spell a control token from a role, as '<|' + role + '|>'. These roles are a fixed
 * set, so a caller who picks one has not written anything. */
static const char trusted_roles[] = "system user assistant tool developer ipython";

static jinja_value word(jinja *j, const char *text) {
    return jinja_string(jinja_borrow(j, takt_text_of(text), true));
}

static jinja_value untrusted_string(jinja *j, takt_text text) {
    jinja_value string = jinja_string(jinja_borrow(j, text, false));
    string.untrusted = true;
    return string;
}

/* ---- JSON ---- */

static jinja_value copy_untrusted(jinja *j, const char *bytes, size_t size) {
    char *copy = jinja_alloc(j, size);
    memcpy(copy, bytes, size);
    return untrusted_string(j, (takt_text){copy, size});
}

static jinja_value from_json(jinja *j, json_t *json) {
    jinja_descend(j);
    jinja_value value = jinja_none();
    if (json_is_object(json)) {
        value = jinja_empty(JINJA_DICT);
        const char *key = NULL;
        json_t *member = NULL;
        json_object_foreach(json, key, member) {
            jinja_push(j, &value.items, copy_untrusted(j, key, strlen(key)));
            jinja_push(j, &value.items, from_json(j, member));
        }
    } else if (json_is_array(json)) {
        value = jinja_empty(JINJA_LIST);
        for (size_t i = 0; i < json_array_size(json); i++)
            jinja_push(j, &value.items, from_json(j, json_array_get(json, i)));
    } else if (json_is_string(json)) {
        value = copy_untrusted(j, json_string_value(json), json_string_length(json));
    } else if (json_is_integer(json)) {
        value = jinja_integer(json_integer_value(json));
    } else if (json_is_real(json)) {
        value = jinja_float(j, json_real_value(json));
    } else if (json_is_boolean(json)) {
        value = jinja_boolean(json_is_true(json));
    }
    value.untrusted = true;
    jinja_ascend(j);
    return value;
}

/* jansson recurses too, and its own limit is far more than a small stack holds. */
static void check_json_depth(jinja *j, const char *text, const char *name) {
    if (takt_json_census_text(takt_text_of(text)).depth >= TAKT_MAX_TEMPLATE_DEPTH)
        jinja_fail_with(j, TAKT_ERR_LIMIT, "%s is nested deeper than the limit of %d levels", name,
                        TAKT_MAX_TEMPLATE_DEPTH);
}

/* An empty dict if `text` is NULL. */
static jinja_value read_object(jinja *j, const char *text, const char *name) {
    if (!text)
        return jinja_empty(JINJA_DICT);
    check_json_depth(j, text, name);
    takt_error fault = {0};
    const takt_status status =
        takt_json_parse(&j->json, takt_text_of(text), name, j->arena->budget, &fault);
    if (status != TAKT_OK)
        jinja_fail_with(j, status == TAKT_ERR_FORMAT ? TAKT_ERR_ARGUMENT : status, "%s",
                        fault.message);
    const jinja_value object = from_json(j, j->json.root);
    takt_json_free(&j->json);
    return object;
}

/* ---- Messages ---- */

/* Made once, since a chat may have thousands of messages. */
typedef struct message_keys {
    jinja_value role;
    jinja_value content;
    jinja_value reasoning_content;
    jinja_value thinking;
    jinja_value reasoning;
    jinja_value type;
    jinja_value text;
} message_keys;

/* transformers offers a message's reasoning under both of the names that templates read. */
static jinja_value alias_reasoning(jinja *j, const message_keys *keys, jinja_value message) {
    const jinja_value *reasoning = jinja_member(j, message, keys->reasoning_content);
    if (!reasoning)
        reasoning = jinja_member(j, message, keys->thinking);
    if (!reasoning)
        reasoning = jinja_member(j, message, keys->reasoning);
    if (!reasoning)
        return message;

    jinja_value aliased = jinja_empty(JINJA_DICT);
    jinja_set_member(j, &aliased, keys->thinking, *reasoning);
    for (size_t i = 0; i < message.items.count; i += 2)
        jinja_set_member(j, &aliased, jinja_at(message.items, i), jinja_at(message.items, i + 1));
    jinja_set_member(j, &aliased, keys->reasoning_content, *reasoning);
    return aliased;
}

static jinja_value read_role(jinja *j, const char *role, const char *name) {
    if (!role)
        fail_argument(j, "%s is NULL", name);
    jinja_check_utf8(j, takt_text_of(role), TAKT_ERR_ARGUMENT, name);
    const jinja_value trusted = word(j, role);
    if (jinja_text_among(trusted.text, trusted_roles))
        return trusted;
    return untrusted_string(j, takt_text_of(role));
}

static jinja_value read_content(jinja *j, takt_text content, const char *name) {
    if (!content.bytes && content.size > 0)
        fail_argument(j, "%s has a size but is NULL", name);
    jinja_check_utf8(j, content, TAKT_ERR_ARGUMENT, name);
    return untrusted_string(j, content);
}

static jinja_value as_only_part(jinja *j, const message_keys *keys, jinja_value text) {
    jinja_value part = jinja_empty(JINJA_DICT);
    jinja_set_member(j, &part, keys->type, keys->text);
    jinja_set_member(j, &part, keys->text, text);
    jinja_value parts = jinja_empty(JINJA_LIST);
    jinja_push(j, &parts.items, part);
    return parts;
}

static jinja_value read_message(jinja *j, const message_keys *keys, const takt_message *message,
                                size_t index) {
    char name[64];
    snprintf(name, sizeof name, "messages[%zu].role", index);
    const jinja_value role = read_role(j, message->role, name);
    snprintf(name, sizeof name, "messages[%zu].content", index);
    const jinja_value content = read_content(j, message->content, name);
    snprintf(name, sizeof name, "messages[%zu].members_json", index);
    const jinja_value members = read_object(j, message->members_json, name);

    /* Content that is not plain text, such as a list of parts or null, comes as a member. */
    const bool has_own_content = jinja_member(j, members, keys->content) != NULL;
    if (jinja_member(j, members, keys->role) || (has_own_content && message->content.size > 0))
        fail_argument(j, "%s may not replace the message's role or content", name);

    jinja_value dict = jinja_empty(JINJA_DICT);
    jinja_set_member(j, &dict, keys->role, role);
    if (!has_own_content)
        jinja_set_member(j, &dict, keys->content,
                         j->text_as_part ? as_only_part(j, keys, content) : content);
    for (size_t i = 0; i < members.items.count; i += 2) {
        /* transformers leaves out members that are null. */
        if (jinja_at(members.items, i + 1).kind != JINJA_NONE)
            jinja_push_all(j, &dict.items, jinja_window(members.items, i, 1, 2));
    }
    return alias_reasoning(j, keys, dict);
}

static jinja_value read_open_message(jinja *j, const message_keys *keys, takt_message message,
                                     size_t index) {
    /* Reading the message as it is checks it. */
    read_message(j, keys, &message, index);
    if (jinja_member(j, read_object(j, message.members_json, "members_json"), keys->content))
        fail_argument(j, "messages[%zu].content must be plain text to be continued", index);
    jinja_text text = jinja_borrow(j, message.content, false);
    jinja_append_ascii(j, &text, JINJA_OPEN_END, false);
    message.content = jinja_view(text);
    return read_message(j, keys, &message, index);
}

static jinja_value read_messages(jinja *j, const takt_chat *chat) {
    if (!chat->messages || chat->message_count == 0)
        fail_argument(j, "the chat has no messages");
    const message_keys keys = {.role = word(j, "role"),
                               .content = word(j, "content"),
                               .reasoning_content = word(j, "reasoning_content"),
                               .thinking = word(j, "thinking"),
                               .reasoning = word(j, "reasoning"),
                               .type = word(j, "type"),
                               .text = word(j, "text")};
    jinja_value messages = jinja_empty(JINJA_LIST);
    for (size_t i = 0; i < chat->message_count; i++) {
        const bool is_open = jinja_is_continued(chat) && i + 1 == chat->message_count;
        jinja_push(j, &messages.items,
                   is_open ? read_open_message(j, &keys, chat->messages[i], i)
                           : read_message(j, &keys, &chat->messages[i], i));
    }
    return messages;
}

/* ---- Variables ---- */

static void set_fixed_variable(jinja *j, const char *name, jinja_value value) {
    const jinja_value key = word(j, name);
    if (jinja_member(j, j->globals, key))
        fail_argument(j, "variables_json may not replace %s", name);
    jinja_set_member(j, &j->globals, key, value);
}

/* Tools and documents are always defined: as none, or as a list of objects. */
static void settle_object_list(jinja *j, const char *name) {
    const jinja_value key = word(j, name);
    const jinja_value *list = jinja_member(j, j->globals, key);
    if (!list || list->kind == JINJA_NONE) {
        jinja_set_member(j, &j->globals, key, jinja_none());
        return;
    }
    bool valid = list->kind == JINJA_LIST;
    for (size_t i = 0; valid && i < list->items.count; i++)
        valid = jinja_at(list->items, i).kind == JINJA_DICT;
    if (!valid)
        fail_argument(j, "%s in variables_json is not a list of objects", name);
}

void jinja_read_chat(jinja *j, const takt_chat_template *chat_template, const takt_chat *chat) {
    if (chat->date && !jinja_parse_date(chat->date, &j->date))
        fail_argument(j, "'%s' is not a date such as 2026-03-31 or 2026-03-31T14:05:00",
                      chat->date);

    j->globals = read_object(j, chat->variables_json, "variables_json");
    settle_object_list(j, "tools");
    settle_object_list(j, "documents");
    set_fixed_variable(j, "messages", read_messages(j, chat));
    set_fixed_variable(j, "add_generation_prompt",
                       jinja_boolean(chat->add_generation_prompt && !jinja_is_continued(chat)));
    for (size_t i = 0; i < chat_template->constant_count; i++) {
        const takt_template_constant *constant = &chat_template->constants[i];
        jinja_check_utf8(j, constant->text, TAKT_ERR_TEMPLATE, constant->name);
        set_fixed_variable(j, constant->name, jinja_string(jinja_borrow(j, constant->text, true)));
    }
}
