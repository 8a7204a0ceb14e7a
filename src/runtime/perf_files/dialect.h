/*
 * Runtimes pack a function's tier and source into the one name that a jitdump or a perf map has
 * room for. A dialect unpacks it: runtime/ANYWHERE/dialect_NAME.c defines
 * `const struct dialect dialect_NAME`. It is known by the names alone, so it serves files that are
 * read on another machine, and any program that embeds the runtime.
 */
#pragma once

#include "base/span.h"
#include "code/code.h"

struct runtime_process;

struct code_label {
    struct function_name function;
    enum code_kind kind;
    const char *tier;                           /* static, or NULL */
    bool keeps_frame_pointer, may_be_frameless; /* as in struct code */
    bool has_wrong_lines;
    const struct dialect *dialect; /* a plain one if none knows the name */
};

struct dialect {
    const char *module;
    bool has_useless_cfi;
    bool repeats_loads;      /* it may announce one piece of code twice, close together */
    bool garbles_file_names; /* in line records; see jitdump_lines.c */

    /*
     * Fills in the label if the name is this runtime's. `scratch` is a second copy of it. A
     * dialect that knows the name may cut up both, and point the label into them.
     */
    bool (*parse)(char *name, char *scratch, struct code_label *label);
};

/* Reads the names of one file. All zeros is a new one. */
struct dialect_reader {
    const struct dialect *dialect; /* of the last name that one knew, or NULL */
    GString *text;
};

/* The label is valid until the next call. */
struct code_label dialect_read(struct dialect_reader *reader, struct span name);
void dialect_reader_clear(struct dialect_reader *reader);

struct code *code_label_create_code(const struct code_label *label, uint64_t address,
                                    uint64_t size);

/* Whether another adapter reads such code from the process itself, and knows it better. */
bool code_label_is_known(const struct code_label *label, const struct runtime_process *process);
