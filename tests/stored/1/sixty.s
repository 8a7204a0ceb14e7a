# jitscope-patch: 1
# function: sixty
# module: shares
# tier: native
# architecture: x86_64
#
# Edit the instructions, then run: jitscope patch FILE (-p PID | -- COMMAND)
# What is marked as pinned must stay as it is, and in its order.
# Hints in braces and .byte lines only keep an encoding: you may write plain text instead.
# A recording knows only some pins; patch checks them all.
#
# It lay at 0x12a0.

    .intel_syntax noprefix
    # shares.c:8
    mov edx, 0x5b8d80
    # burn.h:24, in burn_steps
    mov eax, 0x1
    # burn.h:26, in burn_steps
    movabs rcx, 0x5851f42d4c957f2d
    .byte 0x0f, 0x1f, 0x40, 0x00                    # nop
.L18:
    imul rax, rcx
    # burn.h:25, in burn_steps
    sub rdx, 0x1                                    # 100.0%
    jne .L18
    # shares.c:10
    ret

# The code as it was, by which patch sees what you changed. Keep it.
# original: eNotjFEKwyAQRP/3FHuAImtQanuG3qFoXMGSmGJMMLdvNP0ZmJnHEzEVnt7rkYqtmJZv5hArzMuO7OsNqWpn
# original: vKFrsX2RrVi3Yh4vwmgZ1ODV+ND3MHgQ7ih8HhQ63lNRSyIQL2meGOdtwtx8pwTWzWH2f/knMTYIMhf4AQYk
# original: MEg=
