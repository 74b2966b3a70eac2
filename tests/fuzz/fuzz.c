/* Runs an input, and checks what holds for every target. */
#include "fuzz.h"

#include <fcntl.h>
#include <sanitizer/allocator_interface.h>
#include <sanitizer/common_interface_defs.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

#include "../remove_tree.h"
#include "base/os.h"
#include "base/utf8.h"
#include "libfuzzer.h"

takt_budget fuzz_budget = {.limit_bytes = FUZZ_BUDGET_BYTES};
random_state fuzz_random;
takt_error fuzz_error;

/* ---- Checks ---- */

void fuzz_fail(const char *file, int line, const char *claim) {
    char message[2 * sizeof fuzz_error.message];
    (void)snprintf(message, sizeof message, "%s:%d: it is not so that %s\nThe last error was: %s",
                   file, line, claim, fuzz_error.message);
    /* This still gets out while libFuzzer silences stderr. */
    __sanitizer_report_error_summary(message);
    abort();
}

bool fuzz_is_utf8(takt_text text) {
    return takt_utf8_valid_bytes(text) == text.size;
}

bool fuzz_ok(takt_status status) {
    if (status == TAKT_OK)
        return true;
    const takt_text message = takt_text_of(fuzz_error.message);
    FUZZ_CHECK(fuzz_error.status == status);
    FUZZ_CHECK(message.size > 0 && fuzz_is_utf8(message) && !takt_text_contains(message, "\n"));
    /* So that the next failure cannot pass on this one's message. */
    fuzz_error.status = TAKT_OK;
    return false;
}

void fuzz_must(takt_status status) {
    FUZZ_CHECK(status == TAKT_OK);
}

/* ---- Memory ---- */

static takt_budget unlimited = {.limit_bytes = SIZE_MAX};
static takt_arena input_arena = {.budget = &unlimited};

void *fuzz_alloc(size_t count, size_t item_size) {
    void *room = takt_arena_alloc(&input_arena, count, item_size);
    FUZZ_CHECK(room != NULL);
    return room;
}

const char *fuzz_string(takt_text text) {
    return text.size > 0 ? memcpy(fuzz_alloc(text.size + 1, 1), text.bytes, text.size) : NULL;
}

/* Arenas keep to the budget by themselves. What a dependency takes with malloc() is seen here. */
static atomic_bool is_in_input;
static atomic_llong heap_growth_bytes;

static void count_malloc(const volatile void *block, size_t size) {
    (void)block;
    heap_growth_bytes += (long long)size;
    if (is_in_input && heap_growth_bytes > FUZZ_BUDGET_BYTES) {
        is_in_input = false;
        fuzz_fail(__FILE__, __LINE__, "the heap stays within the budget");
    }
}

static void count_free(const volatile void *block) {
    if (__sanitizer_get_ownership(block))
        heap_growth_bytes -= (long long)__sanitizer_get_allocated_size(block);
}

/* ---- Files ---- */

static takt_path folder;

static void remove_folder(void) {
    (void)remove_tree(folder.text);
}

const char *fuzz_folder(void) {
    return folder.text;
}

const char *fuzz_path(const char *name) {
    takt_path path;
    fuzz_must(takt_path_format(&path, &fuzz_error, "%s/%s", folder.text, name));
    return fuzz_string(takt_text_of(path.text));
}

static void append(const char *path, takt_text content) {
    const int file = open(path, O_WRONLY | O_CREAT | O_APPEND, S_IRUSR | S_IWUSR);
    FUZZ_CHECK(file >= 0);
    FUZZ_CHECK(write(file, content.bytes, content.size) == (ssize_t)content.size);
    FUZZ_CHECK(close(file) == 0);
}

const char *fuzz_write(const char *name, takt_text content) {
    const char *path = fuzz_path(name);
    takt_path_remove(path);
    if (content.size > 0)
        append(path, content);
    return path;
}

const char *fuzz_write_with_tail(const char *name, takt_text head, takt_text tail) {
    static char data[192 * 1024];
    const char *path = fuzz_write(name, head);
    if (head.size == 0 || tail.size == 0)
        return path;
    memcpy(data, tail.bytes, takt_min(tail.size, sizeof data));
    for (size_t filled = tail.size; filled < sizeof data; filled *= 2)
        memcpy(data + filled, data, takt_min(filled, sizeof data - filled));
    append(path, (takt_text){data, sizeof data});
    return path;
}

/* ---- Inputs ---- */

void fuzz_split(takt_text input, takt_text parts[FUZZ_PARTS]) {
    const takt_text separator = takt_text_of(FUZZ_SEPARATOR);
    for (size_t i = 0; i < FUZZ_PARTS; i++) {
        const char *end = memmem(input.bytes, input.size, separator.bytes, separator.size);
        const bool is_last = !end || i + 1 == FUZZ_PARTS;
        parts[i] = (takt_text){input.bytes, is_last ? input.size : (size_t)(end - input.bytes)};
        const size_t used = parts[i].size + (is_last ? 0 : separator.size);
        input = (takt_text){input.bytes + used, input.size - used};
    }
}

// NOLINTNEXTLINE(readability-non-const-parameter)
int LLVMFuzzerInitialize(int *argument_count, char ***arguments) {
    (void)argument_count;
    (void)arguments;
    fuzz_must(takt_path_format(&folder, &fuzz_error, "/dev/shm/takt-fuzz-XXXXXX"));
    FUZZ_CHECK(mkdtemp(folder.text) && atexit(remove_folder) == 0);
    FUZZ_CHECK(__sanitizer_install_malloc_and_free_hooks(count_malloc, count_free));
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    takt_text parts[FUZZ_PARTS];
    fuzz_split((takt_text){(const char *)bytes, size}, parts);
    /* Each gets a block of its own, so that a read past its end is caught. */
    for (size_t i = 0; i < FUZZ_PARTS; i++)
        parts[i].bytes = memcpy(fuzz_alloc(parts[i].size, 1), parts[i].bytes, parts[i].size);
    fuzz_random = (random_state){XXH3_64bits(bytes, size)};

    heap_growth_bytes = 0;
    is_in_input = true;
    fuzz_one(parts);
    is_in_input = false;
    FUZZ_CHECK(takt_budget_free(&fuzz_budget) == FUZZ_BUDGET_BYTES);
    takt_arena_release(&input_arena);
    return 0;
}
