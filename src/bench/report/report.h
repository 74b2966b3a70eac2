/* The forms in which a report is written. Each takes the object that `--json` prints, which
 * docs/bench-figures.md describes, and computes no figure of its own. The caller checks the
 * stream. */
#ifndef TAKT_BENCH_REPORT_REPORT_H
#define TAKT_BENCH_REPORT_REPORT_H

#include <jansson.h>
#include <stdio.h>

#include "base/error.h"

takt_status bench_write_tables(FILE *stream, const json_t *report, takt_error *error);
/* For a report whose runs have only their headings. */
takt_status bench_write_list(FILE *stream, const json_t *report, takt_error *error);
takt_status bench_write_csv(FILE *stream, const json_t *report, takt_error *error);
takt_status bench_write_html(FILE *stream, const json_t *report, takt_error *error);

#endif
