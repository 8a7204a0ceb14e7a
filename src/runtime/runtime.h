/*
 * What a source of generated code must tell us, and what it may ask of us. Each runtime is one
 * adapter: runtime/ANYWHERE/adapter_NAME.c defines `const struct runtime_adapter adapter_NAME`.
 *
 * An adapter has state at three levels: for the recording, for each ELF file that it recognises,
 * and for each process.
 *
 * After start() and prepare_launch(), every call comes from the one thread that unwinds. That
 * thread runs a few milliseconds behind the program, which may therefore have changed or gone.
 */
#pragma once

#include "base/marker_kind.h"
#include "runtime/allocations.h"
#include "sampler/script_reader.h"
#include "target/remote_memory.h"
#include "unwind/unwind.h"

struct runtime_options {
    const char *const *plugins; /* paths; may be NULL */
    /* What the user said with --runtime-option, as "NAME=VALUE"; see runtime_option(). */
    const char *const *settings;
    bool wants_all_code; /* each function is wanted, as it appears, sampled or not */
    bool explains;    /* `record --explain`: more may be done to learn what the compilers decide */
    bool is_snapshot; /* we read it once and leave, so change nothing in the process */
};

struct lock_reader;
struct pins;

/* What the adapters of one recording share. */
struct runtime_host;

/* One process, from its start or exec to its exit or next exec. */
struct runtime_process {
    struct runtime_host *host;
    struct target target;
    struct address_space space;
    struct remote_memory *memory; /* for all adapters; it is forgotten before each poll */
    bool was_running;             /* we attached to it, and did not see it start */
    uint64_t start_time; /* when we met it; it tells a program from the one before an exec */
    uint64_t time;       /* how far `space` has been brought */
    const char *module_read_directly; /* NULL, or one whose entries in perf's files are ignored */
    struct runtime_process_state *state; /* private to runtime/ */
};

/* A command about to start. An adapter may replace any of these, which are from g_malloc. */
struct runtime_launch {
    char *program; /* its path */
    char **arguments;
    char **environment;
    char *interpreter; /* the name that a script's first line has, or else the program's */
};

/* Node needs nothing of ours in its environment. */
static inline bool runtime_launch_is_node(const struct runtime_launch *launch)
{
    return g_regex_match_simple("^node(js)?[-0-9.]*$", launch->interpreter, G_REGEX_RAW, 0);
}

enum runtime_end {
    RUNTIME_EXITED,
    RUNTIME_EXECUTED, /* its pid now belongs to another program */
    RUNTIME_LEFT,     /* it runs on without us */
};

/* A choice that the user can make with --runtime-option NAME=VALUE. */
struct runtime_setting {
    const char *name;   /* "hotspot.precise-inlining" */
    const char *values; /* "on|off"; the first is the default */
    const char *help;
};

/* Any function may be NULL. */
struct runtime_adapter {
    const char *name;
    const struct runtime_setting *settings; /* ends with a zeroed one; may be NULL */

    /* Once for each recording. `shared` is the adapter's own. An error ends the recording. */
    bool (*start)(struct runtime_host *host, void **shared, GError **error);
    void (*prepare_launch)(void *shared, struct runtime_launch *launch);
    void (*conclude)(void *shared); /* every process has finished: the last chance to warn */
    void (*stop)(void *shared);

    /*
     * Called once for each ELF file, however many processes map it. Returns what it has learnt, or
     * NULL if the file is none of its business. See runtime_file_data().
     */
    void *(*inspect_file)(struct elf_image *file);
    void (*free_file_data)(void *data); /* any thread may call it */

    /*
     * Told of each executable mapping, after it has entered the address space. `state` is what the
     * last call returned for this process, at first NULL. The functions below are called only for a
     * process whose state is not NULL.
     */
    void *(*mapped)(void *shared, void *state, struct runtime_process *process,
                    const struct map_entry *entry, const struct mapping *mapping);

    /* Returns a state for a process that exited without one: its mappings may have been missed. */
    void *(*find_remains)(void *shared, struct runtime_process *process);

    /* Returns the state of a child that was forked. The child has its parent's code already. */
    void *(*fork)(void *state, struct runtime_process *child);

    /*
     * Publishes what is new. It is called every few milliseconds, before the samples taken since
     * the last call are unwound, so it must cost little when nothing happened.
     */
    void (*poll)(void *state);

