/*
 * A plug-in teaches jitscope about a JIT that registers nothing. It is a shared object that defines
 * `jitscope_plugin`, and is loaded by the option `--plugin FILE` of `record`, `stack` and `code`.
 *
 * It runs inside jitscope, never inside the program, and all calls come from one thread. That
 * thread is a few milliseconds behind the program, which may have changed or gone. Treat every byte
 * read from it as untrusted. docs/plugins.md is the guide.
 *
 * Within a version, jitscope's structs only grow at their end; `struct_size` says how far.
 */
#ifndef JITSCOPE_PLUGIN_H
#define JITSCOPE_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define JITSCOPE_PLUGIN_VERSION 1

/* A process, and one of the ELF files that it has mapped. It lasts until forget(). */
struct jitscope_process {
    size_t struct_size;
    int pid;
    const char *path; /* of the file */

    /* Where a symbol of that file is in the process, or 0. */
    uint64_t (*find_symbol)(const struct jitscope_process *process, const char *name);
    /* Reads its memory as it is now. False unless all the bytes could be read. */
    bool (*read)(const struct jitscope_process *process, uint64_t address, void *buffer,
                 size_t size);
};

/* One function. It starts zeroed, apart from its size. */
struct jitscope_claim {
    size_t struct_size;
    uint64_t start, size;
    /* Strings are copied when claim() returns. All but the name may be NULL. */
    const char *name;
    const char *tier; /* as in jit.h */
    const char *file;
    uint32_t line;
    uint64_t data; /* the plug-in's own, for step() */
};

/* A frame in claimed code, as it was when the sample was taken. */
struct jitscope_frame {
    size_t struct_size;
    uint64_t start, size, data; /* as claimed */

    uint64_t pc;
    bool pc_is_return_address; /* else it is the next instruction to run */
    uint64_t registers[32];    /* the general ones, by DWARF's numbers, which jit.h lists */
    uint32_t known_registers;  /* a bit for each; the stack pointer is always known */

    /* Reads a word from the sample's copy of the stack. False if it lies outside. */
    bool (*read_stack)(const struct jitscope_frame *frame, uint64_t address, uint64_t *value);
};

enum jitscope_step_result {
    JITSCOPE_FRAME_DECLINED, /* jitscope is to guess, and to mark the frame as guessed */
    JITSCOPE_FRAME_CALLER,   /* `pc` and the registers are now the caller's */
    JITSCOPE_FRAME_ROOT,     /* there is no caller */
    JITSCOPE_FRAME_FAILED    /* the stack is shown as truncated */
};

struct jitscope_plugin {
    uint32_t version; /* JITSCOPE_PLUGIN_VERSION; it comes first in every version */
    const char *name; /* shown as the module of its functions */

    /*
     * Called for each ELF file that a process maps, until it returns a state other than NULL. The
     * program may not have started to run yet. A forked child is recognised anew.
     */
    void *(*recognize)(const struct jitscope_process *process);

    /*
     * Describes the function that holds `address`, or returns false. It is asked again every few
     * milliseconds about code that is being sampled, in case that has been replaced.
     */
    bool (*claim)(void *state, uint64_t address, struct jitscope_claim *claim);

    /*
     * Turns the frame into its caller's: sets `pc` to the return address, and restores the stack
     * pointer and whichever callee-saved registers the function has changed. It may be NULL.
     */
    enum jitscope_step_result (*step)(void *state, struct jitscope_frame *frame);

    /* The process has ended, or we have left it. It may be NULL. */
    void (*forget)(void *state);
};

__attribute__((visibility("default"))) extern const struct jitscope_plugin jitscope_plugin;

#ifdef __cplusplus
}
#endif

#endif
