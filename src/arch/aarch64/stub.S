/* See arch/stub.h. The slot's address is in x19. */
#include <sys/syscall.h>

    .section .rodata
    .globl stub_start, stub_clone, stub_restore, stub_call, stub_run_list, stub_map, stub_end
    .balign 4
stub_start:

stub_clone:
    svc #0
    cbz x0, .Lexit
stub_restore:
    mov x8, #SYS_rt_sigreturn
    svc #0

stub_call:
    svc #0
    str x0, [x19]
stub_run_list:
    ldp x8, x0, [sp], #16
    ldp x1, x2, [sp], #16
    ldp x3, x4, [sp], #16
    ldr x5, [sp], #16
    tbnz x8, #63, .Lunmap
    svc #0
    b stub_run_list

stub_map:
    svc #0
.Lunmap:
    mov x8, #SYS_munmap
    svc #0
.Lexit:
    mov x8, #SYS_exit
    mov x0, #0
    svc #0
stub_end:

    .section .note.GNU-stack, "", %progbits
