/* What the fuzz targets share. Whatever a parser accepts is also shown, since views trust it. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The path of a file that holds the data, until the next call. */
const char *fuzz_file(const uint8_t *data, size_t size);

/* A stream that discards. */
FILE *fuzz_sink(void);

void fuzz_show_profile(const struct profile *profile);
