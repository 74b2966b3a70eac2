#include "cli/records/encoding.h"

#include <errno.h>
#include <iconv.h>

takt_status cli_decoder_open(cli_decoder **decoder, const cli_encoding *encoding,
                             takt_error *error) {
    const char *name = encoding->code_page == CLI_CODE_PAGE_UTF16 ? "utf-16le" : encoding->name;
    iconv_t converter = iconv_open("utf-8", name);
    if ((intptr_t)converter == -1)
        return takt_fail(error, TAKT_ERR_UNSUPPORTED, "this system's iconv cannot read %s: %s",
                         encoding->name, strerror(errno));
    *decoder = converter;
    return TAKT_OK;
}

void cli_decoder_close(cli_decoder *decoder) {
    if (decoder)
        iconv_close(decoder);
}

takt_status cli_decode(cli_decoder *decoder, takt_text bytes, cli_buffer *text) {
    char *in = (char *)bytes.bytes;
    char *out = text->bytes;
    size_t room = text->capacity;
    if (iconv(decoder, &in, &bytes.size, &out, &room) == (size_t)-1)
        return errno == E2BIG ? TAKT_ERR_LIMIT : TAKT_ERR_FORMAT;
    text->size = text->capacity - room;
    return TAKT_OK;
}
