#include "server/tools/syntax.h"

#include <stdio.h>

#include "server/search.h"

static const server_tool_syntax own_syntax = {
    .origin = SERVER_SYNTAX_TAKT,
    .before_name = "<tool_call>{\"name\": \"",
    .before_arguments = "\", \"arguments\": ",
    .end = "}</tool_call>",
    .trigger = "<tool_call>",
    .is_parallel = true,
    .separator = "\n",
};

/* ---- Samples ---- */

#define FIRST_NAME  "sample_first"
#define SECOND_NAME "sample_second"
#define ARGUMENTS   "{\"sample_key\": \"sample_value\"}"
#define ID_STEM     "sampleid" /* Some templates insist on nine letters and digits. */
#define ANSWER      "Sample answer"
#define INSTRUCTION "Sample instruction"

#define TOOL(name)                                                                                 \
    "{\"type\": \"function\", \"function\": {\"name\": \"" name "\", \"description\": \"Any.\", "  \
    "\"parameters\": {\"type\": \"object\", \"required\": [\"sample_key\"], "                      \
    "\"properties\": {\"sample_key\": {\"type\": \"string\", \"description\": \"Any.\"}}}}}"
#define CALL(number, name)                                                                         \
    "{\"id\": \"" ID_STEM #number "\", \"type\": \"function\", "                                   \
    "\"function\": {\"name\": \"" name "\", \"arguments\": " ARGUMENTS "}}"

static const char tools[] = "{\"tools\": [" TOOL(FIRST_NAME) ", " TOOL(SECOND_NAME) "]}";
static const char one_call[] = "{\"tool_calls\": [" CALL(1, FIRST_NAME) "]}";
static const char two_calls[] =
    "{\"tool_calls\": [" CALL(1, FIRST_NAME) ", " CALL(2, SECOND_NAME) "]}";

enum { SAMPLE_BYTES = 16 * 1024 };

typedef struct sample {
    char bytes[SAMPLE_BYTES];
    takt_text text;
} sample;

typedef struct lesson {
    takt_tokenizer *tokenizer;
    const char *date;
    sample with_text; /* A question and its answer. */
    sample with_calls;
    takt_text head; /* What the first of them has before the answer's text, and after it. */
    takt_text tail;
} lesson;

static takt_status render(const lesson *study, takt_message first, takt_message second, sample *out,
                          takt_error *error) {
    const takt_message messages[] = {first, second};
    takt_chat chat;
    takt_chat_init(&chat, sizeof chat);
    chat.messages = messages;
    chat.message_count = TAKT_COUNT(messages);
    chat.variables_json = tools;
    chat.date = study->date;
    chat.add_generation_prompt = false;
    out->text.bytes = out->bytes;
    TAKT_TRY(takt_chat_render(study->tokenizer, &chat, out->bytes, sizeof out->bytes,
                              &out->text.size, error));
    if (out->text.size > sizeof out->bytes)
        return takt_fail(error, TAKT_ERR_LIMIT,
                         "the chat template makes over %d bytes of two tools", SAMPLE_BYTES);
    return TAKT_OK;
}

static takt_message question(void) {
    return (takt_message){"user", takt_text_of("Sample question")};
}

static takt_status fail_template(takt_error *error, const char *fault) {
    return takt_fail(error, TAKT_ERR_UNSUPPORTED, "the chat template %s", fault);
}

/* What stands in the place of the answer's text, when the answer is calls. */
static takt_status render_calls(lesson *study, const char *members, takt_text *calls,
                                takt_error *error) {
    const takt_message answer = {"assistant", takt_text_of(""), members};
    TAKT_TRY(render(study, question(), answer, &study->with_calls, error));
    *calls = study->with_calls.text;
    if (!server_cut_start(calls, study->head) || !server_cut_end(calls, study->tail))
        return fail_template(error, "gives calls a turn of their own kind, which the server cannot "
                                    "have the model write");
    *calls = server_trim_end(server_trim_start(*calls));
    return TAKT_OK;
}

/* ---- Reading a call ---- */

/* No format lets a control token through. */
static takt_status refuse_control_tokens(const lesson *study, takt_text calls, takt_error *error) {
    size_t as_text = 0;
    size_t as_written = 0;
    TAKT_TRY(takt_tokenize(study->tokenizer, calls, 0, NULL, 0, &as_text, error));
    TAKT_TRY(takt_tokenize(study->tokenizer, calls, TAKT_TOKENIZE_CONTROL_TOKENS, NULL, 0,
                           &as_written, error));
    return as_text == as_written ? TAKT_OK
                                 : fail_template(error, "writes calls with control tokens");
}

