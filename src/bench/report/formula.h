#ifndef TAKT_BENCH_REPORT_FORMULA_H
#define TAKT_BENCH_REPORT_FORMULA_H

#include "base/common.h"

/* True if a spreadsheet might compute such a cell of CSV. An apostrophe before it prevents that. */
bool bench_looks_like_formula(takt_text cell);

#endif
