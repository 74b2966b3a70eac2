#include "formats/known_answer.h"

#include <xxhash.h>

#include "base/os.h"

enum { ANSWER_VERSION = 1 };

typedef struct record {
    char magic[8];
    uint64_t version;
    uint64_t key;
    takt_known_answer answer;
    uint64_t checksum; /* Of all before it. */
} record;

static record record_of(uint64_t key, takt_known_answer answer) {
    record made = {"takt-ka", ANSWER_VERSION, key, answer};
    made.checksum = XXH3_64bits(&made, offsetof(record, checksum));
    return made;
}

bool takt_known_answer_read(const char *path, uint64_t key, takt_known_answer *answer) {
    takt_file file;
    if (takt_file_open(&file, path, NULL) != TAKT_OK)
        return false;
    record found = {{0}};
    const takt_status status = takt_file_read(&file, 0, &found, sizeof found, NULL);
    takt_file_close(&file);

    const record expected = record_of(key, found.answer);
    *answer = found.answer;
    return status == TAKT_OK && memcmp(&found, &expected, sizeof found) == 0;
}

takt_status takt_known_answer_write(const char *path, uint64_t key, takt_known_answer answer,
                                    takt_error *error) {
    const record whole = record_of(key, answer);
    return takt_write_new_file(path, &whole, sizeof whole, error);
}
