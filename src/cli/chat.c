#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "cli/commands.h"
#include "cli/generation.h"
#include "cli/interrupt.h"
#include "cli/line_editor.h"
#include "cli/output.h"
#include "cli/session.h"
#include "cli/system.h"

#define KEYS_HELP                                                                                  \
    "  /clear   forget the conversation\n"                                                         \
    "  /help    show this list\n"                                                                  \
    "  //TEXT   send a line that starts with a slash\n"                                            \
    "  Ctrl-C   stop the answer\n"                                                                 \
    "  " CLI_END_OF_INPUT_KEY "   leave, as /exit does\n"

/* Every turn submits the whole conversation, and the engine skips the part that it has seen. */
typedef struct chat {
    const cli_arguments *arguments;
    cli_template template;
    cli_sampling sampling;
    cli_line_editor lines;
    cli_session session;
    takt_request_options options;

    cli_buffer text;     /* The contents of the messages, one after another. */
    cli_buffer messages; /* An array of takt_message. */
} chat;

/* ---- The conversation ---- */

static takt_message *add_message(chat *c, const char *role, takt_text content) {
    takt_message *message = (takt_message *)(c->messages.bytes + c->messages.size);
    *message = (takt_message){.role = role, .content = content};
    c->messages.size += sizeof *message;
    return message;
}

static void clear(chat *c) {
    c->text.size = 0;
    c->messages.size = 0;
    const char *system = cli_string(c->arguments, &cli_system_option, NULL);
    if (system)
        add_message(c, "system", takt_text_of(system));
}

static takt_status fail_full(const chat *c, takt_error *error) {
    return takt_fail(error, TAKT_ERR_CONTEXT,
                     "the conversation would pass %zu bytes or %zu messages, too much for a "
                     "context of %u tokens",
                     c->text.capacity, c->messages.capacity / sizeof(takt_message),
                     takt_model_get_info(c->session.model)->plan->context_tokens);
}

/* ---- A turn ---- */

/* Prints the answer and adds it to the conversation, as far as it gets. */
static takt_status stream_answer(chat *c, takt_request *request, takt_error *error) {
    takt_message *answer =
        add_message(c, "assistant", (takt_text){c->text.bytes + c->text.size, 0});
    const takt_event *event = NULL;
    do {
        TAKT_TRY(cli_next_event(request, &event, error));
        const takt_text piece = event->text;
        if (piece.size == 0)
            continue;
        if (piece.size > c->text.capacity - c->text.size)
            return fail_full(c, error);
        memcpy(c->text.bytes + c->text.size, piece.bytes, piece.size);
        c->text.size += piece.size;
        answer->content.size += piece.size;
        cli_print_text(piece);
        if (!cli_interrupted())
            TAKT_TRY(cli_flush(error));
    } while (event->kind != TAKT_EVENT_END);

    if (event->result->finish == TAKT_FINISH_CONTEXT_FULL)
        return takt_fail(error, TAKT_ERR_CONTEXT,
                         "the answer was cut short: the context of %u tokens is full",
                         takt_model_get_info(c->session.model)->plan->context_tokens);
    return TAKT_OK;
}

/* `line` lies in the unused end of the conversation's text. */
static takt_status take_turn(chat *c, takt_text line, takt_error *error) {
    if (c->messages.capacity - c->messages.size < 2 * sizeof(takt_message))
        return fail_full(c, error);
    add_message(c, "user", line);
    c->template.chat.messages = (const takt_message *)c->messages.bytes;
    c->template.chat.message_count = c->messages.size / sizeof(takt_message);

    takt_request *request = NULL;
    takt_status status = takt_request_submit(c->session.model, &c->options, &request, error);
    if (status != TAKT_OK) {
        c->messages.size -= sizeof(takt_message);
        return status;
    }
    c->text.size = (size_t)(line.bytes + line.size - c->text.bytes);
    status = stream_answer(c, request, error);
    takt_request_free(request);

    /* A Ctrl-C may have cut a write short, and that is no fault of stdout's. */
    if (c->lines.is_terminal && cli_take_ctrl_c() && ferror(stdout)) {
        clearerr(stdout);
        status = TAKT_OK;
    }
    fputs(c->lines.is_terminal ? "\n\n" : "\n", stdout);
    return status == TAKT_OK ? cli_flush(error) : status;
}

static takt_status take_line(chat *c, takt_text line, bool *leaving, takt_error *error) {
    if (line.size == 0)
        return TAKT_OK;
    if (line.bytes[0] != '/')
        return take_turn(c, line, error);
    if (line.size > 1 && line.bytes[1] == '/')
        return take_turn(c, (takt_text){line.bytes + 1, line.size - 1}, error);

    if (takt_text_is(line, "/clear"))
        clear(c);
    else if (takt_text_is(line, "/help"))
        cli_print_aside(KEYS_HELP);
    else if (takt_text_is(line, "/exit"))
        *leaving = true;
    else
        cli_note("%.*s is not a command; see /help", (int)takt_min(line.size, 40), line.bytes);
    return TAKT_OK;
}

