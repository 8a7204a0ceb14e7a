/* Go. The unwinder and the names use its table by themselves; this follows its changes of stack. */
#include "code/go/table.h"
#include "runtime/go/goroutine.h"
#include "runtime/runtime.h"
#include "unwind/site.h"

extern const struct runtime_adapter adapter_go;

struct go_process {
    struct runtime_process *process;
    struct script_reader *reader; /* NULL until a stack has needed it */
    bool lacks_goroutine;         /* the stack that was walked last did */
};

static const char *const saving_switches[] = {"runtime.systemstack", "runtime.asmcgocall",
                                              "runtime.morestack", NULL};
/* A goroutine that has called the first is no longer running. */
static const char *const roots[] = {"runtime.mcall", "runtime.clone", NULL};

static void *inspect_file(struct elf_image *file)
{
    return (void *)elf_image_go(file);
}

static void *mapped(G_GNUC_UNUSED void *shared, void *state, struct runtime_process *process,
                    G_GNUC_UNUSED const struct map_entry *entry, const struct mapping *mapping)
{
    if (state || !runtime_file_data(mapping, &adapter_go))
        return state;
    return g_memdup2(&(struct go_process){.process = process}, sizeof(struct go_process));
}

/* The rest of the walk says nothing of the thread's own stack, so it has its own accounts. */
static enum unwind_step walk_goroutine(struct unwind_walk *walk, struct stack_copy stack,
                                       const struct registers *registers, bool hides_first)
{
    struct unwind_walk rest = {walk->arch, walk->space, walk->hooks,           walk->tid,
                               walk->time, stack,       .frames = walk->frames};
    size_t first = walk->frames->len;
    rest.registers = *registers;
    rest.is_return = !hides_first;
    bool is_whole = unwind_stack(&rest);
    if (hides_first && walk->frames->len > first)
        g_array_remove_index(walk->frames, first);
    return is_whole ? UNWIND_ROOT : UNWIND_FAILED;
}

/* The function has its frame on `stack`, where the frame pointer shows it. */
static bool apply_by_frame_pointer(const struct unwind_walk *walk, struct stack_copy stack,
                                   struct frame_rule rule, struct registers *caller)
{
    const struct arch *arch = walk->arch;
    struct unwind_walk trial = {arch, walk->space, walk->hooks, .stack = stack,
                                .registers = walk->registers};
    uint64_t pointer;
    if (rule.cfa_offset > arch->entry_rule.cfa_offset) {
        if (!registers_get(&walk->registers, arch->frame_pointer, &pointer))
            return false;
        /* It points at the word below the return address. */
        registers_set(&trial.registers, arch->stack_pointer,
                      pointer + sizeof pointer - rule.return_offset - rule.cfa_offset);
    }
    rule.type = RULE_OFFSETS;
    return unwind_apply_rule(&trial, &rule, caller) && unwind_follows_call(&trial, caller->pc);
}

static enum unwind_step leave_stack(void *state, struct unwind_walk *walk)
{
    struct go_process *go = state;
    const struct unwind_frame *frame = unwind_current(walk);
    struct go_function function;
    if (!go_table_find(elf_image_go(elf_image_of(frame->image)), frame->address, &function))
        return UNWIND_DECLINED;
    struct cursor script = script_reader_open(go->reader, walk->script);
    struct go_goroutine goroutine = {0};
    cursor_copy(&script, &goroutine, sizeof goroutine);
    struct stack_copy other = {goroutine.start, script.next, cursor_left(&script)};
    struct frame_rule rule = site_of_frame(walk)->rule;
    struct registers caller = {.pc = goroutine.pc};
    bool is_root = g_strv_contains(roots, function.name);
    bool has_saved = g_strv_contains(saving_switches, function.name);

    if (is_root && walk->is_return)
        return UNWIND_ROOT;
    if (has_saved && other.size) {
        registers_set(&caller, walk->arch->stack_pointer, goroutine.sp);
        /* But for morestack they save the address of an empty function that stands for them. */
        return walk_goroutine(walk, other, &caller,
                              !g_str_equal(function.name, "runtime.morestack"));
    }
    if (other.size && apply_by_frame_pointer(walk, other, rule, &caller))
        return walk_goroutine(walk, other, &caller, false);
    if (!(has_saved && walk->is_return) && apply_by_frame_pointer(walk, walk->stack, rule, &caller))
        return unwind_return_to(walk, &caller);
    if (is_root)
        return UNWIND_ROOT;
    go->lacks_goroutine = true;
    return UNWIND_FAILED;
}

static struct script_reader *find_reader(void *state, G_GNUC_UNUSED const GArray *frames)
{
    struct go_process *go = state;
    if (!go->lacks_goroutine)
        return NULL;
    go->lacks_goroutine = false;
    if (!go->reader) {
        target_refresh(&go->process->target);
        go->reader = go_goroutine_reader_create(&go->process->target);
    }
    return go->reader;
}

static void finish(void *state, G_GNUC_UNUSED enum runtime_end end)
{
    struct go_process *go = state;
    g_clear_pointer(&go->reader, script_reader_release);
    g_free(go);
}

const struct runtime_adapter adapter_go = {
    .name = "go",
    .inspect_file = inspect_file,
    .mapped = mapped,
    .leave_stack = leave_stack,
    .script_reader = find_reader,
    .finish = finish,
};
