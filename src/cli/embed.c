#include <float.h>

#include "cli/commands.h"
#include "cli/encoder.h"
#include "cli/generation.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/records/batch.h"
#include "cli/session.h"

enum {
    VALUE_BYTES = sizeof ", -1.23456789e-38",
    /* Planned before the model is known. Every model in use has fewer. */
    MOST_DIMENSIONS = 16384,
};

typedef struct embedding {
    const cli_arguments *arguments;
    cli_batch batch;
    cli_session session;
    takt_encoder *encoder; /* In place of the session's model. */
    float values[MOST_DIMENSIONS];
    char spelling[MOST_DIMENSIONS * VALUE_BYTES];
} embedding;

/* A text that is too long costs only its own row. */
static takt_status refuse_row(cli_flight *flight, takt_status status, const takt_error *error) {
    if (status != TAKT_ERR_CONTEXT && status != TAKT_ERR_LIMIT)
        return status;
    flight->refusal = *error;
    return TAKT_OK;
}

static takt_status start_row(void *user, cli_flight *flight, takt_error *error) {
    embedding *e = user;
    if (e->encoder)
        return TAKT_OK;
    takt_request_options options;
    takt_request_options_init(&options, sizeof options, NULL);
    options.prompt = flight->row->text;
    options.pooling = cli_count(e->arguments, &cli_pooling_option, TAKT_POOLING_MODEL);
    takt_request *request = NULL;
    const takt_status status = takt_request_submit(e->session.model, &options, &request, error);
    flight->handle = request;
    flight->is_slow = status == TAKT_OK;
    return refuse_row(flight, status, error);
}

static void free_request(void *handle) {
    takt_request_free(handle);
}

/* With enough digits to read back as the same floats. */
static void write_row(embedding *e, const cli_row *row, const float *values, size_t count) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += (size_t)snprintf(e->spelling + size, VALUE_BYTES, "%s%.*g", i == 0 ? "[" : ", ",
                                 FLT_DECIMAL_DIG, (double)values[i]);
    e->spelling[size++] = ']';
    const cli_cell cell = {{count > 0 ? e->spelling : NULL, size}, .is_json = true};
    cli_writer_row(&e->batch.writer, row, &cell);
}

static takt_status finish_row(void *user, cli_flight *flight, takt_error *error) {
    embedding *e = user;
    if (flight->handle) {
        const takt_event *end = NULL;
        TAKT_TRY(cli_next_event(flight->handle, &end, error));
        if (!end->result->embedding)
            return cli_fail_interrupted(error);
        write_row(e, flight->row, end->result->embedding, end->result->dimensions);
        return TAKT_OK;
    }

    size_t count = 0;
    if (e->encoder && flight->row->text.size > 0) {
        const takt_status status = takt_encoder_run(e->encoder, flight->row->text, e->values,
                                                    MOST_DIMENSIONS, NULL, error);
        TAKT_TRY(refuse_row(flight, status, error));
        count = status == TAKT_OK ? takt_encoder_get_info(e->encoder)->dimensions : 0;
    }
    write_row(e, flight->row, e->values, count);
    return TAKT_OK;
}

static takt_status load_encoder(embedding *e, uint32_t *dimensions, takt_error *error) {
    static const cli_option *const unfit[] = {&cli_weights_option,      &cli_kv_option,
                                              &cli_isa_option,          &cli_chunk_option,
                                              &cli_media_memory_option, &cli_kept_states_option,
                                              &cli_rows_streams_option};
    const char *path = e->session.path.text;
    for (size_t i = 0; i < TAKT_COUNT(unfit); i++)
        if (cli_given(e->arguments, unfit[i]))
            return cli_fail_usage(error, "--%s does not apply to an ONNX model", unfit[i]->name);
    if (cli_names_gpu(e->arguments))
        return cli_fail_usage(error, "an ONNX model reaches a GPU by --provider, not by --device");
    TAKT_TRY(cli_encoder_load(e->session.runtime, path, e->arguments,
                              cli_count(e->arguments, &cli_context_option, 0), &e->encoder, error));
    const takt_encoder_info *info = takt_encoder_get_info(e->encoder);
    if (info->labels)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED,
                         "%s is a classifier, which gives no embedding; name it in a task", path);
    *dimensions = info->dimensions;
    return TAKT_OK;
}

static takt_status load_decoder(embedding *e, uint32_t *dimensions, takt_error *error) {
    TAKT_TRY(cli_refuse_encoder_options(e->arguments, error));
    e->session.options.streams = e->batch.streams;
    e->session.options.queue_requests = e->batch.streams;
    e->session.options.shrink_kv = true;
    TAKT_TRY(cli_session_load_for_text(&e->session, e->arguments, error));
    cli_session_announce(&e->session, e->arguments);
    *dimensions = takt_model_get_info(e->session.model)->dimensions;
    return TAKT_OK;
}

static takt_status embed(embedding *e, takt_error *error) {
    static const takt_text name = {"embedding", sizeof "embedding" - 1};
    const cli_arguments *arguments = e->arguments;
    TAKT_TRY(cli_batch_open(&e->batch, arguments, CLI_LABELS_IGNORED, true, error));
    TAKT_TRY(cli_session_begin(&e->session, arguments, error));
    TAKT_TRY(
        cli_session_find(&e->session, arguments, arguments->operands[0], CLI_NEED_WEIGHTS, error));
    TAKT_TRY(
        cli_session_start(&e->session, arguments, sizeof *e + cli_batch_bytes(&e->batch), error));

    uint32_t dimensions = 0;
    if (cli_is_encoder(e->session.path.text))
        TAKT_TRY(load_encoder(e, &dimensions, error));
    else
        TAKT_TRY(load_decoder(e, &dimensions, error));
    if (dimensions > MOST_DIMENSIONS)
        return takt_fail(error, TAKT_ERR_LIMIT, "%s has %u dimensions, and the limit is %d",
                         arguments->operands[0], dimensions, MOST_DIMENSIONS);

    cli_writer_begin(&e->batch.writer, cli_table_get_info(e->batch.table), &name, 1);
    const cli_work work = {"embedding", e, start_row, finish_row, free_request};
    return cli_batch_run(&e->batch, &work, error);
}

static takt_status embed_command(const cli_arguments *arguments, takt_error *error) {
    embedding *e = takt_os_pages_take(sizeof *e);
    if (!e)
        return takt_fail(error, TAKT_ERR_SYSTEM, "out of memory");
    e->arguments = arguments;
    const takt_status status = cli_batch_close(&e->batch, embed(e, error), error);
    takt_encoder_free(e->encoder);
    cli_session_close(&e->session);
    takt_os_pages_free(e, sizeof *e);
    return status;
}

const cli_command cli_embed_command = {
    .name = "embed",
    .operands = {"MODEL", "[FILE]"},
    .summary = "Turn each row of a table into a vector",
    .description =
        "Embeds each row of FILE or stdin, which is CSV, JSON Lines or plain lines, with a\n"
        "language model or an ONNX encoder. Always writes JSON Lines: the rows in their order,\n"
        "each with an \"embedding\" that is a unit vector.\n",
    .options =
        (const cli_option *const[]){CLI_BATCH_OPTIONS, CLI_ENCODER_OPTIONS, &cli_context_option,
                                    CLI_MODEL_OPTIONS, &cli_quiet_option, NULL},
    .examples = "  takt embed Xenova/all-MiniLM-L6-v2 --text \"pump leaking\"\n"
                "  takt embed model.gguf notes.csv --pooling mean -o vectors.jsonl\n",
    .run = embed_command,
};
