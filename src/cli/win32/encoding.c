#include "cli/records/encoding.h"

#include "base/win32/win32.h"

struct cli_decoder {
    unsigned code_page;
    wchar_t wide[TAKT_MAX_ROW_BYTES];
};

takt_status cli_decoder_open(cli_decoder **decoder, const cli_encoding *encoding,
                             takt_error *error) {
    if (encoding->code_page != CLI_CODE_PAGE_UTF16 && !IsValidCodePage(encoding->code_page))
        return takt_fail(error, TAKT_ERR_UNSUPPORTED, "this system has no code page %u, for %s",
                         encoding->code_page, encoding->name);
    *decoder = takt_os_pages_take(sizeof **decoder);
    if (!*decoder)
        return takt_fail(error, TAKT_ERR_SYSTEM, "out of memory");
    (*decoder)->code_page = encoding->code_page;
    return TAKT_OK;
}

void cli_decoder_close(cli_decoder *decoder) {
    if (decoder)
        takt_os_pages_free(decoder, sizeof *decoder);
}

/* Returns the number of wide characters, or 0. */
static int widen(cli_decoder *decoder, takt_text bytes) {
    if (decoder->code_page != CLI_CODE_PAGE_UTF16)
        return MultiByteToWideChar(decoder->code_page, MB_ERR_INVALID_CHARS, bytes.bytes,
                                   (int)bytes.size, decoder->wide, TAKT_MAX_ROW_BYTES);
    memcpy(decoder->wide, bytes.bytes, bytes.size);
    return bytes.size % 2 == 0 ? (int)(bytes.size / 2) : 0;
}

takt_status cli_decode(cli_decoder *decoder, takt_text bytes, cli_buffer *text) {
    text->size = 0;
    if (bytes.size == 0)
        return TAKT_OK;
    if (bytes.size > TAKT_MAX_ROW_BYTES)
        return TAKT_ERR_LIMIT;
    const int count = widen(decoder, bytes);
    if (count == 0)
        return TAKT_ERR_FORMAT;
    text->size = (size_t)WideCharToMultiByte(CP_UTF8, WC_ERR_INVALID_CHARS, decoder->wide, count,
                                             text->bytes, (int)text->capacity, NULL, NULL);
    if (text->size > 0)
        return TAKT_OK;
    return GetLastError() == ERROR_INSUFFICIENT_BUFFER ? TAKT_ERR_LIMIT : TAKT_ERR_FORMAT;
}
