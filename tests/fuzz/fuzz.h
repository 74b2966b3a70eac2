/* What the fuzz targets share. Each file in targets/ is a program, and defines fuzz_one(). */
#ifndef TAKT_TESTS_FUZZ_H
#define TAKT_TESTS_FUZZ_H

#include "../random.h"
#include "base/memory.h"

/* An input is cut at each separator into parts, such as the files of a folder. */
#define FUZZ_SEPARATOR "\n~~~~\n"
enum { FUZZ_PARTS = 8 };

/* Parts that the input lacks are empty, and the last one has all the rest. */
void fuzz_split(takt_text input, takt_text parts[FUZZ_PARTS]);

/* Runs one input. It must give back all that it charges to fuzz_budget, and take no more than the
 * budget's limit from the heap. */
void fuzz_one(const takt_text parts[FUZZ_PARTS]);

enum { FUZZ_BUDGET_BYTES = 32 * 1024 * 1024 };
extern takt_budget fuzz_budget;

/* Seeded by the input, so that a fault comes again with it. */
extern random_state fuzz_random;

_Noreturn void fuzz_fail(const char *file, int line, const char *claim);
#define FUZZ_CHECK(claim) ((claim) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #claim))

/* Give it to each call that can fail, and give that call's status to one of the next two. */
extern takt_error fuzz_error;
/* True for TAKT_OK. Any other status must have come with its one line. */
bool fuzz_ok(takt_status status);
/* For what no input may make fail. */
void fuzz_must(takt_status status);

bool fuzz_is_utf8(takt_text text);

/* Zeroed room that lasts as long as the input. */
void *fuzz_alloc(size_t count, size_t item_size);
/* A NUL-terminated copy in such room, or NULL for an empty text. */
const char *fuzz_string(takt_text text);

/* The process's own temporary folder, and the path of a file in it, in such room. */
const char *fuzz_folder(void);
const char *fuzz_path(const char *name);
/* Writes that file, or removes it if the text is empty. Returns its path. */
const char *fuzz_write(const char *name, takt_text content);
/* The same for a header, followed by a tail many times over, so that weights take up little of
 * an input. With an empty tail, the file ends after the header. */
const char *fuzz_write_with_tail(const char *name, takt_text head, takt_text tail);

/* The path of something that make_seeds.py has put in the working folder. */
#define FUZZ_PROP(name) "props/" name

#endif
