/* A system call that aborts if it changes a register which inlined calls count on. */
#pragma once

#include <stdlib.h>
#include <sys/syscall.h>

static long raw_call(long number, const long arguments[6])
{
#if defined(__aarch64__)
    register long result __asm__("x0") = arguments[0], kept __asm__("x8") = number;
    register long b __asm__("x1") = arguments[1], c __asm__("x2") = arguments[2];
    register long d __asm__("x3") = arguments[3], e __asm__("x4") = arguments[4];
    register long f __asm__("x5") = arguments[5];
    __asm__ volatile("svc 0"
                     : "+r"(result), "+r"(kept), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f)
                     :
                     : "memory");
    long expected = kept == SYS_restart_syscall ? kept : number; /* the kernel's own doing */
#else
    register long result __asm__("rax") = number, kept __asm__("rdi") = arguments[0];
    register long b __asm__("rsi") = arguments[1], c __asm__("rdx") = arguments[2];
    register long d __asm__("r10") = arguments[3], e __asm__("r8") = arguments[4];
    register long f __asm__("r9") = arguments[5];
    __asm__ volatile("syscall"
                     : "+r"(result), "+r"(kept), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f)
                     :
                     : "rcx", "r11", "memory");
    long expected = arguments[0];
#endif
    if (kept != expected || b != arguments[1] || c != arguments[2] || d != arguments[3] ||
        e != arguments[4] || f != arguments[5])
        abort();
    return result;
}

#define CALL(name, ...) raw_call(SYS_##name, (const long[6]){__VA_ARGS__})
