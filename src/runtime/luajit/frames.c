#include "runtime/luajit/frames.h"

const struct luajit_frames *luajit_frames_for(const struct arch *arch)
{
    const struct luajit_frames *all[] = {&luajit_frames_x86_64, &luajit_frames_aarch64};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        if (all[i]->elf_machine == arch->elf_machine)
            return all[i];
    return NULL;
}

bool luajit_is_same_rule(const struct frame_rule *rule, const struct frame_rule *expected)
{
    size_t matches = 0;
    for (size_t i = 0; i < rule->saved_count; i++)
        for (size_t j = 0; j < expected->saved_count; j++)
            matches += rule->saved_register[i] == expected->saved_register[j] &&
                       rule->saved_offset[i] == expected->saved_offset[j];
    return rule->type == RULE_OFFSETS && rule->cfa_register == expected->cfa_register &&
           rule->cfa_offset == expected->cfa_offset && matches == expected->saved_count;
}

enum unwind_step luajit_step_by(struct unwind_walk *walk, struct frame_rule rule)
{
    struct registers caller;
    if (unwind_apply_rule(walk, &rule, &caller) && unwind_follows_call(walk, caller.pc))
        return unwind_return_to(walk, &caller);
    return walk->ran_out ? UNWIND_FAILED : UNWIND_DECLINED;
}
