/* See arch/stub.h. The slot's address is in rbx. */
#include <sys/syscall.h>

#define SIG_SETMASK 2
#define RED_ZONE 128

    .intel_syntax noprefix
    .section .rodata
    .globl stub_start, stub_clone, stub_restore, stub_call, stub_run_list, stub_map, stub_end
stub_start:

stub_clone:
    syscall
    test rax, rax
    jz .Lexit
stub_restore:
    mov eax, SYS_rt_sigprocmask
    mov edi, SIG_SETMASK
    mov rsi, rsp
    xor edx, edx
    mov r10d, 8
    syscall
    pop rax /* the mask */
    pop rax
    pop rcx
    pop rdx
    pop rsi
    pop rdi
    pop r8
    pop r9
    pop r10
    pop r11
    popfq
    ret RED_ZONE

stub_call:
    syscall
    mov [rbx], rax
stub_run_list:
    pop rax
    pop rdi
    pop rsi
    pop rdx
    pop r10
    pop r8
    pop r9
    pop rcx
    test rax, rax
    js .Lunmap
    syscall
    jmp stub_run_list

stub_map:
    syscall
    mov rdi, rax
.Lunmap:
    mov eax, SYS_munmap
    syscall
.Lexit:
    mov eax, SYS_exit
    xor edi, edi
    syscall
stub_end:

    .section .note.GNU-stack, "", %progbits
