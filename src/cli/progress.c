#include "cli/progress.h"

#include <inttypes.h>

#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/system.h"

#define CLEAR_TO_END "\033[K"

/* The whole line stays within 80 columns, since one that wraps cannot be redrawn. */
enum { LABEL_COLUMNS = 28, BAR_COLUMNS = 20, REDRAW_NS = 100 * 1000 * 1000 };

static void draw(const cli_progress *progress, uint64_t done, uint64_t total) {
    const double fraction = done < total ? (double)done / (double)total : 1;
    char bar[BAR_COLUMNS + 1] = {0};
    memset(bar, '#', (size_t)(fraction * (double)BAR_COLUMNS));
    cli_print_aside("\r%.*s [%-*s] %3d%%  ", LABEL_COLUMNS, progress->label, BAR_COLUMNS, bar,
                    (int)(fraction * 100));
    if (progress->unit && *progress->unit == '\0')
        cli_print_aside(CLEAR_TO_END);
    else if (progress->unit)
        cli_print_aside("%" PRIu64 "/%" PRIu64 " %s" CLEAR_TO_END, done, total, progress->unit);
    else
        cli_print_aside("%.1f/%.1f MiB" CLEAR_TO_END, cli_mib(done), cli_mib(total));
}

bool cli_progress_report(void *user, uint64_t done, uint64_t total) {
    cli_progress *progress = user;
    const uint64_t now_ns = takt_os_now_ns();
    const bool due = now_ns - progress->drawn_ns >= REDRAW_NS;
    if (due && !progress->hidden && cli_is_terminal(stderr)) {
        draw(progress, done, total);
        progress->drawn_ns = now_ns;
    }
    return !cli_interrupted();
}

void cli_progress_clear(cli_progress *progress) {
    if (progress->drawn_ns)
        cli_print_aside("\r" CLEAR_TO_END);
    progress->drawn_ns = 0;
}
