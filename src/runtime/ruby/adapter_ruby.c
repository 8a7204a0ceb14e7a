/* CRuby. We read a thread's Ruby frames at the moment of each sample, with no flag. */
#include <elf.h>

#include "arch/x86_64/x86_64.h"
#include "runtime/ruby/frames.h"
#include "runtime/script/splice.h"

enum {
    YJIT_FRAME = 32,   /* on x86-64: the return address, r13, r12 and rbx */
    MOST_SPILLED = 64, /* around a call */
};

extern const struct runtime_adapter adapter_ruby;

static const struct language ruby_language = {
    "Ruby",
    RUBY_MODULE,
    "use Ruby 3.1 to 4.0, and from 3.3 on a build that has its symbols",
    .jit_distance = 4,
    .size = sizeof(struct interpreter),
    .read = ruby_frames_read,
};

static void *inspect_file(struct elf_image *file)
{
    return ruby_layout_read(file);
}

static void *mapped(G_GNUC_UNUSED void *shared, void *state, struct runtime_process *process,
                    G_GNUC_UNUSED const struct map_entry *entry, const struct mapping *mapping)
{
    const struct ruby_layout *layout = state ? NULL : runtime_file_data(mapping, &adapter_ruby);
    return layout ? interpreter_create(&ruby_language, process, mapping, &layout->base) : state;
}

/* As ZJIT's code has, and YJIT's under --yjit-perf. The unwinder follows that by itself. */
static bool has_frame_pointer(const struct unwind_walk *walk)
{
    uint64_t pointer;
    return registers_get(&walk->registers, X86_64_RBP, &pointer) &&
           pointer - unwind_current(walk)->sp < YJIT_FRAME + MOST_SPILLED;
}

/* YJIT's methods call each other without native frames, and hold no stale return address. */
static enum unwind_step step(void *state, struct unwind_walk *walk)
{
    const struct interpreter *ruby = state;
    if (walk->arch->elf_machine != EM_X86_64 ||
        code_of(unwind_current(walk)->image)->kind != CODE_UNKNOWN || has_frame_pointer(walk))
        return UNWIND_DECLINED;
    struct frame_rule rule = walk->arch->entry_rule;
    frame_rule_save(&rule, X86_64_R12 + 1, -16);
    frame_rule_save(&rule, X86_64_R12, -24);
    frame_rule_save(&rule, X86_64_RBX, -32);
    struct registers caller;
    for (rule.cfa_offset = YJIT_FRAME;
         rule.cfa_offset <= YJIT_FRAME + MOST_SPILLED && unwind_apply_rule(walk, &rule, &caller);
         rule.cfa_offset += sizeof(uint64_t)) {
        const struct mapping *mapping = address_space_mapping(walk->space, caller.pc);
        if (mapping && unwind_follows_call(walk, caller.pc))
            return mapping->elf == ruby->file ? unwind_return_to(walk, &caller) : UNWIND_DECLINED;
    }
    return UNWIND_DECLINED;
}

const struct runtime_adapter adapter_ruby = {
    .name = "ruby",
    .inspect_file = inspect_file,
    .free_file_data = g_free,
    .mapped = mapped,
    .fork = interpreter_fork,
    .step = step,
    .script_reader = interpreter_reader,
    .splice = interpreter_splice,
    .finish = interpreter_finish,
};
