/* The runtimes that name their code only when they are told to. */
#pragma once

#include "runtime/perf_files/dialect.h"
#include "runtime/runtime.h"

struct runtime_switch {
    const char *runtime;
    const char *file;   /* a regular expression for the name of a file that it maps */
    const char *advice; /* follows "RUNTIME's generated code has no names; " */

    /* Only a switch that changes nothing else, and writes little, is set at launch. */
    const char *commands; /* a regular expression, or NULL */
    const char *variable, *value;
    const char *users;         /* a variable that holds this is the user's own choice */
    const struct dialect *map; /* that it then writes, or NULL */
    bool (*is_understood)(const struct runtime_launch *launch); /* may be NULL */
};

/* It ends with a zeroed one. */
extern const struct runtime_switch runtime_switches[];
