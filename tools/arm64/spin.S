/*
 * Keeps the virtual machine's processor from sleeping, with the lowest priority. While it sleeps,
 * its clock follows the host's, and jumps when the host is busy.
 */
    .globl _start
_start:
    mov x0, 0
    mov x1, 5 /* SCHED_IDLE */
    str xzr, [sp]
    mov x2, sp
    mov x8, 119 /* sched_setscheduler */
    svc 0
1:  .rept 3
    nop
    .endr
    b 1b
