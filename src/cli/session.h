/* A runtime and a model, as the command line describes them.
 *
 * --memory covers the whole process, so the program tells the library how much of it is the
 * program's own: its code and shared libraries, and the buffers of the command at hand. */
#ifndef TAKT_CLI_SESSION_H
#define TAKT_CLI_SESSION_H

#include "cli/input.h"
#include "cli/locate.h"

extern const cli_option cli_memory_option;
extern const cli_option cli_context_option;
extern const cli_option cli_threads_option;
extern const cli_option cli_weights_option;
extern const cli_option cli_kv_option;
extern const cli_option cli_isa_option;
extern const cli_option cli_device_option;
extern const cli_option cli_gpu_memory_option;
extern const cli_option cli_chunk_option;
extern const cli_option cli_media_memory_option;
extern const cli_option cli_kept_states_option;
extern const cli_option cli_cpus_option;
extern const cli_option cli_priority_option;
extern const cli_option cli_step_option;
extern const cli_option cli_lock_memory_option;
extern const cli_option cli_draft_option;
extern const cli_option cli_draft_model_option;

/* For the table of a command that plans or loads a model. */
#define CLI_MODEL_OPTIONS                                                                          \
    &cli_memory_option, &cli_threads_option, &cli_weights_option, &cli_kv_option, &cli_isa_option, \
        &cli_device_option, &cli_gpu_memory_option, &cli_chunk_option, &cli_media_memory_option,   \
        &cli_kept_states_option, &cli_cpus_option, &cli_priority_option

/* And of one that generates. */
#define CLI_DRAFT_OPTIONS &cli_draft_option, &cli_draft_model_option

typedef struct cli_session {
    takt_path path;
    takt_path draft_path;
    takt_runtime *runtime;
    size_t program_bytes; /* The program's share of the runtime's budget. */
    size_t gpu_bytes;     /* Its budget for the GPU, or 0. */
    takt_model_options options;
    takt_model *model;
    double load_ms;
} cli_session;

/* "off", "auto" or a number. */
takt_status cli_parse_draft_depth(uint32_t *depth, const char *word, takt_error *error);

/* A runtime of one thread that no option describes, for a check or a look at a file. `isa` may be
 * NULL. */
takt_status cli_create_side_runtime(const char *isa, takt_runtime **out, takt_error *error);

bool cli_names_gpu(const cli_arguments *arguments);

/* Whether the command line has a budget for the memory that the pool of KV pages is in. */
bool cli_pool_has_budget(const cli_arguments *arguments);

/* Prints the name of the runtime's GPU as a member of a JSON object, if it has one. */
void cli_print_gpu_member(const takt_runtime *runtime);

/* The most tokens that the context can turn out to have. */
size_t cli_most_context_tokens(const cli_arguments *arguments);

/* Room for the text of a full context. Every plan counts this much. */
size_t cli_context_text_bytes(const cli_arguments *arguments);

/* Reads a text of any length that the budget has room for. Free the buffer either way. */
takt_status cli_read_document(const cli_arguments *arguments, const char *path, cli_buffer *text,
                              takt_error *error);

/* What --memory leaves of the budget now. SIZE_MAX if there is no such option. */
size_t cli_spare_bytes(const cli_arguments *arguments);

/* Finds the model, fills in its options and starts the runtime. `buffer_bytes` is what the command
 * has yet to make resident, beside a context's text. Close the session either way. */
takt_status cli_session_open(cli_session *session, const cli_arguments *arguments, cli_need need,
                             size_t buffer_bytes, takt_error *error);
/* The same, with `other_bytes` on top of the program's usual share, and --cpus and --priority hold
 * only for the engine's threads. */
takt_status cli_session_open_apart(cli_session *session, const cli_arguments *arguments,
                                   size_t other_bytes, takt_error *error);

/* Opening in three steps, for a command whose model is not its first operand, or that may have
 * none. The first places the process and fills in the model's options. The second may pull, so it
 * comes before the third, which starts the runtime with `other_bytes` on top of the usual share. */
takt_status cli_session_begin(cli_session *session, const cli_arguments *arguments,
                              takt_error *error);
takt_status cli_session_find(cli_session *session, const cli_arguments *arguments, const char *name,
                             cli_need need, takt_error *error);
takt_status cli_session_start(cli_session *session, const cli_arguments *arguments,
                              size_t other_bytes, takt_error *error);

/* For a plan: gives the session a new runtime, in which the program's share is that much larger. */
takt_status cli_session_set_aside(cli_session *session, const cli_arguments *arguments,
                                  size_t bytes, size_t gpu_bytes, takt_error *error);

takt_status cli_session_load(cli_session *session, const cli_arguments *arguments,
                             takt_error *error);
/* The same, for a command that gives the model text. */
takt_status cli_session_load_for_text(cli_session *session, const cli_arguments *arguments,
                                      takt_error *error);
/* Does nothing to a session that is zeroed or already closed. */
void cli_session_close(cli_session *session);

/* Tells stderr what was loaded, and of anything that did not go as the user would assume. */
void cli_session_announce(const cli_session *session, const cli_arguments *arguments);

#endif
