/* A tokenizer as its files spell it, whichever format they have. It lives only until the tables
 * are built or a GGUF is written. */
#ifndef TAKT_TEXT_VOCABULARY_H
#define TAKT_TEXT_VOCABULARY_H

#include "base/json.h"
#include "formats/source.h"
#include "text/bpe_rules.h"

typedef struct takt_merge_spelling {
    takt_text left;
    takt_text right;
} takt_merge_spelling;

typedef enum takt_document {
    TAKT_DOCUMENT_TOKENIZER,
    TAKT_DOCUMENT_TOKENIZER_CONFIG,
    TAKT_DOCUMENT_SPECIAL_TOKENS,
    TAKT_DOCUMENT_CHAT_TEMPLATE,
    TAKT_DOCUMENT_PROCESSOR_CONFIG,
    TAKT_DOCUMENT_GENERATION_CONFIG,
    TAKT_DOCUMENT_CONFIG,
    TAKT_DOCUMENT_COUNT
} takt_document;

typedef struct takt_vocabulary {
    const char *path; /* For messages. */
    takt_bpe_rules rules;
    takt_bpe_markers markers;
    takt_token second_start; /* Follows the start marker, or is TAKT_NO_TOKEN. */

    size_t token_count;
    const takt_text *spellings;
    uint8_t *flags;      /* None at all for a token that only fills a gap. */
    const float *scores; /* If `rules.scored`. */
    takt_merge_spelling *merges;
    size_t merge_count;

    takt_text roles[TAKT_ROLE_COUNT]; /* Spellings, empty where a role has no token. */
    takt_text chat_template;

    /* What the texts above point into. */
    takt_arena arena;
    takt_json documents[TAKT_DOCUMENT_COUNT];
} takt_vocabulary;

/* Upper bounds on a vocabulary that has not been read. */
typedef struct takt_vocabulary_bounds {
    size_t tokens;
    size_t token_bytes;
    size_t added_tokens;
    size_t merges;
    size_t template_bytes;
    size_t read_bytes; /* The peak of takt_vocabulary_read(). */
} takt_vocabulary_bounds;

takt_status takt_vocabulary_measure(const takt_source *source, takt_vocabulary_bounds *bounds,
                                    takt_error *error);

/* Free the vocabulary whether or not this succeeds. */
takt_status takt_vocabulary_read(takt_vocabulary *vocabulary, const takt_source *source,
                                 takt_budget *budget, takt_error *error);
void takt_vocabulary_free(takt_vocabulary *vocabulary);

/* Builds the block of tables in `arena`. Its other memory joins the vocabulary's. */
takt_status takt_vocabulary_build(takt_vocabulary *vocabulary, takt_arena *arena, takt_text *block,
                                  takt_error *error);

/* The last token with this spelling, or TAKT_NO_TOKEN. It looks at them all. */
takt_token takt_vocabulary_find(const takt_vocabulary *vocabulary, takt_text spelling);

/* Writes the bytes that merging sees for a spelling, which are never more than the spelling's own.
 * False if no text can give that spelling. */
bool takt_spelling_decode(const takt_bpe_rules *rules, takt_text spelling, char *out, size_t *size);

/* True for a fallback token such as <0x0A>. */
bool takt_spelling_is_byte(const takt_bpe_rules *rules, takt_text spelling, uint8_t *byte);

/* True for the spellings that end a turn in every model that has them as added tokens. */
bool takt_spelling_ends_turn(takt_text spelling);

typedef struct takt_role_name {
    const char *constant; /* In templates and in tokenizer_config.json. */
    const char *gguf_key;
} takt_role_name;

extern const takt_role_name takt_role_names[TAKT_ROLE_COUNT];

/* ---- For the readers and the writer ---- */

/* The arguments for "%.*s" that show the start of a text from a file. */
#define TAKT_SHOWN(text) (int)takt_min((text).size, 80), (text).size > 0 ? (text).bytes : ""

#define takt_fail_vocabulary_memory(error) takt_fail_memory(error, "reading the tokenizer")

/* Refuses a vocabulary that is empty or past a limit, and makes room for its flags and merges. */
takt_status takt_vocabulary_reserve(takt_vocabulary *vocabulary, size_t tokens, size_t merges,
                                    takt_error *error);

/* Refuses an id that is not a token. `name` says where it came from. */
takt_status takt_vocabulary_check_id(const takt_vocabulary *vocabulary, const char *name,
                                     int64_t id, takt_error *error);

/* Appends a merge that is spelled as two tokens with a space between them. */
takt_status takt_vocabulary_add_merge(takt_vocabulary *vocabulary, takt_text pair,
                                      takt_error *error);

takt_status takt_vocabulary_measure_gguf(const takt_gguf *gguf, takt_vocabulary_bounds *bounds,
                                         takt_error *error);
takt_status takt_vocabulary_read_gguf(takt_vocabulary *vocabulary, const takt_gguf *gguf,
                                      takt_error *error);

takt_status takt_vocabulary_measure_folder(const char *folder, takt_vocabulary_bounds *bounds,
                                           takt_error *error);
takt_status takt_vocabulary_read_folder(takt_vocabulary *vocabulary, const char *folder,
                                        takt_error *error);

#endif
