/* How a GGUF file holds a tokenizer, for the reader and the writer. The keys of the roles' tokens
 * are in takt_role_names. */
#ifndef TAKT_TEXT_GGUF_KEYS_H
#define TAKT_TEXT_GGUF_KEYS_H

#define TAKT_GGUF_MODEL_KEY        "tokenizer.ggml.model"
#define TAKT_GGUF_PRE_KEY          "tokenizer.ggml.pre"
#define TAKT_GGUF_TOKENS_KEY       "tokenizer.ggml.tokens"
#define TAKT_GGUF_TYPES_KEY        "tokenizer.ggml.token_type"
#define TAKT_GGUF_SCORES_KEY       "tokenizer.ggml.scores"
#define TAKT_GGUF_MERGES_KEY       "tokenizer.ggml.merges"
#define TAKT_GGUF_SPACE_PREFIX_KEY "tokenizer.ggml.add_space_prefix"
#define TAKT_GGUF_ADD_BOS_KEY      "tokenizer.ggml.add_bos_token"
#define TAKT_GGUF_ADD_EOS_KEY      "tokenizer.ggml.add_eos_token"
#define TAKT_GGUF_EOT_KEY          "tokenizer.ggml.eot_token_id"
#define TAKT_GGUF_EOM_KEY          "tokenizer.ggml.eom_token_id"
#define TAKT_GGUF_TEMPLATE_KEY     "tokenizer.chat_template"

/* Our own keys, for what GGUF's cannot say. Other programs pass over them. */
#define TAKT_GGUF_FIRST_START_KEY  "tokenizer.takt.first_start_token_id"
#define TAKT_GGUF_SECOND_START_KEY "tokenizer.takt.second_start_token_id"
#define TAKT_GGUF_WHOLE_PIECES_KEY "tokenizer.takt.ignore_merges"

/* The values of TAKT_GGUF_TYPES_KEY. */
enum {
    TAKT_GGUF_TOKEN_NORMAL = 1,
    TAKT_GGUF_TOKEN_UNKNOWN = 2,
    TAKT_GGUF_TOKEN_CONTROL = 3,
    TAKT_GGUF_TOKEN_USER_DEFINED = 4,
    TAKT_GGUF_TOKEN_UNUSED = 5,
    TAKT_GGUF_TOKEN_BYTE = 6,
};

#endif
