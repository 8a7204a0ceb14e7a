/* Assembly routines whose labels have no size, as NASM leaves them, among others with no name. */
#include "burn.h"

#if defined(__aarch64__)
#define SPIN "mov x9, 0x40000; 1: subs x9, x9, 1; b.ne 1b;"
#define JUMP "b "
#define JUMP_INDIRECTLY(to) "adr x9, " to "; br x9;"
#define SKIP_IF_ZERO(to) "cbz x0, " to ";"
#else
#define SPIN "mov $0x40000, %ecx; 1: dec %ecx; jnz 1b;"
#define JUMP "jmp "
#define JUMP_INDIRECTLY(to) "lea " to "(%rip), %rax; jmp *%rax;"
#define SKIP_IF_ZERO(to) "test %edi, %edi; jz " to ";"
#endif

#define LABEL(name) ".p2align 4; .globl " name "; " name ":"

/* clang-format off */
__asm__(".text;"
        LABEL("never_runs") "ret;"
        ".p2align 4; .Lneighbour:" SPIN "ret;"

        LABEL("jumps_far") JUMP ".Lshared;"
        ".p2align 4; .Lbetween:" SPIN "ret;"
        ".p2align 4; .Lshared: ret;"

        LABEL("returns_twice") SKIP_IF_ZERO("2f") "ret; .p2align 5; 3:" SPIN "ret; 2:" JUMP "3b;"
        LABEL("is_long") JUMP "2f; .rept 70000; nop; .endr; 2:" SPIN "ret;"
        LABEL("switches") SKIP_IF_ZERO("3f") JUMP_INDIRECTLY("2f") "2:" SPIN "3: ret;"

        LABEL("to_neighbour") JUMP ".Lneighbour;"
        LABEL("to_between") JUMP ".Lbetween;");
/* clang-format on */

void to_neighbour(int), to_between(int), returns_twice(int), is_long(int), switches(int);

#define CALLER(name, routine, argument) \
    KEPT void name(void) \
    { \
        for (double end = cpu_milliseconds() + 60; cpu_milliseconds() < end;) \
            routine(argument); \
    }

CALLER(calls_neighbour, to_neighbour, 0)
CALLER(calls_between, to_between, 0)
CALLER(calls_returns_twice, returns_twice, 0)
CALLER(calls_is_long, is_long, 0)
CALLER(calls_switches, switches, 1)

int main(void)
{
    calls_neighbour();
    calls_between();
    calls_returns_twice();
    calls_is_long();
    calls_switches();
}
