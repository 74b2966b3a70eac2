/* An ONNX encoder, as the command line describes it. cli_locate_model() finds one as it does a
 * language model, and so a session's `path` may be either. */
#ifndef TAKT_CLI_ENCODER_H
#define TAKT_CLI_ENCODER_H

#include "cli/arguments.h"

extern const cli_option cli_provider_option;
extern const cli_option cli_provider_options_option;
extern const cli_option cli_onnx_library_option;
extern const cli_option cli_pooling_option;

/* For the table of a command that embeds. */
#define CLI_ENCODER_OPTIONS                                                                        \
    &cli_pooling_option, &cli_provider_option, &cli_provider_options_option,                       \
        &cli_onnx_library_option

/* True for an ONNX file, and for a folder that has one and holds no language model. */
bool cli_is_encoder(const char *path);

/* Refuses the options that only an ONNX model takes. Call it if the model is of the other kind. */
takt_status cli_refuse_encoder_options(const cli_arguments *arguments, takt_error *error);

/* Loads it with as many threads as the runtime has, and tells stderr unless --quiet was given.
 * `max_tokens` is as in takt_encoder_options. */
takt_status cli_encoder_load(takt_runtime *runtime, const char *path,
                             const cli_arguments *arguments, uint32_t max_tokens,
                             takt_encoder **out, takt_error *error);

#endif
