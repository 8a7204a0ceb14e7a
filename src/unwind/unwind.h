/*
 * Registers and stack bytes to frames. The unwinder knows nothing of where they came from, nor of
 * any one runtime: those take part through hooks.
 */
#pragma once

#include <string.h>

#include "base/binary/cursor.h"
#include "code/address_space.h"

struct unwind_frame {
    struct image *image; /* valid until address_space_collect() */
    uint64_t address;    /* in the image; in a caller, the return address less one */
    uint64_t pc, sp;     /* in the process */
    bool guessed;        /* its caller was found without tables or a runtime's rules */
};

/* A copy of part of a thread's stack, or of other memory. */
struct stack_copy {
    uint64_t start;
    const uint8_t *bytes;
    size_t size;
};

struct stack_word {
    uint64_t address, value;
};

enum unwind_step {
    UNWIND_DECLINED, /* the frame is not this runtime's */
    UNWIND_CALLER,   /* the registers are now the caller's */
    UNWIND_ROOT,     /* there is no caller */
    UNWIND_FAILED,
};

struct unwind_walk;
struct walk_memo;

/* Any function may be NULL. */
struct unwind_hooks {
    /* No file and no known code is at this address. It may place code there. */
    void (*discover)(void *context, uint64_t address);
    /* Offered each frame that is not in an ELF file, before the unwinder's own rules. */
    enum unwind_step (*step)(void *context, struct unwind_walk *walk);
    void *context;
    /*
     * If the registers' pc is in code that has been edited, returns that, and moves the pc to the
     * instruction of the original that has the same frame.
     */
    struct code *(*find_edited)(void *context, struct unwind_walk *walk);
    /* Offered each frame whose rule is RULE_SWITCH. */
    enum unwind_step (*leave_stack)(void *context, struct unwind_walk *walk);
};

struct unwind_walk {
    const struct arch *arch;
    struct address_space *space;
    struct unwind_hooks hooks;
    pid_t tid;
    uint64_t time;

    struct stack_copy stack;
    const struct stack_copy *captured; /* more memory of the same moment, such as another stack */
    size_t captured_count;
    struct cursor script;   /* what a runtime read at that moment; see sampler/script_reader.h */
    struct walk_memo *memo; /* NULL, or see unwind/memo.h */
    GArray *words;          /* NULL, or gets each struct stack_word that is read */

    struct registers registers; /* of the frame that is being stepped over */
    bool is_return;             /* their pc is a return address, not an interrupted instruction */

    GArray *frames;         /* of struct unwind_frame, appended innermost first */
    uint64_t high_end;      /* of the stack bytes that were needed */
    bool ran_out;           /* bytes above the copy were asked for */
    uint64_t other_stack;   /* where a signal interrupted the thread, if that is outside `stack` */
    uint64_t trusted_until; /* 0, or see unwind_trust_until() */
};

enum {
    UNWIND_MAX_FRAMES = 1 << 17
};

/* Appends the frames, and returns whether they reach the thread's root. */
bool unwind_stack(struct unwind_walk *walk);

/* The rest is for the hooks. */

/*
 * The frame that is being stepped over. A runtime may change what it shows, as from its interpreter
 * to a method and a bytecode index, and may append more frames.
 */
static inline struct unwind_frame *unwind_current(const struct unwind_walk *walk)
{
    return &g_array_index(walk->frames, struct unwind_frame, walk->frames->len - 1);
}

static inline bool stack_copy_read(const struct stack_copy *copy, uint64_t address, uint64_t *value)
{
    uint64_t offset = address - copy->start;
    if (offset >= copy->size || copy->size - offset < sizeof *value)
        return false;
    memcpy(value, copy->bytes + offset, sizeof *value);
    return true;
}

/* Reads a word of the stack, or of the memory that was captured with it, that may mean nothing. */
static inline bool unwind_glance(const struct unwind_walk *walk, uint64_t address, uint64_t *value)
{
    bool is_read = stack_copy_read(&walk->stack, address, value);
    for (size_t i = 0; !is_read && i < walk->captured_count; i++)
        is_read = stack_copy_read(&walk->captured[i], address, value);
    if (is_read && walk->words)
        g_array_append_vals(walk->words, &(struct stack_word){address, *value}, 1);
    return is_read;
}

/* Reads one that the walk needs, so that the copy must reach it. */
static inline bool unwind_read(struct unwind_walk *walk, uint64_t address, uint64_t *value)
{
    if (!unwind_glance(walk, address, value)) {
        const uint64_t largest_stack = 1 << 28;
        walk->ran_out |= address - walk->stack.start < largest_stack;
        return false;
    }
    walk->high_end = MAX(walk->high_end, address + sizeof *value);
    return true;
}

/* After this time, the same words on the stack may stand for other frames. */
static inline void unwind_trust_until(struct unwind_walk *walk, uint64_t time)
{
    walk->trusted_until = MIN(walk->trusted_until ?: time, time);
}

/* Works out the caller's registers by a rule of type RULE_OFFSETS. They may be the walk's own. */
bool unwind_apply_rule(struct unwind_walk *walk, const struct frame_rule *rule,
                       struct registers *caller);

/* Whether the address is in code, right after a call. */
bool unwind_follows_call(struct unwind_walk *walk, uint64_t address);

static inline enum unwind_step unwind_return_to(struct unwind_walk *walk,
                                                const struct registers *caller)
{
    walk->registers = *caller;
    walk->is_return = true;
    return UNWIND_CALLER;
}
