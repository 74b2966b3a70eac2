#include "server/conversation.h"

static bool has_role(const takt_message *message, const char *role) {
    return strcmp(message->role, role) == 0;
}

/* ---- What the template is told ---- */

/* The more particular wins: the template's own variables, then enable_thinking, then the effort. */
static bool set_variables(server_call *call, server_conversation *conversation) {
    const char *effort = conversation->effort;
    server_switch thinks = conversation->thinks;
    if (effort && thinks == SERVER_UNSET)
        thinks = strcmp(effort, "none") == 0 ? SERVER_OFF : SERVER_ON;
    if (thinks == SERVER_UNSET && !conversation->variables)
        return true;

    json_t *thinking = thinks == SERVER_UNSET ? NULL : json_boolean(thinks == SERVER_ON);
    json_t *variables =
        json_pack("{s:o*, s:s*}", "enable_thinking", thinking, "reasoning_effort", effort);
    if (variables &&
        (!conversation->variables || json_object_update(variables, conversation->variables) == 0))
        conversation->chat.variables_json = server_dump(call, variables);
    else
        server_fault_set(&call->fault, SERVER_FAILED, NULL, "out of memory");
    json_decref(variables);
    return conversation->chat.variables_json != NULL;
}

static bool set_ending(server_call *call, server_conversation *conversation) {
    const bool ends_with_answer =
        has_role(&conversation->messages[conversation->count - 1], "assistant");
    const bool can_continue = ends_with_answer && conversation->opens_turn != SERVER_ON;
    if (conversation->continues == SERVER_ON && !can_continue)
        return server_fail(&call->fault, SERVER_INVALID_VALUE, "continue_final_message",
                           "'continue_final_message' needs a last message from the assistant, and "
                           "no 'add_generation_prompt'");
    if (can_continue && conversation->continues != SERVER_OFF)
        conversation->chat.flags |= TAKT_CHAT_CONTINUE;
    conversation->chat.add_generation_prompt = conversation->opens_turn != SERVER_OFF;
    return true;
}

/* ---- Dropping old turns ---- */

/* A turn starts with a message from the user. */
static size_t count_turns(const server_conversation *conversation) {
    size_t turns = 0;
    for (size_t i = 0; i < conversation->count; i++)
        turns += has_role(&conversation->messages[i], "user");
    return turns;
}

/* Makes the chat of the system messages and all but the first turns. */
static void drop_turns(server_conversation *conversation, size_t turns, takt_message *kept) {
    size_t count = 0;
    size_t begun_turns = 0;
    for (size_t i = 0; i < conversation->count; i++) {
        const takt_message *message = &conversation->messages[i];
        begun_turns += has_role(message, "user");
        if (turns == 0 || begun_turns > turns || has_role(message, "system"))
            kept[count++] = *message;
    }
    conversation->chat.messages = kept;
    conversation->chat.message_count = count;
    conversation->dropped_messages = conversation->count - count;
}

/* A fault other than length counts as fitting, and is reported when the chat is submitted. */
static bool fits(takt_model *model, const takt_chat *chat, size_t most_tokens) {
    size_t count = 0;
    const takt_status status =
        takt_chat_tokenize(takt_model_tokenizer(model), chat, NULL, 0, &count, NULL);
    return status == TAKT_OK ? count <= most_tokens : status != TAKT_ERR_BUDGET;
}

/* Drops the fewest turns that leave room for an answer, and never the last. */
static bool truncate_chat(server_call *call, server_order *order) {
    server_conversation *conversation = &order->conversation;
    takt_model *model = call->served->model;
    const size_t context = takt_model_get_info(model)->plan->context_tokens;
    const uint32_t limit = order->options.max_tokens;
    const size_t answer = limit == TAKT_UNLIMITED ? context / 8 : takt_min(limit, context / 2);
    const size_t turns = count_turns(conversation);
    if (turns < 2 || fits(model, &conversation->chat, context - answer))
        return true;
    takt_message *kept = server_take(call, conversation->count, sizeof *kept);
    if (!kept)
        return false;

    size_t too_few = 0;
    size_t enough = turns - 1;
    while (enough - too_few > 1) {
        const size_t middle = too_few + (enough - too_few) / 2;
        drop_turns(conversation, middle, kept);
        if (fits(model, &conversation->chat, context - answer))
            enough = middle;
        else
            too_few = middle;
    }
    drop_turns(conversation, enough, kept);
    return true;
}

bool server_conversation_finish(server_call *call, server_order *order) {
    server_conversation *conversation = &order->conversation;
    if (conversation->instructions.bytes) {
        *--conversation->messages = (takt_message){"system", conversation->instructions};
        conversation->count++;
    }
    conversation->chat.messages = conversation->messages;
    conversation->chat.message_count = conversation->count;
    conversation->chat.date = call->served->date;
    order->options.chat = &conversation->chat;
    order->options.separate_reasoning = true;

    if (!set_variables(call, conversation) || !set_ending(call, conversation))
        return false;
    const bool truncates = takt_text_is(takt_text_of(conversation->truncation), "auto");
    return !truncates || truncate_chat(call, order);
}
