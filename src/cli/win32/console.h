/* The Windows console, made to speak UTF-8 whatever its code page. */
#ifndef TAKT_CLI_WIN32_CONSOLE_H
#define TAKT_CLI_WIN32_CONSOLE_H

/* The console is shared with the shell, so it is put back as it was at exit. */
void cli_console_start(void);
void cli_console_restore(void);

#endif
