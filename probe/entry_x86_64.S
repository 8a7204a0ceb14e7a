/* The header of cover/instrument/probe_layout.h, and the ways in from instrumented code. */
        .intel_syntax noprefix
        .section .text.header, "ax"
        .globl probe_header
probe_header:
        .quad 0
        .long enter_lane - probe_header, start_program - probe_header
        .zero 56

enter_lane:
        push rax
        lea rax, [rip + probe_header]
        add rax, [rax]
        cmp byte ptr gs:[rax + 8], 0    /* is_crowded: there is no lane to be had */
        jne 1f
        .irp register, rcx, rdx, rsi, rdi, r8, r9, r10, r11, rbp
        push \register
        .endr
        mov rbp, rsp
        and rsp, -16
        lea rdi, [rip + probe_header]
        call probe_enter
        mov rsp, rbp
        .irp register, rbp, r11, r10, r9, r8, rdi, rsi, rdx, rcx
        pop \register
        .endr
1:      pop rax
        ret

start_program:
        push rdx
        lea rdi, [rip + probe_header]
        call probe_start
        pop rdx
        ret

        .section .note.GNU-stack, "", @progbits
