/*
 * The table of functions that Go's linker puts in every program, stripped or not: .gopclntab, as
 * from Go 1.18 on. Addresses are the file's.
 */
#pragma once

#include "base/auto.h"
#include "base/binary/cursor.h"
#include "code/elf/parts.h"

enum go_flag {
    GO_TOP_FRAME = 1 << 0, /* it has no caller */
    GO_WRITES_SP = 1 << 1, /* it may switch stacks */
};

/* Each gives a number for every address of a function. */
enum go_series {
    GO_FRAME_SIZES, /* without a return address that a call has pushed */
    GO_FILES,
    GO_LINES,
    GO_INLINED_CALLS, /* negative in the function's own code */
    GO_SERIES_COUNT
};

struct go_function {
    struct extent extent;
    const char *name;
    uint32_t line; /* 0 before Go 1.20 */
    uint8_t flags;

    uint32_t series[GO_SERIES_COUNT], first_file, calls; /* offsets into other tables */
};

struct go_inlined_call {
    const char *name;
    uint32_t line;
    uint64_t site; /* an address that has the position of the call */
};

/* A series, being read. Its `value` holds up to `end`. */
struct go_run {
    struct cursor rest;
    uint64_t end;
    int32_t value;
    uint8_t unit;
    bool is_new;
};

/* NULL if the file has none that we know. The ELF must outlive it. */
struct go_table *go_table_open(Elf *elf);
void go_table_destroy(struct go_table *table);

size_t go_table_count(const struct go_table *table);
bool go_table_function(const struct go_table *table, size_t index, struct go_function *function);
/* The table may be NULL. */
bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function);

/* It stands before the function's start. */
struct go_run go_table_run(const struct go_table *table, const struct go_function *function,
                           enum go_series series);
/* Moves on to an address, and returns the value there, which is -1 past the end. */
int32_t go_run_seek(struct go_run *run, uint64_t address);

/* NULL if there is no such file. */
const char *go_table_file(const struct go_table *table, const struct go_function *function,
                          int32_t number);
bool go_table_inlined_call(const struct go_table *table, const struct go_function *function,
                           int32_t number, struct go_inlined_call *call);

DEFINE_AUTO(go_table, go_table_destroy)
