/* The header of cover/instrument/probe_layout.h, and the ways in. The caller saves its link register. */
        .section .text.header, "ax"
        .globl probe_header
probe_header:
        .quad 0
        .long enter_lane - probe_header, start_program - probe_header
        .zero 56

        .macro registers operation
        \operation x0, x1, [sp]
        \operation x2, x3, [sp, 16]
        \operation x4, x5, [sp, 32]
        \operation x6, x7, [sp, 48]
        \operation x8, x9, [sp, 64]
        \operation x10, x11, [sp, 80]
        \operation x12, x13, [sp, 96]
        \operation x14, x15, [sp, 112]
        \operation x16, x17, [sp, 128]
        \operation x18, x30, [sp, 144]
        .endm

enter_lane:
        sub sp, sp, 160
        registers stp
        adr x0, probe_header
        bl probe_enter
        registers ldp
        add sp, sp, 160
start_program:
        ret

        .section .note.GNU-stack, "", %progbits
