#include "runtime/ruby/yjit.h"

#include <elf.h>

#include "arch/x86_64/x86_64.h"

#define OPEN_FRAME "\x49\x83\xed\x40\x4d\x89\x6c\x24\x10" /* sub r13, 64; mov [r12+16], r13 */
#define STORE_SEQUENCE "\x49\x89\x45\x10"                 /* mov [r13+16], rax */

enum {
    CONTEXT_REGISTER = X86_64_R12,
    FRAME_REGISTER,
    LARGEST_FRAME = 96, /* the return address, r13, r12, rbx, and what is spilled around a call */
    REACH = 80,         /* from one of those instructions to the other */
};

/* As ZJIT's code has, and YJIT's under --yjit-perf. The unwinder follows that by itself. */
static bool has_frame_pointer(const struct unwind_walk *walk)
{
    uint64_t pointer;
    return registers_get(&walk->registers, X86_64_RBP, &pointer) &&
           pointer - unwind_current(walk)->sp < LARGEST_FRAME;
}

/* Its methods call each other without native frames, and its frame holds no stale address. */
enum unwind_step yjit_step(void *ruby, struct unwind_walk *walk)
{
    if (walk->arch->elf_machine != EM_X86_64 ||
        code_of(unwind_current(walk)->image)->kind != CODE_UNKNOWN || has_frame_pointer(walk))
        return UNWIND_DECLINED;
    struct frame_rule rule = walk->arch->entry_rule;
    frame_rule_save(&rule, FRAME_REGISTER, -16);
    frame_rule_save(&rule, CONTEXT_REGISTER, -24);
    frame_rule_save(&rule, X86_64_RBX, -32);
    for (struct registers caller;
         rule.cfa_offset <= LARGEST_FRAME && unwind_apply_rule(walk, &rule, &caller);
         rule.cfa_offset += sizeof(uint64_t)) {
        const struct mapping *mapping = address_space_mapping(walk->space, caller.pc);
        if (mapping && mapping->elf && unwind_follows_call(walk, caller.pc))
            return mapping->elf == ((struct interpreter *)ruby)->file
                       ? unwind_return_to(walk, &caller)
                       : UNWIND_DECLINED;
    }
    return UNWIND_DECLINED;
}

bool yjit_is_building(const struct interpreter *ruby, const struct registers *registers,
                      uint64_t context, uint64_t frame)
{
    uint64_t own_context, own_frame;
    if (arch_host()->elf_machine != EM_X86_64 || ruby->layout->major != 3 ||
        ruby->layout->minor != 1 || !registers_get(registers, CONTEXT_REGISTER, &own_context) ||
        own_context != context || !registers_get(registers, FRAME_REGISTER, &own_frame))
        return false;
    if (own_frame != frame)
        return own_frame == frame + ruby_layout_of(ruby)->frame_size;
    uint8_t behind[REACH];
    if (!target_read(&ruby->target, registers->pc - REACH, behind, REACH))
        return false;
    const uint8_t *opening = memmem(behind, REACH, OPEN_FRAME, strlen(OPEN_FRAME));
    return opening &&
           !memmem(opening, behind + REACH - opening, STORE_SEQUENCE, strlen(STORE_SEQUENCE));
}
