/*
 * Numbers that equal addresses inside functions with jump tables, and jumps whose labels the
 * program can see. Nothing that it prints depends on where it is loaded.
 */
#include <stdio.h>

#define APART __attribute__((noinline, weak))

/* It lies at this address when it is linked for a fixed one. */
#define PLACE 0x1000000

volatile int sink;
long limit = PLACE + 64;
const long sizes[] = {PLACE + 68, PLACE + 72, PLACE + 76};

APART __attribute__((section(".placed"))) long pick(int choice)
{
    __asm__ volatile(".rept 256\nnop\n.endr");
    switch (choice) {
    case 0:
        return limit;
    case 1:
        return sizes[sink % 3];
    case 2:
        return PLACE + 68;
    case 3:
        return limit += sink;
    case 4:
        return sink * 7;
    case 5:
        return sink ^ 9;
    }
    return -1;
}

/* Its cases are too short to hold a jump each. */
APART char dense(unsigned choice)
{
    switch (choice) {
#define CASE(n) \
    case n: \
        __asm__ volatile("# " #n); \
        return (n) * (n) % 11;
        CASE(0) CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) CASE(7) CASE(8) CASE(9)
    }
    return 0;
}

APART int interpret(const char *code)
{
    static const struct {
        long weight;
        void *label;
    } steps[] = {{PLACE + 64, &&stop}, {2, &&add}, {3, &&twice}};
    static void *volatile last;
    int value = 0;
#define NEXT (last = steps[*code++ - '0'].label)
    goto *NEXT;
add:
    value += 1 + (last != &&add);
    goto *NEXT;
twice:
    value *= 2;
    goto *NEXT;
stop:
    return value + (last == &&stop) * 1000 + (steps[sink].weight == PLACE + 64) * 10000;
}

/* Data among the code, which would decode as instructions. */
extern const unsigned in_text[];
__asm__(".text\n.balign 16\nin_text:\n"
#ifdef __x86_64__
        ".long 0xc0ffc0ff, 0xc0ffc0ff, 0xc0ffc0ff, 0xc3c0ff50\n"
#else
        ".long 0x91000400, 0x91000400, 0x91000400, 0xd65f03c0\n"
#endif
);
const unsigned *volatile table = in_text;

int main(void)
{
    for (int i = 0; i < 10; i++)
        printf("%lx %d\n", pick(i), dense(i));
    printf("%d %x %x\n", interpret("112120"), table[0], table[1]);
}
