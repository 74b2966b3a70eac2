#include "bench/report/formula.h"

bool bench_looks_like_formula(takt_text cell) {
    /* A spreadsheet in a Chinese or Japanese locale takes the full-width signs too. */
    static const char *const signs[] = {"=", "+", "-", "@", "＝", "＋", "－", "＠"};
    size_t start = 0;
    while (start < cell.size && (unsigned char)cell.bytes[start] <= ' ')
        start++;
    for (size_t i = 0; i < TAKT_COUNT(signs); i++) {
        const size_t size = strlen(signs[i]);
        if (size <= cell.size - start && memcmp(cell.bytes + start, signs[i], size) == 0)
            return true;
    }
    return false;
}
