/* Drives the tokenizer for test_tokenizer.py.
 *
 *   bpe_probe encode MODEL             reads cases from stdin, and prints a line of ids for each
 *   bpe_probe describe MODEL           prints the tokens, the template and the costs as JSON
 *   bpe_probe find MODEL               prints the id of the added token on each line of stdin
 *   bpe_probe write MODEL OUT TOKENS   writes a GGUF that holds only the tokenizer
 *
 * Every run has exactly the memory that takt_bpe_measure() asked for. */
#include <stdio.h>
#include <stdlib.h>

#include <xxhash.h>

#include "base/json.h"
#include "text/bpe.h"

/* A case is this header, then the text, then a byte for each of its bytes: 1 if it is trusted. */
typedef struct case_header {
    uint32_t size;
    uint32_t add_markers;
    uint64_t scratch_bytes;
} case_header;

static takt_budget unlimited = {.limit_bytes = SIZE_MAX};

static takt_status encode_case(const takt_bpe *bpe, case_header header, takt_arena *arena,
                               takt_error *error) {
    const size_t size = header.size;
    char *input = takt_arena_alloc(arena, 2, size);
    takt_token_list list = {.capacity = 4 * size + 8};
    list.tokens = takt_arena_alloc(arena, list.capacity, sizeof *list.tokens);
    if (!input || !list.tokens || fread(input, 1, 2 * size, stdin) != 2 * size)
        return takt_fail(error, TAKT_ERR_IO, "cannot read the case");

    takt_budget budget = {.limit_bytes = header.scratch_bytes};
    takt_arena scratch = {.budget = &budget};
    const takt_marked_text text = {.bytes = input, .trusted = (bool *)input + size, .size = size};
    const takt_status status =
        takt_bpe_encode(bpe, text, header.add_markers, &scratch, &list, error);
    takt_arena_release(&scratch);
    TAKT_TRY(status);
    for (size_t i = 0; i < takt_min(list.count, list.capacity); i++)
        printf("%d ", list.tokens[i]);
    printf("\n");
    return TAKT_OK;
}

static takt_status encode(const takt_bpe *bpe, takt_error *error) {
    takt_status status = TAKT_OK;
    case_header header;
    while (status == TAKT_OK && fread(&header, sizeof header, 1, stdin) == 1) {
        takt_arena arena = {.budget = &unlimited};
        status = encode_case(bpe, header, &arena, error);
        takt_arena_release(&arena);
    }
    return status;
}

static void find(const takt_bpe *bpe) {
    char line[512];
    while (fgets(line, sizeof line, stdin))
        printf("%d\n", takt_bpe_find_added(bpe, (takt_text){line, strcspn(line, "\n")}));
}

static json_t *describe_token(const takt_bpe *bpe, takt_token token) {
    const takt_text text = takt_bpe_token_text(bpe, token);
    json_t *bytes = json_array();
    for (size_t i = 0; i < text.size; i++)
        json_array_append_new(bytes, json_integer((uint8_t)text.bytes[i]));
    return json_pack("{so sb sb}", "bytes", bytes, "control", takt_bpe_is_control(bpe, token),
                     "ends_turn", takt_bpe_ends_turn(bpe, token));
}

static json_t *describe_template(const takt_chat_template *chat_template) {
    if (!chat_template)
        return json_null();
    const takt_text source = chat_template->source;
    json_t *described = json_pack("{ss%}", "source", source.bytes, source.size);
    for (size_t i = 0; i < chat_template->constant_count; i++) {
        const takt_template_constant constant = chat_template->constants[i];
        json_object_set_new(described, constant.name,
                            json_stringn(constant.text.bytes, constant.text.size));
    }
    return described;
}

static void describe(const takt_bpe *bpe, takt_text tables, takt_bpe_cost cost) {
    json_t *tokens = json_array();
    for (size_t id = 0; id < takt_bpe_token_count(bpe); id++)
        json_array_append_new(tokens, describe_token(bpe, (takt_token)id));
    json_t *root = json_pack("{so so sb}", "tokens", tokens, "template",
                             describe_template(takt_bpe_chat_template(bpe)), "adds_leading_space",
                             takt_bpe_adds_leading_space(bpe));
    const struct {
        const char *key;
        size_t value;
    } figures[] = {
        {"longest_token_bytes", takt_bpe_longest_token_bytes(bpe)},
        {"table_hash", XXH3_64bits(tables.bytes, tables.size) >> 1},
        {"table_bytes", tables.size},
        {"planned_table_bytes", cost.table_bytes},
        {"planned_build_bytes", cost.build_bytes},
    };
    for (size_t i = 0; i < TAKT_COUNT(figures); i++)
        json_object_set_new(root, figures[i].key, json_integer((json_int_t)figures[i].value));
    json_dumpf(root, stdout, JSON_COMPACT);
    json_decref(root);
}

static takt_status use_tables(const char *command, takt_text tables, takt_bpe_cost cost,
                              takt_error *error) {
    if (tables.size > cost.table_bytes)
        return takt_fail(error, TAKT_ERR_BUDGET, "the tables are larger than planned");
    takt_budget budget = {.limit_bytes = cost.open_bytes};
    takt_arena arena = {.budget = &budget};
    takt_bpe *bpe;
    takt_status status = takt_bpe_open(tables, &arena, &bpe, error);
    if (status == TAKT_OK && strcmp(command, "describe") == 0)
        describe(bpe, tables, cost);
    else if (status == TAKT_OK && strcmp(command, "find") == 0)
        find(bpe);
    else if (status == TAKT_OK)
        status = encode(bpe, error);
    takt_bpe_close(bpe);
    takt_arena_release(&arena);
    return status;
}

static takt_status write_gguf(const takt_source *source, const char *path, size_t tokens,
                              takt_budget *budget, takt_error *error) {
    takt_gguf_writer writer;
    TAKT_TRY(takt_gguf_writer_begin(&writer, path, error));
    takt_gguf_put_string(&writer, "general.architecture", takt_text_of("llama"));
    const takt_status status = takt_bpe_write_gguf(source, tokens, budget, &writer, error);
    takt_gguf_put_padding(&writer);
    return takt_gguf_writer_end(&writer, status);
}

static takt_status run(const takt_source *source, int argc, char **argv, takt_error *error) {
    takt_bpe_cost cost;
    TAKT_TRY(takt_bpe_measure(source, &cost, error));
    takt_budget budget = {.limit_bytes = cost.build_bytes};
    if (argc == 5)
        return write_gguf(source, argv[3], strtoul(argv[4], NULL, 10), &budget, error);

    takt_arena arena = {.budget = &budget};
    takt_text tables;
    takt_status status = takt_bpe_build(source, &arena, &tables, error);
    if (status == TAKT_OK)
        status = use_tables(argv[1], tables, cost, error);
    takt_arena_release(&arena);
    return status;
}

int main(int argc, char **argv) {
    if (argc < 3 || argc != (strcmp(argv[1], "write") == 0 ? 5 : 3))
        return 2;
    takt_error error;
    takt_source source;
    takt_status status = takt_source_open(&source, argv[2], &unlimited, &error);
    if (status == TAKT_OK)
        status = run(&source, argc, argv, &error);
    takt_source_close(&source);
    if (status != TAKT_OK)
        (void)fprintf(stderr, "%s\n", error.message);
    return status == TAKT_OK ? 0 : 1;
}
