/* Renders a chat: once for its prompt, and before that to learn how the template takes text. */
#include "text/chat_template.h"

#include "text/jinja/evaluate.h"
#include "text/jinja/variables.h"

static void check_source(jinja *j, takt_text source) {
    if (source.size > TAKT_MAX_TEMPLATE_BYTES)
        jinja_fail_with(j, TAKT_ERR_LIMIT, "the chat template has %zu bytes, and the limit is %d",
                        source.size, TAKT_MAX_TEMPLATE_BYTES);
    jinja_check_utf8(j, source, TAKT_ERR_TEMPLATE, "the chat template");
}

static jinja_text cut_at_open_end(jinja *j, jinja_text text) {
    const takt_text trimmed = {JINJA_OPEN_END, strlen(JINJA_OPEN_END) - 1};
    const size_t at = jinja_find_last(j, text, jinja_borrow(j, trimmed, false));
    if (at == JINJA_NOT_FOUND)
        jinja_fail_with(j, TAKT_ERR_TEMPLATE,
                        "the last message cannot be continued: the chat template leaves it out");
    const jinja_text before = jinja_part(text, 0, at);
    if (jinja_byte_at(text, at + trimmed.size) == ' ')
        return before;
    return jinja_strip(j, before, JINJA_RIGHT, NULL);
}

/* A function of its own, since the locals of one that calls setjmp() may not survive the jump. */
static takt_status render(jinja *j, const takt_chat_template *chat_template, const takt_chat *chat,
                          takt_marked_text *prompt) {
    if (setjmp(j->on_failure) != 0)
        return j->status;
    check_source(j, chat_template->source);
    jinja_read_chat(j, chat_template, chat);
    const jinja_text text = jinja_run(j, jinja_parse(j, chat_template->source));
    *prompt = jinja_marked(jinja_is_continued(chat) ? cut_at_open_end(j, text) : text);
    return TAKT_OK;
}

static takt_status render_as(const takt_chat_template *chat_template, const takt_chat *chat,
                             bool text_as_part, takt_arena *arena, takt_marked_text *prompt,
                             takt_error *error) {
    *prompt = (takt_marked_text){.bytes = ""};
    jinja j = {.arena = arena, .error = error, .text_as_part = text_as_part};
    const takt_status status = render(&j, chat_template, chat, prompt);
    takt_json_free(&j.json);
    return status;
}

/* Tries the template on one message. It fails only for lack of memory, which says nothing of the
 * template. */
static takt_status ask_if_shown(const takt_chat_template *chat_template, bool text_as_part,
                                takt_budget *budget, bool *is_shown, takt_error *error) {
    /* One character, for private use, so that taking a string apart does not hide it. */
    static const char sample[] = "\xEE\x80\x80";
    const takt_message message = {.role = "user", .content = takt_text_of(sample)};
    const takt_chat chat = {.messages = &message, .message_count = 1, .date = "2000-01-01"};
    takt_arena arena = {.budget = budget};
    takt_marked_text prompt;
    takt_error fault;
    const takt_status status =
        render_as(chat_template, &chat, text_as_part, &arena, &prompt, &fault);
    *is_shown = takt_text_contains((takt_text){prompt.bytes, prompt.size}, sample);
    takt_arena_release(&arena);
    if (status == TAKT_ERR_BUDGET || status == TAKT_ERR_SYSTEM)
        return takt_fail(error, status, "%s", fault.message);
    return TAKT_OK;
}

/* Some templates of picture models read only lists of parts, and would drop a plain string. */
static takt_status ask_if_parts_only(const takt_chat_template *chat_template, takt_budget *budget,
                                     bool *parts_only, takt_error *error) {
    *parts_only = false;
    const takt_text source = chat_template->source;
    if (!takt_text_contains(source, "content") || !takt_text_contains(source, "text"))
        return TAKT_OK;
    bool shows_string;
    TAKT_TRY(ask_if_shown(chat_template, false, budget, &shows_string, error));
    return shows_string ? TAKT_OK : ask_if_shown(chat_template, true, budget, parts_only, error);
}

takt_status takt_chat_template_render(const takt_chat_template *chat_template,
                                      const takt_chat *chat, takt_arena *arena,
                                      takt_marked_text *prompt, takt_error *error) {
    *prompt = (takt_marked_text){.bytes = ""};
    bool parts_only;
    TAKT_TRY(ask_if_parts_only(chat_template, arena->budget, &parts_only, error));
    return render_as(chat_template, chat, parts_only, arena, prompt, error);
}
