#pragma once

#include "runtime/perf_files/dialect.h"

enum {
    DOTNET_PRECOMPILED = 8
};

extern const struct dialect dialect_dotnet;

/* Fills in what follows from the tier, which is that or one of .NET's own numbers below it. */
void dotnet_label_tier(struct code_label *label, unsigned tier);
