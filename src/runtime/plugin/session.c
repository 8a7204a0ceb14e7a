#include "runtime/plugin/session.h"

#include "base/clock.h"
#include "unwind/caller_check.h"

struct plugin_session {
    struct jitscope_process view; /* first, so that the plug-in's pointer is ours */
    const struct jitscope_plugin *plugin;
    struct runtime_process *process;
    struct elf_image *file;
    uint64_t bias;
    void *state;
};

/* The origin of claimed code. */
struct claimed {
    const struct jitscope_plugin *plugin;
    uint64_t data;
    uint64_t checked_time; /* by the clock, which is ahead of the samples */
};

struct frame_view {
    struct jitscope_frame frame; /* first, likewise */
    struct unwind_walk *walk;
};

static uint64_t find_symbol(const struct jitscope_process *view, const char *name)
{
    const struct plugin_session *session = (const void *)view;
    return elf_image_locate(session->file, session->bias, name);
}

static bool read_memory(const struct jitscope_process *view, uint64_t address, void *buffer,
                        size_t size)
{
    const struct plugin_session *session = (const void *)view;
    return target_read(&session->process->target, address, buffer, size);
}

struct plugin_session *plugin_session_create(const struct jitscope_plugin *plugin,
                                             struct runtime_process *process,
                                             const struct mapping *file)
{
    struct plugin_session *session = g_new(struct plugin_session, 1);
    *session = (struct plugin_session){
        .view = {sizeof session->view, process->target.pid, file->elf->path, find_symbol,
                 read_memory},
        .plugin = plugin,
        .process = process,
        .file = image_retain(file->elf),
        .bias = file->bias,
    };
    session->state = plugin->recognize(&session->view);
    if (!session->state)
        g_clear_pointer(&session, plugin_session_destroy);
    return session;
}

struct plugin_session *plugin_session_fork(const struct plugin_session *parent,
                                           struct runtime_process *child)
{
    struct mapping file = {.elf = parent->file, .bias = parent->bias};
    return plugin_session_create(parent->plugin, child, &file);
}

void plugin_session_destroy(struct plugin_session *session)
{
    if (session->state && session->plugin->forget)
        session->plugin->forget(session->state);
    image_release(session->file);
    g_free(session);
}

const struct jitscope_plugin *plugin_session_plugin(const struct plugin_session *session)
{
    return session->plugin;
}

static bool ask(struct plugin_session *session, uint64_t address, struct jitscope_claim *claim)
{
    *claim = (struct jitscope_claim){.struct_size = sizeof *claim};
    if (!session->plugin->claim(session->state, address, claim))
        return false;
    if (claim->name && claim->start && address >= claim->start &&
        address - claim->start < claim->size)
        return true;
    runtime_warn(session->process->host,
                 "plug-in '%s' made a claim without a name, or for a range that does not hold the "
                 "address; mend its claim()",
                 session->plugin->name);
    return false;
}

static void release_claimed(void *claimed)
{
    g_free(claimed);
}

static void publish(struct plugin_session *session, const struct jitscope_claim *claim,
                    bool is_ambiguous)
{
    struct runtime_process *process = session->process;
    AUTO(code) code = code_create(CODE_JIT, claim->start, claim->size);
    code->module = g_intern_string(session->plugin->name);
    code->load_time = process->time;
    code->is_ambiguous = is_ambiguous;
    code_set_tier(code, claim->tier);
    code_set_function(code, (struct function_name){
                                .name = claim->name, .file = claim->file, .line = claim->line});
    struct claimed claimed = {session->plugin, claim->data, clock_now()};
    code->origin = (struct code_origin){NULL, release_claimed, g_memdup2(&claimed, sizeof claimed)};
    /* Its bytes are most likely to be there now. */
    code_complete(code, target_memory(&process->target));
    runtime_publish(process, code);
}

bool plugin_session_find_code(struct plugin_session *session, uint64_t address)
{
    struct jitscope_claim claim;
    if (!ask(session, address, &claim))
        return false;
    publish(session, &claim, false);
    return true;
}

/* NULL unless the code is from this session's plug-in. */
static struct claimed *claimed_of(const struct plugin_session *session, const struct code *code)
{
    struct claimed *claimed = code->origin.data;
    return code->origin.release == release_claimed && claimed->plugin == session->plugin ? claimed
                                                                                         : NULL;
}

/*
 * Nothing tells us when a JIT like this reuses an address, so we keep asking. Samples between two
 * answers that differ may be of either function, so they get an ambiguous copy of the new one.
 */
static void recheck(struct plugin_session *session, struct unwind_frame *frame)
{
    struct runtime_process *process = session->process;
    const struct code *code = code_of(frame->image);
    struct claimed *claimed = claimed_of(session, code);
    if (process->time < claimed->checked_time)
        return;
    claimed->checked_time = clock_now();
    struct jitscope_claim now;
    if (!ask(session, frame->address, &now))
        return;
    bool is_same = now.start == code->address && now.size == code->size &&
                   now.data == claimed->data && g_str_equal(now.name, code->function.name);
    if (is_same && !code->is_ambiguous)
        return;
    publish(session, &now, !is_same);
    frame->image = &address_space_code(&process->space, frame->address)->image;
}

static bool read_stack(const struct jitscope_frame *frame, uint64_t address, uint64_t *value)
{
    return unwind_read(((const struct frame_view *)frame)->walk, address, value);
}

static enum unwind_step return_to_caller(struct unwind_walk *walk,
                                         const struct jitscope_frame *frame)
{
    const struct arch *arch = walk->arch;
    struct registers caller = {.pc = frame->pc,
                               .known = frame->known_registers & arch->callee_saved};
    memcpy(caller.value, frame->registers, sizeof caller.value);
    uint64_t sp = frame->registers[arch->stack_pointer];
    registers_set(&caller, arch->stack_pointer, sp);
    if (!caller_check_description(walk, &caller))
        return UNWIND_DECLINED;
    return sp < unwind_current(walk)->sp ? UNWIND_FAILED : unwind_return_to(walk, &caller);
}

enum unwind_step plugin_session_step(struct plugin_session *session, struct unwind_walk *walk)
{
    struct unwind_frame *current = unwind_current(walk);
    if (!claimed_of(session, code_of(current->image)))
        return UNWIND_DECLINED;
    recheck(session, current);
    const struct code *code = code_of(current->image);
    const struct claimed *claimed = claimed_of(session, code);
    if (!claimed || !session->plugin->step)
        return UNWIND_DECLINED;

    struct frame_view view = {
        .frame = {sizeof view.frame, code->address, code->size, claimed->data, walk->registers.pc,
                  walk->is_return, .known_registers = walk->registers.known,
                  .read_stack = read_stack},
        .walk = walk,
    };
    G_STATIC_ASSERT(sizeof view.frame.registers == sizeof walk->registers.value);
    memcpy(view.frame.registers, walk->registers.value, sizeof view.frame.registers);
    switch (session->plugin->step(session->state, &view.frame)) {
    case JITSCOPE_FRAME_DECLINED:
        return UNWIND_DECLINED;
    case JITSCOPE_FRAME_CALLER:
        return return_to_caller(walk, &view.frame);
    case JITSCOPE_FRAME_ROOT:
        return UNWIND_ROOT;
    default:
        return UNWIND_FAILED;
    }
}
