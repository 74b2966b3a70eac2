/* Streams a model's answer to one question, within 1 GiB.
 *
 *     cc answer.c $(pkg-config --cflags --libs takt) -o answer
 *     ./answer "$(takt pull HuggingFaceTB/SmolLM2-360M-Instruct)" "Why do bearings overheat?"
 */
#include <stdio.h>
#include <takt.h>

static takt_status load(const char *path, takt_model **model, takt_error *error) {
    takt_runtime_options options;
    takt_runtime_options_init(&options, sizeof options);
    options.memory_bytes = UINT64_C(1) << 30;

    takt_runtime *runtime = NULL;
    takt_status status = takt_runtime_create(&options, &runtime, error);
    if (status == TAKT_OK)
        status = takt_model_load(runtime, path, NULL, model, error);
    takt_runtime_free(runtime); /* The model keeps it alive. */
    return status;
}

static takt_status answer(takt_model *model, const char *question, takt_error *error) {
    const takt_message message = {.role = "user", .content = takt_text_of(question)};
    takt_chat chat;
    takt_chat_init(&chat, sizeof chat);
    chat.messages = &message;
    chat.message_count = 1;

    takt_request_options options;
    takt_request_options_init(&options, sizeof options, model);
    options.chat = &chat;
    options.max_tokens = 256;

    takt_request *request = NULL;
    takt_status status = takt_request_submit(model, &options, &request, error);
    while (status == TAKT_OK) {
        const takt_event *event = NULL;
        status = takt_request_next(request, TAKT_UNLIMITED, &event, error);
        if (status != TAKT_OK)
            break;
        fwrite(event->text.bytes, 1, event->text.size, stdout);
        fflush(stdout);
        if (event->kind == TAKT_EVENT_END) {
            putchar('\n');
            break;
        }
    }
    takt_request_free(request);
    return status;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: answer MODEL QUESTION\n", stderr);
        return 2;
    }
    takt_error error;
    takt_model *model = NULL;
    takt_status status = load(argv[1], &model, &error);
    if (status == TAKT_OK)
        status = answer(model, argv[2], &error);
    takt_model_free(model);

    if (status != TAKT_OK) {
        fprintf(stderr, "answer: %s\n", error.message);
        return 1;
    }
    return 0;
}
