/* Random programs are assembled by GNU as, moved in pieces, and run beside their originals. */
#include <sys/mman.h>

#include "patch/file/assembled.h"
#include "rewrite/assembly.h"
#include "unit.h"

enum {
    PROGRAMS = 60,
    STEPS = 40,
    CONSTANTS = 4,
    FUEL = 50,
    LONGEST_GAP = 40 << 10, /* beyond the reach of every short branch */
    ROOM = 4 << 20,
    FAR = 64 << 20,
};

/*
 * A program mixes its first argument. In a step, @ is a later step, ^ an earlier one, % a constant
 * and ? a number from 1 to 31. Each way back uses up some of the second argument.
 */
#ifdef __x86_64__
static const char start[] = ".intel_syntax noprefix\nmov rax, rdi\n";
static const char end[] = "ret\nhelper: lea rax, [rax+rax*4]\nret\n";
static const char *const steps[] = {
    "add rax, ?",
    "rol rax, ?",
    "xor rax, [rip+%]",
    "imul rdx, [rip+%], ?\nadd rax, rdx",
    "lea rdx, [rip+%]\nsub rax, rdx",
    "movq xmm0, [rip+%]\nmovq rdx, xmm0\nadd rax, rdx",
    "cmp byte ptr [rip+%], ?\nadc rax, 0",
    "bt rax, ?\njc @",
    "test al, ?\n{disp32} jp @",
    "mov ecx, eax\nand ecx, 1\njrcxz 1f\nnot rax\n1:",
    "mov ecx, ?\n1: ror rax, 3\nloop 1b",
    "jmp @",
    "dec rsi\njg ^",
    "call helper",
};
#else
static const char start[] = "mov x9, x30\n";
static const char end[] = "ret x9\nhelper: add x0, x0, x0, lsl 2\nret\n.balign 8\n";
static const char *const steps[] = {
    "add x0, x0, ?",
    "ror x0, x0, ?",
    "ldr x2, %\neor x0, x0, x2",
    "ldrsw x2, %\nadd x0, x0, x2",
    "adr x2, %\nsub x0, x0, x2",
    "tbz x0, ?, @",
    "and x2, x0, 1\ncbnz x2, @",
    "and x2, x0, 31\ncmp x2, ?\nb.lo @",
    "b @",
    "subs x1, x1, 1\nb.gt ^",
    "bl helper",
};
#endif

static void append_step(GString *text, int number, GRand *random)
{
    g_string_append_printf(text, "step%d: ", number);
    for (const char *c = steps[g_rand_int_range(random, 0, G_N_ELEMENTS(steps))]; *c; c++) {
        if (*c == '@')
            g_string_append_printf(text, "step%d",
                                   g_rand_int_range(random, number, MIN(number + 6, STEPS)) + 1);
        else if (*c == '^')
            g_string_append_printf(text, "step%d", g_rand_int_range(random, 0, number + 1));
        else if (*c == '%')
            g_string_append_printf(text, "constant%d", g_rand_int_range(random, 0, CONSTANTS));
        else if (*c == '?')
            g_string_append_printf(text, "%d", g_rand_int_range(random, 1, 32));
        else
            g_string_append_c(text, *c);
    }
    g_string_append_c(text, '\n');
}

static struct assembled *invent(GRand *random)
{
    g_autoptr(GString) text = g_string_new(start);
    for (int number = 0; number < STEPS; number++)
        append_step(text, number, random);
    g_string_append_printf(text, "step%d: %s", STEPS, end);
    for (int number = 0; number < CONSTANTS; number++)
        g_string_append_printf(text, "constant%d: .long %u, %u\n", number, g_rand_int(random),
                               g_rand_int(random));
    g_autoptr(GError) error = NULL;
    struct assembled *program = assembled_create(arch_host(), text->str, "program", &error);
    assert_string_equal(error ? error->message : "", "");
    assert_int_equal(program->links->len, 0);
    return program;
}

/* Up to the first return: the helper and the constants stay where they are. */
static GArray *decode(const uint8_t *code)
{
    GArray *all = g_array_new(false, false, sizeof(struct instruction));
    for (struct instruction next = {0}; next.flow != FLOW_RETURN; code += next.length) {
        assert_true(arch_host()->instruction_set->decode(code, INSTRUCTION_MAX_LENGTH,
                                                         (uintptr_t)code, &next));
        g_array_append_val(all, next);
    }
    return all;
}

/* The label of the instruction at an address is `labels` plus its offset. */
static void move(struct assembly *assembly, const GArray *all, size_t index, uint32_t labels)
{
    const struct instruction *first = (const void *)all->data, *instruction = first + index;
    const struct instruction_operand *target = instruction_operand(instruction, OPERAND_TARGET);
    const uint8_t *bytes = (const uint8_t *)instruction->address;
    assembly_bind(assembly, labels + (instruction->address - first->address));
    if (target && instruction->flow != FLOW_CALL)
        assembly_redirect(assembly, instruction, bytes, target,
                          AT_LABEL(labels + (target->value - first->address)));
    else
        assembly_move(assembly, instruction, bytes);
}

/* The gap is filled with traps. */
static void jump_over_gap(struct assembly *assembly, size_t size)
{
    const struct instruction_mover *mover = arch_host()->mover;
    g_autofree uint8_t *traps = g_malloc(size);
    for (size_t i = 0; i < size; i++)
        traps[i] = mover->trap[i % mover->trap_size];
    uint32_t beyond = assembly_labels(assembly, 1);
    assembly_jump(assembly, AT_LABEL(beyond));
    assembly_insert(assembly, traps, size);
    assembly_bind(assembly, beyond);
}

static void scatter(const uint8_t *original, size_t size, uint8_t *copy, GRand *random)
{
    g_autoptr(GArray) all = decode(original);
    AUTO(assembly) assembly = assembly_create(arch_host());
    uint32_t labels = assembly_labels(assembly, size);
    for (size_t index = 0; index < all->len; index++) {
        int choice = g_rand_int_range(random, 0, 40);
        if (choice < 4)
            jump_over_gap(assembly, 4 * g_rand_int_range(random, 1, choice ? 40 : LONGEST_GAP / 4));
        else if (choice < 8)
            assembly_align(assembly, 16, 16);
        move(assembly, all, index, labels);
    }
    uint64_t copy_size = assembly_lay_out(assembly, (uintptr_t)copy);
    assert_in_range(copy_size, 1, ROOM);
    assert_true(assembly_emit(assembly, copy, NULL, NULL));
    __builtin___clear_cache((char *)copy, (char *)copy + copy_size);
}

static uint64_t run(const uint8_t *code, uint64_t input)
{
    return ((uint64_t(*)(uint64_t, int64_t))code)(input, FUEL);
}

UNIT_TEST(moved_code_computes_what_the_original_does)
{
    uint8_t *original = mmap(NULL, FAR + ROOM, PROT_READ | PROT_WRITE | PROT_EXEC,
                             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(original, MAP_FAILED);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < PROGRAMS; round++) {
        AUTO(assembled) program = invent(random);
        size_t size = program->bytes->len;
        memcpy(original, program->bytes->data, size);
        __builtin___clear_cache((char *)original, (char *)original + size);
        uint8_t *copy = original + (round % 2 ? FAR : size + -size % 4);
        scatter(original, size, copy, random);
        for (int i = 0; i < 20; i++) {
            uint64_t input = (uint64_t)g_rand_int(random) << 32;
            input |= g_rand_int(random);
            assert_int_equal(run(copy, input), run(original, input));
        }
    }
    munmap(original, FAR + ROOM);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(moved_code_computes_what_the_original_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
