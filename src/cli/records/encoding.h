/* Bytes to UTF-8, by the system's own converter. Each port implements this. */
#ifndef TAKT_CLI_RECORDS_ENCODING_H
#define TAKT_CLI_RECORDS_ENCODING_H

#include "cli/input.h"

typedef struct cli_encoding {
    const char *name; /* As --encoding and iconv spell it. */
    unsigned code_page;
} cli_encoding;

enum { CLI_CODE_PAGE_UTF16 = 1200, CLI_CODE_PAGE_UTF8 = 65001 };

typedef struct cli_decoder cli_decoder;

/* For any encoding but UTF-8. UTF-16 is little-endian. */
takt_status cli_decoder_open(cli_decoder **decoder, const cli_encoding *encoding,
                             takt_error *error);
void cli_decoder_close(cli_decoder *decoder);

/* Replaces the contents of `text`. TAKT_ERR_LIMIT if they do not fit, and TAKT_ERR_FORMAT if the
 * bytes are not valid. */
takt_status cli_decode(cli_decoder *decoder, takt_text bytes, cli_buffer *text);

#endif