static takt_status take_next_line(chat *c, bool *leaving, takt_error *error) {
    cli_buffer line = {.bytes = c->text.bytes + c->text.size,
                       .capacity = c->text.capacity - c->text.size};
    const cli_line outcome = cli_line_editor_read(&c->lines, &line);
    if (outcome == CLI_LINE_TOO_LONG)
        return fail_full(c, error);
    if (outcome == CLI_LINE_NONE) {
        /* At the prompt, Ctrl-C only drops what was typed. */
        *leaving = !(c->lines.is_terminal && cli_take_ctrl_c());
        if (*leaving && ferror(stdin))
            return takt_fail(error, TAKT_ERR_IO, "cannot read stdin: %s", strerror(errno));
        return TAKT_OK;
    }
    TAKT_TRY(cli_tidy_text(&line, "-", error));
    return take_line(c, cli_buffer_text(&line), leaving, error);
}

/* ---- The command ---- */

static takt_status start(chat *c, takt_error *error) {
    const cli_arguments *arguments = c->arguments;
    TAKT_TRY(cli_template_read(&c->template, arguments, error));
    TAKT_TRY(cli_sampling_read(&c->sampling, arguments, error));
    TAKT_TRY(cli_line_editor_open(&c->lines, error));

    /* A template spends at least two tokens on a message. */
    const size_t most_messages = cli_most_context_tokens(arguments) / 2 + 3;
    TAKT_TRY(cli_buffer_reserve(&c->messages, most_messages * sizeof(takt_message), error));
    TAKT_TRY(cli_buffer_reserve(&c->text, cli_context_text_bytes(arguments), error));
    TAKT_TRY(
        cli_session_open(&c->session, arguments, CLI_NEED_WEIGHTS, c->messages.capacity, error));
    TAKT_TRY(cli_session_load_for_text(&c->session, arguments, error));

    c->options = cli_sampling_options(&c->sampling, arguments, c->session.model);
    c->options.chat = &c->template.chat;
    clear(c);
    return TAKT_OK;
}

/* A wrong option, or a model with no template, is better refused before the user has typed. */
static takt_status try_a_request(chat *c, takt_error *error) {
    const takt_message greeting = {"user", takt_text_of("Hi")};
    c->template.chat.messages = &greeting;
    c->template.chat.message_count = 1;
    takt_request_options options = c->options;
    options.max_tokens = 0;
    takt_request *request = NULL;
    const takt_status status = takt_request_submit(c->session.model, &options, &request, error);
    takt_request_free(request);
    c->template.chat.messages = NULL;
    return status;
}

static takt_status converse(chat *c, takt_error *error) {
    TAKT_TRY(start(c, error));
    TAKT_TRY(try_a_request(c, error));
    cli_session_announce(&c->session, c->arguments);
    if (!cli_given(c->arguments, &cli_quiet_option))
        cli_note("seed %" PRIu64 "%s", c->options.seed,
                 c->lines.is_terminal ? "; /help lists the commands, " CLI_END_OF_INPUT_KEY
                                        " leaves"
                                      : "");

    for (bool leaving = false; !leaving && !cli_interrupted();) {
        const takt_status status = take_next_line(c, &leaving, error);
        if (status == TAKT_ERR_CONTEXT || status == TAKT_ERR_LIMIT) {
            fflush(stdout);
            cli_note("%s; /clear starts a new conversation", error->message);
        } else if (status != TAKT_OK) {
            return status;
        }
    }
    return TAKT_OK;
}

static takt_status chat_command(const cli_arguments *arguments, takt_error *error) {
    chat c = {.arguments = arguments};
    const takt_status status = converse(&c, error);
    cli_session_close(&c.session);
    cli_buffer_free(&c.text);
    cli_buffer_free(&c.messages);
    cli_line_editor_close(&c.lines);
    cli_template_free(&c.template);
    return status;
}

const cli_command cli_chat_command = {
    .name = "chat",
    .operands = {"MODEL"},
    .summary = "Talk with a model",
    .description =
        "Holds a conversation, one line a turn, with line editing and history on a terminal.\n"
        "A turn that does not fit in the context is refused: earlier turns are never dropped.\n"
        "\n" KEYS_HELP,
    .options =
        (const cli_option *const[]){&cli_system_option, CLI_TEMPLATE_OPTIONS, CLI_SAMPLING_OPTIONS,
                                    &cli_context_option, CLI_DRAFT_OPTIONS, CLI_MODEL_OPTIONS,
                                    &cli_quiet_option, NULL},
    .examples = "  takt chat HuggingFaceTB/SmolLM2-360M-Instruct\n"
                "  takt chat model.gguf --system \"Answer in one sentence.\" < questions.txt\n",
    .run = chat_command,
};
