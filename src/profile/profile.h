/*
 * A profile: what every view and export reads. Its tables are in memory, and its samples are read
 * from their file when they are needed (profile/samples/samples.h).
 *
 *   sample -> stack -> location -> code      where the machine was
 *                               -> source    what that place means: function, line, inlined into
 *
 * Tables refer to each other by id, which is an index. Row 0 of each is a blank that stands for
 * "none", and an id only ever refers to an earlier row, so chains end. Strings are never NULL and
 * are already printable (base/text.h). Times are nanoseconds since the recording began.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/activity_rules.h"
#include "base/auto.h"
#include "base/code_kind.h"
#include "base/containers/row_table.h"
#include "base/containers/text_table.h"
#include "base/marker_kind.h"
#include "base/note_kind.h"
#include "profile/origin.h"
#include "profile/samples/sums.h"
#include "profile/totals.h"

/* A file of native code, or a runtime's generated code. */
struct profile_module {
    const char *path;
    const char *build_id; /* hexadecimal */
};

struct profile_function {
    const char *name;
    const char *linkage_name; /* mangled, or with its signature; "" if the same as the name */
    const char *file;
    uint32_t line;
    uint32_t module;
    bool is_script; /* its label carries its file */
    const char
        *label; /* how a frame reads, as `parse (lib/a.js:12)`; see profile/identity/identity.h */
};

/* A line of a function. If `caller` is set, the function was inlined at that source. */
struct profile_source {
    uint32_t function;
    uint32_t caller;
    const char *file;
    uint32_t line;
};

/* The source of the instructions from `offset` up to the next position. */
struct profile_position {
    uint32_t offset;
    uint32_t source; /* 0: not known */
};

struct profile_note {
    uint32_t offset, size;
    enum note_kind kind;
    const char *text;
};

/* What an address that some code uses was called, where that code ran. */
struct profile_reference {
    uint64_t address;
    const char *name;
};

enum profile_code_flag {
    PROFILE_CODE_GENERATED = 1 << 0,   /* announced by a JIT; `code` lists these */
    PROFILE_CODE_LATE = 1 << 1,        /* announced after samples were taken in it */
    PROFILE_CODE_AMBIGUOUS = 1 << 2,   /* an untimed map gave its address to another name too */
    PROFILE_CODE_PROVISIONAL = 1 << 3, /* a better source may announce the same load later */
    PROFILE_CODE_ACTIVITY = 1 << 4,    /* no code, but a runtime's work that a view has folded up */
};

/* One compiled version of a function, or one function of a native file. */
struct profile_code {
    uint32_t function;
    uint32_t module;
    uint32_t pid; /* 0 for native code, whose address is the one in its file */
    uint32_t flags;
    enum code_kind kind;
    const char *tier;
    uint64_t address;
    uint64_t size;
    uint64_t load_time;
    uint64_t unload_time; /* 0: never, or not known */
    uint32_t compile_id;  /* the runtime's own number for it, or 0 */
    GBytes *bytes;        /* NULL unless it was sampled and its bytes could be read */
    GArray *positions;    /* of struct profile_position, ascending; may be NULL */
    GArray *notes;        /* of struct profile_note; may be NULL */
    GArray *references;   /* of struct profile_reference; may be NULL */
};

/* In a caller, `offset` lies inside the call instruction: it is the return address less one. */
struct profile_location {
    uint32_t code;
    uint32_t offset;
    uint32_t source; /* the innermost; never 0 */
    bool guessed;    /* its caller was found without unwind tables or a runtime's rules */
};

enum profile_stack_flag {
    PROFILE_STACK_TRUNCATED = 1 << 0, /* it does not reach the thread's root */
};

struct profile_stack {
    uint32_t caller; /* 0 at the root */
    uint32_t location;
    uint32_t flags;
};

/* Every incomplete stack has this one as its root. Its function is named "[truncated]". */
enum {
    PROFILE_TRUNCATED_STACK = 1
};

/* A thread has a row for each name that it had. */
struct profile_thread {
    uint32_t pid;
    uint32_t tid;
    const char *name;
};

/* Something that a runtime did. That code was compiled is known from the code's own row. */
struct profile_marker {
    enum marker_kind kind;
    uint32_t pid;
    uint64_t time, duration;
    uint32_t count;          /* above 1 if several came too fast to be told apart */
    uint32_t code;           /* that it is about, or 0 */
    const char *detail;      /* the runtime's own word, such as the name of a collector */
    uint32_t offset, source; /* its place in the code; both 0 if it has none */
};

