/* Chat templates, parsed and rendered.
 * Parts: the template, its variables, more members of a message, a message's text, the date. */
#include "../fuzz.h"
#include "text/chat_template.h"

/* U+10FFFD, which only the user writes, unless the template spells it too. */
#define USERS_MARK "\xF4\x8F\xBF\xBD"

static bool may_write_the_mark(takt_text source) {
    return takt_text_contains(source, USERS_MARK) || takt_text_contains(source, "\\U");
}

static bool trusts_the_mark(takt_marked_text prompt) {
    const size_t size = strlen(USERS_MARK);
    for (size_t at = 0; at + size <= prompt.size; at++)
        if ((prompt.trusted ? prompt.trusted[at] : prompt.all_trusted) &&
            memcmp(prompt.bytes + at, USERS_MARK, size) == 0)
            return true;
    return false;
}

void fuzz_one(const takt_text parts[FUZZ_PARTS]) {
    const takt_template_constant constants[] = {{"bos_token", takt_text_of("<s>")},
                                                {"eos_token", takt_text_of("</s>")}};
    const takt_chat_template chat_template = {parts[0], constants, TAKT_COUNT(constants)};
    const takt_message messages[] = {
        {"system", takt_text_of(" Be " USERS_MARK " brief.\n")},
        {"assistant", {0}, fuzz_string(parts[2])},
        {"user", parts[3]},
    };
    takt_chat chat;
    takt_chat_init(&chat, sizeof chat);
    chat.messages = messages;
    chat.message_count = TAKT_COUNT(messages);
    chat.variables_json = fuzz_string(parts[1]);
    chat.date = fuzz_string(parts[4]);
    chat.flags = random_below(&fuzz_random, 8) == 0 ? TAKT_CHAT_CONTINUE : 0;

    /* Small, so that a template that only grows ends soon. */
    takt_budget budget = {.limit_bytes = TAKT_MIB / 2};
    takt_arena arena = {.budget = &budget};
    takt_marked_text prompt;
    if (fuzz_ok(takt_chat_template_render(&chat_template, &chat, &arena, &prompt, &fuzz_error))) {
        FUZZ_CHECK(fuzz_is_utf8((takt_text){prompt.bytes, prompt.size}));
        FUZZ_CHECK(!trusts_the_mark(prompt) || may_write_the_mark(parts[0]));
    }
    takt_arena_release(&arena);
    FUZZ_CHECK(takt_budget_free(&budget) == budget.limit_bytes);
}
