#include <stdio.h>

#include "cli/commands.h"
#include "cli/generation.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/tokens.h"

static const cli_option no_markers_option = {
    "no-markers", NULL, "Leave out the tokens put around a text, such as the start token",
    CLI_FLAG};
static const cli_option control_tokens_option = {
    "control-tokens", NULL, "Turn text that spells a control token into that token", CLI_FLAG};
static const cli_option pieces_option = {"pieces", NULL, "Show each token's text too", CLI_FLAG};
static const cli_option chat_option = {
    "chat", NULL, "Stdin is a JSON array of messages for the chat template", CLI_FLAG};
static const cli_option no_generation_prompt_option = {
    "no-generation-prompt", NULL, "With --chat: do not open the assistant's turn", CLI_FLAG};

/* What a template may add to the messages. It may also print their JSON with more spaces. */
enum { TEMPLATE_TEXT_BYTES = 64 * 1024, TEMPLATE_GROWTH = 4 };

typedef struct job {
    const cli_arguments *arguments;
    cli_buffer input;
    cli_tokens tokens;

    /* With --chat. */
    cli_template template;
    takt_budget message_budget;
    cli_messages messages;
    cli_buffer prompt;
} job;

static takt_status check_usage(const cli_arguments *arguments, takt_error *error) {
    const cli_option *const chat_options[] = {CLI_TEMPLATE_OPTIONS, &no_generation_prompt_option};
    for (size_t i = 0; i < TAKT_COUNT(chat_options); i++)
        TAKT_TRY(cli_needs(arguments, chat_options[i], &chat_option, error));
    TAKT_TRY(cli_excludes(arguments, &no_markers_option, &chat_option, error));
    return cli_excludes(arguments, &control_tokens_option, &chat_option, error);
}

static takt_status tokenize_text(job *j, takt_error *error) {
    uint32_t flags = 0;
    if (!cli_given(j->arguments, &no_markers_option))
        flags |= TAKT_TOKENIZE_ADD_MARKERS;
    if (cli_given(j->arguments, &control_tokens_option))
        flags |= TAKT_TOKENIZE_CONTROL_TOKENS;
    TAKT_TRY(cli_tokens_open(&j->tokens, j->arguments, j->input.size, 0, error));
    return cli_tokens_of_text(&j->tokens, cli_buffer_text(&j->input), flags, error);
}

static takt_status tokenize_chat(job *j, takt_error *error) {
    TAKT_TRY(cli_tidy_text(&j->input, "-", error));
    j->message_budget.limit_bytes = cli_spare_bytes(j->arguments);
    TAKT_TRY(
        cli_messages_parse(&j->messages, cli_buffer_text(&j->input), &j->message_budget, error));
    takt_chat *chat = &j->template.chat;
    chat->messages = j->messages.items;
    chat->message_count = j->messages.count;
    chat->add_generation_prompt = !cli_given(j->arguments, &no_generation_prompt_option);

    cli_buffer *prompt = &j->prompt;
    const size_t given_bytes = j->input.size + strlen(chat->variables_json);
    TAKT_TRY(
        cli_buffer_reserve(prompt, given_bytes * TEMPLATE_GROWTH + TEMPLATE_TEXT_BYTES, error));
    TAKT_TRY(cli_tokens_open(&j->tokens, j->arguments, prompt->capacity, prompt->capacity, error));
    TAKT_TRY(takt_chat_render(j->tokens.tokenizer, chat, prompt->bytes, prompt->capacity,
                              &prompt->size, error));
    if (prompt->size > prompt->capacity)
        return takt_fail(error, TAKT_ERR_LIMIT,
                         "the chat template made %zu bytes of text, and there is room for %zu",
                         prompt->size, prompt->capacity);
    return cli_tokens_of_chat(&j->tokens, chat, error);
}

static void print_json(const job *j) {
    const cli_tokens *tokens = &j->tokens;
    printf("{\"tokens\": ");
    cli_print_json_tokens(tokens->ids, tokens->count);
    if (cli_given(j->arguments, &pieces_option)) {
        printf(", \"pieces\": [");
        for (size_t i = 0; i < tokens->count; i++) {
            printf("%s", i > 0 ? ", " : "");
            cli_print_json_string(takt_token_text(tokens->tokenizer, tokens->ids[i]));
        }
        printf("]");
    }
    if (cli_given(j->arguments, &chat_option)) {
        printf(", \"prompt\": ");
        cli_print_json_string(cli_buffer_text(&j->prompt));
    }
    printf("}\n");
}

static void print_plain(const job *j) {
    const cli_tokens *tokens = &j->tokens;
    if (cli_given(j->arguments, &chat_option)) {
        cli_print_text(cli_buffer_text(&j->prompt));
        printf("\n");
    }
    if (cli_given(j->arguments, &pieces_option)) {
        for (size_t i = 0; i < tokens->count; i++) {
            printf("%d\t", tokens->ids[i]);
            cli_print_json_string(takt_token_text(tokens->tokenizer, tokens->ids[i]));
            printf("\n");
        }
        return;
    }
    for (size_t i = 0; i < tokens->count; i++)
        printf("%s%d", i > 0 ? " " : "", tokens->ids[i]);
    printf("\n");
}

static takt_status tokenize(job *j, takt_error *error) {
    TAKT_TRY(check_usage(j->arguments, error));
    TAKT_TRY(cli_template_read(&j->template, j->arguments, error));
    TAKT_TRY(cli_read_document(j->arguments, "-", &j->input, error));
    if (cli_given(j->arguments, &chat_option))
        TAKT_TRY(tokenize_chat(j, error));
    else
        TAKT_TRY(tokenize_text(j, error));

    if (cli_given(j->arguments, &cli_json_option))
        print_json(j);
    else
        print_plain(j);
    return TAKT_OK;
}

static takt_status tokenize_command(const cli_arguments *arguments, takt_error *error) {
    job j = {.arguments = arguments};
    const takt_status status = tokenize(&j, error);
    cli_tokens_free(&j.tokens);
    cli_buffer_free(&j.prompt);
    cli_messages_free(&j.messages);
    cli_template_free(&j.template);
    cli_buffer_free(&j.input);
    return status;
}

const cli_command cli_tokenize_command = {
    .name = "tokenize",
    .operands = {"MODEL"},
    .summary = "Print the token ids of a text or a conversation",
    .description =
        "Reads stdin exactly as it is, a final newline included, and prints its token ids. With\n"
        "--chat it first prints the prompt that the chat template makes. No weights are loaded.\n",
    .options = (const cli_option *const[]){&no_markers_option, &control_tokens_option,
                                           &pieces_option, &chat_option, CLI_TEMPLATE_OPTIONS,
                                           &no_generation_prompt_option, &cli_memory_option,
                                           &cli_json_option, NULL},
    .examples =
        "  printf 'Pump 3 leaks' | takt tokenize model.gguf --pieces\n"
        "  echo '[{\"role\": \"user\", \"content\": \"Hi\"}]' | takt tokenize model.gguf --chat\n",
    .run = tokenize_command,
};
