/*
 * libjitscope: one call makes generated code known to exceptions, backtraces, profilers and
 * debuggers. Link with -ljitscope. The manual is libjitscope(3).
 *
 * Every function is thread-safe, never prints or aborts, and leaves errno alone. Those that can
 * fail return 0 or a negative errno value, and change nothing when they fail. Only
 * jitscope_lookup() may be called from a signal handler.
 */
#ifndef JITSCOPE_JIT_H
#define JITSCOPE_JIT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* DWARF's numbers for the registers that a frame description most often names. */
enum jitscope_register_number {
    JITSCOPE_X86_64_RBX = 3,
    JITSCOPE_X86_64_RBP = 6,
    JITSCOPE_X86_64_RSP = 7,
    JITSCOPE_X86_64_R12 = 12,
    JITSCOPE_X86_64_R13 = 13,
    JITSCOPE_X86_64_R14 = 14,
    JITSCOPE_X86_64_R15 = 15,

    JITSCOPE_AARCH64_X0 = 0, /* add n for xn */
    JITSCOPE_AARCH64_FP = 29,
    JITSCOPE_AARCH64_LR = 30,
    JITSCOPE_AARCH64_SP = 31,
    JITSCOPE_AARCH64_D0 = 64 /* add n for dn */
};

/* What an instruction does to the frame. `reg` and `value` are fields of the step. */
enum jitscope_step_kind {
    JITSCOPE_STEP_PUSH = 1,      /* sp -= 8; [sp] = reg */
    JITSCOPE_STEP_POP,           /* reg = [sp]; sp += 8 */
    JITSCOPE_STEP_ADJUST_STACK,  /* sp += value, which is negative in a prologue */
    JITSCOPE_STEP_SAVE,          /* [sp + value] = reg */
    JITSCOPE_STEP_RESTORE,       /* reg has the caller's value again */
    JITSCOPE_STEP_SET_FRAME,     /* reg = sp + value; from here on sp may change undescribed */
    JITSCOPE_STEP_LEAVE_FRAME,   /* sp = the frame register + value */
    JITSCOPE_STEP_REMEMBER,      /* notes the frame, before an epilogue that more code follows */
    JITSCOPE_STEP_RECALL,        /* goes back to the noted frame, after that epilogue's return */
    JITSCOPE_STEP_TOGGLE_SIGNING /* AArch64: paciasp or autiasp */
};

/* An instruction that does several things, as `stp x29, x30, [sp, -16]!` does, is several steps. */
struct jitscope_frame_step {
    uint32_t offset; /* where the instruction ends, from the start of the code; never decreasing */
    uint16_t kind;   /* enum jitscope_step_kind */
    uint16_t reg;
    int32_t value;
};

/* The code from `offset` to the next entry's comes from this line. Offsets never decrease. */
struct jitscope_line {
    uint32_t offset;
    uint32_t line;         /* 0 if the code has none */
    uint32_t inlined_call; /* 1 + an index into inlined_calls; 0 for the function's own code */
    const char *file;      /* NULL: the file of the function, or of the inlined callee */
};

struct jitscope_inlined_call {
    const char *name; /* the callee, and where it is written */
    const char *file;
    uint32_t caller;    /* 1 + the index of an earlier entry; 0 for the function itself */
    uint32_t call_line; /* in the caller's file */
};

enum jitscope_relocation_kind {
    JITSCOPE_RELOCATION_SYMBOL = 1, /* the instruction refers to `target`, known as `name` */
    JITSCOPE_RELOCATION_PINNED,     /* the JIT depends on these bytes; `name` says why */
    JITSCOPE_RELOCATION_DATA        /* these bytes are not instructions */
};

/* What a tool must know to list or edit the code. */
struct jitscope_relocation {
    uint32_t offset; /* of the instruction or data */
    uint32_t size;
    uint32_t kind; /* enum jitscope_relocation_kind */
    const char *name;
    const void *target;
};

enum jitscope_code_flag {
    /* The code never changes the stack pointer or a callee-saved register: it has no steps. */
    JITSCOPE_FRAMELESS = 1
};

/* Zeroed fields mean "none". Everything but the code is copied, and may be freed after the call. */
struct jitscope_code_desc {
    size_t struct_size; /* sizeof(struct jitscope_code_desc) */
    const char *name;
    const void *code; /* finished and readable, at the address where it runs */
    size_t code_size;

    /* Unwind rules: .eh_frame, or frame steps, or JITSCOPE_FRAMELESS; at most one of them. */
    const void *eh_frame; /* relocated for where it lies; FDEs for other code are ignored */
    size_t eh_frame_size;
    const struct jitscope_frame_step *frame_steps;
    size_t frame_step_count;
    uint64_t flags; /* enum jitscope_code_flag */

    /* Any word. Tools know baseline, optimized, interpreted, stub, regexp and wasm. */
    const char *tier;
    const char *file;
    const struct jitscope_line *lines;
    size_t line_count;
    const struct jitscope_inlined_call *inlined_calls;
    size_t inlined_call_count;
    const struct jitscope_relocation *relocations;
    size_t relocation_count;
};

typedef struct jitscope_code jitscope_code;

/*
 * Call it before the code first runs. `out` may be NULL for code that stays for ever.
 *
 *   -EINVAL   a null or empty range, or fields that contradict each other
 *   -EEXIST   the range overlaps registered code
 *   -EBADMSG  the .eh_frame is malformed, or has no FDE that starts in the range
 *   -E2BIG    the description uses a field or flag that this library is too old to know
 *   -ENOMEM
 */
int jitscope_register(const struct jitscope_code_desc *desc, jitscope_code **out);

/*
 * Says why jitscope_register() refuses a description, such as "lines[3]: offset is beyond
 * code_size". It returns the same value, except that it does not look for overlaps, and it
 * registers nothing. Copies as much of the reason as fits, with a NUL; it is "" if there is none.
 */
int jitscope_check(const struct jitscope_code_desc *desc, char *reason, size_t reason_size);

/*
 * For these two, no thread may be running in the code or have it on its stack. Move after the
 * bytes have arrived; unregister before the memory is reused.
 */
int jitscope_move(jitscope_code *code, const void *new_address);
int jitscope_unregister(jitscope_code *code);

struct jitscope_code_info {
    size_t struct_size; /* set it to sizeof(struct jitscope_code_info) */
    const void *code;
    size_t code_size;
    size_t name_length; /* of the whole name, which may be more than was copied */
};

/*
 * Finds the code that holds `address`, or returns -ENOENT. Copies as much of the name as fits,
 * with a NUL. `info` and `name` may be NULL. It takes no lock and is async-signal-safe.
 */
int jitscope_lookup(const void *address, struct jitscope_code_info *info, char *name,
                    size_t name_size);

/*
 * Bracket the part of the run that a recording should look at. Regions belong to the process and
 * may nest or overlap: it is in a region while more have begun than ended.
 */
void jitscope_region_begin(void);
void jitscope_region_end(void);

/* From now on, also announces all code to gdb. JITSCOPE_GDB=1 in the environment does the same. */
int jitscope_mirror_to_gdb(void);

/*
 * From now on, also hands all unwind rules to an unwinder that the library cannot reach by itself.
 * Both functions get a whole .eh_frame that ends in a zero word, as libgcc's __register_frame()
 * and __deregister_frame() expect. They must not call this library. -ENOSPC after four unwinders.
 */
int jitscope_mirror_to_unwinder(void (*add)(void *eh_frame), void (*remove)(void *eh_frame));

/* How many unwinders are served in that slower way, whether by request or of necessity. */
int jitscope_mirrored_unwinders(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
