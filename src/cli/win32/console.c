#include "cli/win32/console.h"

#include "base/win32/win32.h"

#include <io.h>
#include <stdlib.h>

#include "cli/interrupt.h"
#include "cli/system.h"

enum {
    OUTPUT_BYTES = 16 * 1024,
    /* The console cuts a line off at the size of the first read. */
    TYPED_CHARACTERS = 32 * 1024,
    CTRL_Z = 0x1A,
    HANDLER_MS = 200,
};

static HANDLE handle_of(FILE *stream) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the C library returns the handle so. */
    return (HANDLE)_get_osfhandle(_fileno(stream));
}

/* Not _isatty(), which is also true of NUL. */
bool cli_is_terminal(FILE *stream) {
    DWORD mode = 0;
    return GetConsoleMode(handle_of(stream), &mode);
}

/* ---- Output ---- */

static struct {
    HANDLE screen;
    DWORD mode;
    UINT code_page;
} before;

void cli_console_restore(void) {
    if (!before.screen)
        return;
    SetConsoleMode(before.screen, before.mode);
    SetConsoleOutputCP(before.code_page);
}

static void flush_and_restore(void) {
    fflush(stdout);
    cli_console_restore();
}

void cli_console_start(void) {
    /* Unbuffered, each byte of a character would be a write of its own. */
    setvbuf(stdout, NULL, _IOFBF, OUTPUT_BYTES);
    setvbuf(stderr, NULL, _IOFBF, OUTPUT_BYTES);
    HANDLE screen = handle_of(cli_is_terminal(stdout) ? stdout : stderr);
    if (!GetConsoleMode(screen, &before.mode))
        return;
    before.screen = screen;
    before.code_page = GetConsoleOutputCP();
    atexit(flush_and_restore);
    SetConsoleOutputCP(CP_UTF8);
    SetConsoleMode(screen, before.mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

/* ---- Input ---- */

static struct {
    char bytes[3 * TYPED_CHARACTERS];
    size_t size;
    size_t taken;
} typed;

/* Ctrl-C ends a read at once, and reaches its handler on another thread a little later. */
static void await_interrupt(void) {
    for (int waited_ms = 0; waited_ms < HANDLER_MS && !cli_interrupted(); waited_ms++)
        Sleep(1);
}

static void read_typed_line(HANDLE keyboard) {
    static wchar_t line[TYPED_CHARACTERS];
    DWORD count = 0;
    ReadConsoleW(keyboard, line, TYPED_CHARACTERS, &count, NULL);
    if (count == 0)
        await_interrupt();
    if (line[0] == CTRL_Z)
        count = 0;
    typed.taken = 0;
    typed.size = (size_t)WideCharToMultiByte(CP_UTF8, 0, line, (int)count, typed.bytes,
                                             sizeof typed.bytes, NULL, NULL);
}

int cli_read_byte(FILE *stream) {
    static enum { UNKNOWN, CONSOLE, REDIRECTED } input;
    if (input == UNKNOWN)
        input = cli_is_terminal(stdin) ? CONSOLE : REDIRECTED;
    if (stream != stdin || input == REDIRECTED)
        return getc(stream);
    if (typed.taken == typed.size)
        read_typed_line(handle_of(stdin));
    return typed.taken < typed.size ? (unsigned char)typed.bytes[typed.taken++] : EOF;
}