struct profile {
    struct profile_info info;
    struct profile_totals totals;
    GArray *modules, *functions, *sources, *codes, *locations, *stacks, *threads;
    GArray *streams, *labels;
    GArray *markers; /* unlike the tables, it has no blank row */
    GArray *events;  /* likewise none; empty unless the user named events */
    struct samples *samples;
    struct sample_sums *sums; /* see profile_sums() */
    GHashTable *source_files; /* from a path to its struct profile_source_file, if it was found */
    GPtrArray *process_names; /* for each thread; see profile/processes.h */
    GHashTable *signatures;   /* those that labels show, without spaces */
    const struct activity_rules *const *runtimes; /* NULL, or a list that NULL ends */
    GPtrArray *warnings; /* of strings: what the reader of this profile should know */

    struct text_table strings;
    struct row_table function_ids, source_ids, location_ids, stack_ids;
    struct id_table line_ids;
};

#define PROFILE_TABLE(row, table) \
    static inline struct profile_##row *profile_##row(const struct profile *profile, uint32_t id) \
    { \
        return &g_array_index(profile->table, struct profile_##row, id); \
    }
PROFILE_TABLE(module, modules)
PROFILE_TABLE(function, functions)
PROFILE_TABLE(source, sources)
PROFILE_TABLE(code, codes)
PROFILE_TABLE(location, locations)
PROFILE_TABLE(stack, stacks)
PROFILE_TABLE(thread, threads)
PROFILE_TABLE(stream, streams)
PROFILE_TABLE(event, events)
#undef PROFILE_TABLE

static inline const char *profile_process_name(const struct profile *profile, uint32_t thread)
{
    return profile->process_names->pdata[thread];
}

static inline const struct profile_label *profile_sample_label(const struct profile *profile,
                                                               uint32_t id)
{
    return &g_array_index(profile->labels, struct profile_label, id);
}

/* They are valid until the samples or the tables change. */
const struct sample_sums *profile_sums(const struct profile *profile);

/* How a function reads if no other has its name. Files under `directory` are relative to it. */
char *profile_label(const struct profile_function *function, const char *directory);
const char *profile_relative_path(const char *path, const char *directory);

/* The label, for places that show a script's file and line anyway. */
static inline const char *profile_brief_label(const struct profile *profile, uint32_t id)
{
    const struct profile_function *function = profile_function(profile, id);
    return function->is_script ? function->name : function->label;
}

/* With `has_signature`, the label shows the function's parameters. */
void profile_set_label(struct profile *profile, uint32_t id, const char *label, bool has_signature);

/* Of a script function whose linkage name is `NAME:LINE:COLUMN`; else 0. */
uint32_t profile_function_column(const struct profile_function *function);

/* Whether it is native code that only its address tells from another of its name. */
bool profile_code_is_known_by_address(const struct profile *profile,
                                      const struct profile_code *code);

struct profile *profile_create(void);
void profile_destroy(struct profile *profile);

/* A printable copy that lives as long as the profile. Equal texts get the same pointer. */
const char *profile_string(struct profile *profile, const char *text, size_t length);

/* A small number that stands for such a copy; 0 for "". */
static inline uint32_t profile_string_number(const char *string)
{
    return *string ? text_table_number(string) : 0;
}

/*
 * These add a row and return its id. Strings in the row are NULL or come from profile_string().
 * The "intern" ones return the id of an equal row if there is one.
 */
uint32_t profile_add_module(struct profile *profile, struct profile_module module);
uint32_t profile_add_source(struct profile *profile, struct profile_source source);
uint32_t profile_add_code(struct profile *profile, struct profile_code code);
uint32_t profile_add_thread(struct profile *profile, struct profile_thread thread);
uint32_t profile_intern_function(struct profile *profile, struct profile_function function);
uint32_t profile_intern_source(struct profile *profile, struct profile_source source);
/* With no source given, it takes the code's position, or else the code's function. */
uint32_t profile_intern_location(struct profile *profile, struct profile_location location);
uint32_t profile_intern_stack(struct profile *profile, uint32_t caller, uint32_t location);

/* Frees what finds equal stacks, which is large. It is made again if a stack is interned later. */
void profile_trim(struct profile *profile);

void profile_warn(struct profile *profile, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The innermost source of the instruction at `offset`, or 0. */
uint32_t profile_source_at(const struct profile_code *code, uint32_t offset);

/* Codes that were loaded at the same time keep their order. */
void profile_sort_by_load_time(const struct profile *profile, GArray *code_ids);

DEFINE_AUTO(profile, profile_destroy)