static takt_status keep_marker(char *marker, takt_text text, takt_error *error) {
    if (text.size >= SERVER_MARKER_BYTES)
        return takt_fail(error, TAKT_ERR_LIMIT,
                         "the chat template writes over %d bytes between the parts of a call",
                         SERVER_MARKER_BYTES - 1);
    if (takt_text_contains(text, ID_STEM) || takt_text_contains(text, FIRST_NAME))
        return fail_template(error, "writes a call's id, or its name twice");
    snprintf(marker, SERVER_MARKER_BYTES, "%.*s", (int)text.size, text.bytes);
    return TAKT_OK;
}

static takt_status learn_markers(takt_text call, server_tool_syntax *syntax, takt_error *error) {
    takt_text before_name;
    takt_text before_arguments;
    if (!server_cut_through(&call, FIRST_NAME, &before_name))
        return fail_template(error, "describes tools but does not write calls");
    if (!server_cut_through(&call, ARGUMENTS, &before_arguments))
        return fail_template(error, "does not write calls as JSON");
    if (before_name.size == 0 || before_arguments.size == 0 ||
        server_is_name_byte(before_arguments.bytes[0]))
        return fail_template(error, "does not mark where a call's name begins and ends");
    TAKT_TRY(keep_marker(syntax->before_name, before_name, error));
    TAKT_TRY(keep_marker(syntax->before_arguments, before_arguments, error));
    TAKT_TRY(keep_marker(syntax->end, call, error));

    /* A marker is enough to go by, however the model would have gone on. A brace is not. */
    const size_t marker_size = strcspn(syntax->before_name, "{[");
    syntax->is_bare_json = marker_size == 0;
    const takt_text marker = server_trim_end((takt_text){before_name.bytes, marker_size});
    return keep_marker(syntax->trigger, syntax->is_bare_json ? before_name : marker, error);
}

static takt_text spell_call(const server_tool_syntax *syntax, const char *name, char *bytes,
                            size_t capacity) {
    snprintf(bytes, capacity, "%s%s%s%s%s", syntax->before_name, name, syntax->before_arguments,
             ARGUMENTS, syntax->end);
    return takt_text_of(bytes);
}

/* False if the template refuses two calls, or does not write one and then the other. */
static bool learn_separator(lesson *study, server_tool_syntax *syntax) {
    char call[4 * SERVER_MARKER_BYTES];
    takt_text between;
    return render_calls(study, two_calls, &between, NULL) == TAKT_OK &&
           server_cut_start(&between, spell_call(syntax, FIRST_NAME, call, sizeof call)) &&
           server_cut_end(&between, spell_call(syntax, SECOND_NAME, call, sizeof call)) &&
           refuse_control_tokens(study, between, NULL) == TAKT_OK &&
           keep_marker(syntax->separator, between, NULL) == TAKT_OK;
}

/* ---- The whole ---- */

static takt_status adopt_own_syntax(lesson *study, server_tool_syntax *syntax, takt_error *error) {
    const takt_message instruction = {"system", takt_text_of(INSTRUCTION)};
    if (render(study, instruction, question(), &study->with_text, NULL) != TAKT_OK ||
        !takt_text_contains(study->with_text.text, INSTRUCTION))
        return fail_template(error, "takes neither tools nor a system message to describe them");
    *syntax = own_syntax;
    return TAKT_OK;
}

static takt_status learn(lesson *study, server_tool_syntax *syntax, takt_error *error) {
    const takt_message answer = {"assistant", takt_text_of(ANSWER)};
    TAKT_TRY(render(study, question(), answer, &study->with_text, error));
    if (!takt_text_contains(study->with_text.text, FIRST_NAME))
        return adopt_own_syntax(study, syntax, error);

    study->tail = study->with_text.text;
    if (!server_cut_through(&study->tail, ANSWER, &study->head))
        return fail_template(error, "does not write the assistant's text");
    takt_text call;
    TAKT_TRY(render_calls(study, one_call, &call, error));
    TAKT_TRY(refuse_control_tokens(study, call, error));
    TAKT_TRY(learn_markers(call, syntax, error));
    syntax->is_parallel = learn_separator(study, syntax);
    syntax->origin = SERVER_SYNTAX_TEMPLATE;
    return TAKT_OK;
}

void server_learn_tool_syntax(takt_tokenizer *tokenizer, const char *date,
                              server_tool_syntax *syntax) {
    lesson study = {.tokenizer = tokenizer, .date = date};
    takt_error obstacle;
    *syntax = (server_tool_syntax){0};
    if (learn(&study, syntax, &obstacle) != TAKT_OK)
        *syntax = (server_tool_syntax){.origin = SERVER_SYNTAX_NONE, .obstacle = obstacle};
}

const char *server_tool_syntax_json(const server_tool_syntax *syntax) {
    static const char *const names[] = {
        [SERVER_SYNTAX_NONE] = "null",
        [SERVER_SYNTAX_TEMPLATE] = "\"template\"",
        [SERVER_SYNTAX_TAKT] = "\"takt\"",
    };
    return names[syntax->origin];
}
