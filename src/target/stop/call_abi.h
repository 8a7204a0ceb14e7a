/* How a processor makes system calls, as ptrace shows it. Each port in arch/ supplies one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    CALL_ARGUMENT_COUNT = 6,
    /* The result of a call that the thread will make again: the kernel's ERESTARTNOHAND. */
    CALL_RESTARTS = -514,
};

struct system_call {
    int64_t number;
    uint64_t arguments[CALL_ARGUMENT_COUNT];
};

/* A thread on its way out of a system call. */
struct call_exit {
    struct system_call call;
    int64_t result;
    uint64_t pc; /* after the instruction that made the call */
    uint64_t sp, flags;
};

/* `words` are the general registers of a stopped thread, in the set NT_PRSTATUS. */
struct call_abi {
    size_t words_size; /* a 32-bit thread has another */
    uint8_t pc_word, sp_word;
    uint8_t zeroed_words; /* so many, from the first, are 0 when a program starts */

    /* Sets the registers for an execve, and returns the eight bytes of code that then make it. */
    uint64_t (*prepare_exec)(uint64_t *words, const uint64_t arguments[3]);

    /* False if the thread is elsewhere. */
    bool (*read_exit)(pid_t tid, const uint64_t *words, struct call_exit *exit);
    void (*write_exit)(pid_t tid, uint64_t *words, const struct call_exit *exit);

    /* NULL, or recovers the first argument, which the result has replaced. */
    bool (*read_first_argument)(pid_t tid, uint64_t *argument);
    /*
     * NULL, or whether a signal handler may just have returned to this call, which its signal has
     * rightly ended. `is_argument_known` says that the first argument is certainly the call's own.
     */
    bool (*may_follow_handler)(pid_t tid, const uint64_t *words, const struct call_exit *exit,
                               bool is_argument_known);

    /* Writes the code of target/stop/call_stub.h, for `address`. False if `pc` is out of its reach.
     */
    bool (*encode_stub)(uint8_t *code, uint64_t address, uint64_t pc);
};
