/* libFuzzer's interface. It installs no header for C. */
#ifndef TAKT_TESTS_FUZZ_LIBFUZZER_H
#define TAKT_TESTS_FUZZ_LIBFUZZER_H

#include <stddef.h>
#include <stdint.h>

/* libFuzzer looks for these among the program's symbols. */
#pragma GCC visibility push(default)
int LLVMFuzzerInitialize(int *argument_count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second,
                                 size_t second_size, uint8_t *bytes, size_t capacity,
                                 unsigned seed);

/* Its own mutations. Returns the new size. */
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t capacity);
#pragma GCC visibility pop

#endif
