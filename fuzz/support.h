/* What the fuzz targets share. Whatever a parser accepts is also shown, since views trust it. */
#pragma once

#include <stdio.h>

#include "code/code.h"
#include "profile/profile.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The path of a file that holds the data, until the next call. */
const char *fuzz_file(const uint8_t *data, size_t size);

/* A new stream that discards. */
FILE *fuzz_sink(void);

/* Opens the data as any viewing command would, and shows it. */
void fuzz_import(const uint8_t *data, size_t size);

/* A replay shows every view and export. The fuzzer, for speed, shows one that the size picks. */
void fuzz_show_profile(const struct profile *profile, size_t input_size);

/* Asks for the rules of the first few bytes from an address. `cfi` may be NULL. */
void fuzz_find_rules(struct cfi *cfi, uint64_t address);