    /* Publishes the code at an address where we know of none, if it is this runtime's. */
    void (*find_code)(void *state, uint64_t address);

    /* Publishes all the code that exists now, if poll() does not. */
    void (*list_code)(void *state);

    /* Steps over unwind_current(walk), or declines. See unwind/unwind.h. */
    enum unwind_step (*step)(void *state, struct unwind_walk *walk);

    /* As in struct unwind_hooks. */
    enum unwind_step (*leave_stack)(void *state, struct unwind_walk *walk);

    /* If these frames, of struct unwind_frame, show its interpreter: what reads the script's. */
    struct script_reader *(*script_reader)(void *state, const GArray *frames);

    /* Puts what that has read among the native frames. */
    void (*splice)(void *state, GArray *frames, struct cursor script);

    /* As in struct unwind_hooks. */
    struct code *(*find_edited)(void *state, struct unwind_walk *walk);

    /* Says what it depends on in the code, or returns false if that is not its own. See pins.h. */
    bool (*find_pins)(void *state, const struct code *code, struct pins *pins);

    /* The code is about to be edited. If it is the runtime's, that must not move it from now on. */
    bool (*keep_in_place)(void *state, const struct code *code, GError **error);

    /* A better name than the kernel's 15 bytes, or NULL. Asked now and then for sampled threads. */
    char *(*thread_name)(void *state, pid_t tid);

    /* NULL if it has none; with an error if it should have had. */
    struct allocation_sampler *(*allocation_sampler)(void *state, GError **error);

    /* The same question before a launch. False, with no error, if this is not its runtime. */
    bool (*will_sample_allocations)(const struct runtime_launch *launch, GError **error);

    /* A new reader of the runtime's own locks, or NULL if it is not ready. */
    struct lock_reader *(*lock_reader)(void *state);

    /* Publishes what is left to read, and frees the state. */
    void (*finish)(void *state, enum runtime_end end);
};

/*
 * Announces code, and takes a reference to it. It holds its addresses from its `load_time` until
 * other code takes them or they are retired. Code whose time has come is in place on return;
 * samples that were unwound before it was published are put right when the recording is read.
 */
void runtime_publish(struct runtime_process *process, struct code *code);

/* The same for code that we see before the samples have reached its time; it is in place at once.
 */
void runtime_publish_early(struct runtime_process *process, struct code *code);

/* Announces code for only those of its addresses that no other code has held. */
void runtime_publish_in_gaps(struct runtime_process *process, struct code *code);

/* Announces code that frames are shown in, and that takes no addresses. */
void runtime_announce(struct runtime_process *process, struct code *code);

/* From `time` on, the code in this range is gone. */
void runtime_retire(struct runtime_process *process, uint64_t start, uint64_t end, uint64_t time);

struct runtime_marker {
    enum marker_kind kind;
    uint64_t time, duration;
    uint32_t count;     /* above 1 if several came too fast to be told apart */
    struct code *code;  /* that it is about; may be NULL */
    const char *detail; /* may be NULL */
    bool has_offset;    /* the code is then complete */
    uint32_t offset;
};

/* Puts something that the runtime did on the recording's timeline. */
void runtime_mark(struct runtime_process *process, const struct runtime_marker *marker);

/* What the adapter's inspect_file() made of the mapping's file, or NULL. */
void *runtime_file_data(const struct mapping *mapping, const struct runtime_adapter *adapter);

/* At `time` the program entered or left what it wants recorded. The two must alternate. */
void runtime_mark_region(struct runtime_host *host, bool is_open, uint64_t time);

/* Something that the user should know: one line, with the cure. A repeat is dropped. */
void runtime_warn(struct runtime_host *host, const char *format, ...) G_GNUC_PRINTF(2, 3);

const struct runtime_options *runtime_options(const struct runtime_host *host);

/* The value of one of the adapter's settings. */
const char *runtime_option(const struct runtime_host *host, const char *name);

/* Another adapter's state for this process, or NULL. */
void *runtime_state_of(const struct runtime_process *process,
                       const struct runtime_adapter *adapter);

/*
 * A private folder for what runtimes write on our account, or NULL if none can be made. It goes,
 * with its content, when the recording ends, or if a process that may use it still runs, at a later
 * launch.
 */
const char *runtime_folder(struct runtime_host *host);
