/*
 * LuaJIT 2.1, which as distributions build it is stripped and announces nothing. Its interpreter is
 * known by its unwind entry, and a sample's registers lead to the running function and the traces.
 */
#include "base/clock.h"
#include "base/containers/each.h"
#include "code/elf/frames.h"
#include "runtime/luajit/aborts.h"
#include "runtime/luajit/callers.h"
#include "runtime/luajit/trace_code.h"
#include "runtime/luajit/traces.h"

#define CALLERS_SETTING "luajit.callers"
#define THOROUGH_INTERVAL (100 * MILLISECOND)

enum {
    SMALLEST_INTERPRETER = 8192,
    CALLBACK_PAGE = 4096,
    PROBES_FOR_EACH_POLL = 4,
};

/* The parts of the machine that are not traces. Their code is told apart by these tiers. */
static const char exit_tier[] = "trace exit", callback_tier[] = "callback";

struct luajit {
    struct runtime_process *process;
    const struct luajit_frames *frames;
    struct code *interpreter, *helper, *unread;
    struct script_reader *reader; /* NULL if the user wants no callers */
    struct luajit_extent exit_handler;
    struct luajit_functions *functions;
    struct luajit_traces *traces;
    struct luajit_aborts aborts;

    bool was_sampled; /* since the last poll */
    unsigned probes;  /* for code that we do not know, since then */
    uint64_t next_thorough, next_search, search_pause;
};

static struct code *create_part(enum code_kind kind, struct luajit_extent extent, const char *name,
                                const char *tier)
{
    struct code *code = code_create(kind, extent.start, extent.size);
    code_set_function(code, (struct function_name){.name = name});
    code->module = LUAJIT_MODULE;
    code->tier = tier;
    return code;
}

static void publish_stub(struct luajit *luajit, struct luajit_extent extent, const char *name,
                         const char *tier)
{
    AUTO(code) code = create_part(CODE_STUB, extent, name, tier);
    code->load_time = luajit->process->time;
    runtime_publish(luajit->process, code);
}

static struct code *read_interpreter(const struct luajit_frames *frames,
                                     const struct mapping *mapping)
{
    g_autoptr(GArray) extents = elf_unwind_extents(mapping->elf->elf);
    for (size_t i = 0; i < extents->len; i++) {
        const struct extent *extent = &g_array_index(extents, struct extent, i);
        uint64_t size = extent->end - extent->start;
        struct frame_rule rule;
        if (size < SMALLEST_INTERPRETER || size > CODE_MAX_BYTES ||
            !cfi_find_rule(elf_image_cfi(mapping->elf), extent->start, &rule) ||
            !frames->is_interpreter_rule(&rule))
            continue;
        struct code *code = create_part(CODE_INTERPRETED,
                                        (struct luajit_extent){extent->start + mapping->bias, size},
                                        "[LuaJIT interpreter]", NULL);
        void *bytes = g_malloc(size);
        code->bytes =
            g_bytes_new_take(bytes, elf_image_read(mapping->elf, extent->start, bytes, size));
        return code;
    }
    return NULL;
}

static struct luajit *create(struct runtime_process *process, const struct luajit_frames *frames,
                             struct code *interpreter, struct luajit_extent exit_handler)
{
    struct luajit *luajit = g_new(struct luajit, 1);
    *luajit = (struct luajit){
        .process = process,
        .frames = frames,
        .interpreter = image_retain(interpreter),
        .helper = code_create_stand_in(CODE_STUB, LUAJIT_MODULE, "[LuaJIT helper]"),
        .unread = code_create_stand_in(CODE_STUB, LUAJIT_MODULE, "[Lua callers not read]"),
        .exit_handler = exit_handler,
        .functions = luajit_functions_create(&process->space),
    };
    if (g_str_equal(runtime_option(process->host, CALLERS_SETTING), "on"))
        luajit->reader =
            luajit_capture_create(&process->target, frames,
                                  (struct luajit_extent){interpreter->address, interpreter->size});
    luajit->traces = luajit_traces_create(process, luajit->functions);
    return luajit;
}

extern const struct runtime_adapter adapter_luajit;

static void *recognize(struct elf_image *file)
{
    return elf_image_find_symbol(file, "luaJIT_setmode", true, &(uint64_t){0}) ? file : NULL;
}

static void *mapped(G_GNUC_UNUSED void *shared, void *state, struct runtime_process *process,
                    G_GNUC_UNUSED const struct map_entry *entry, const struct mapping *mapping)
{
    if (state || !runtime_file_data(mapping, &adapter_luajit))
        return state;
    const struct luajit_frames *frames = luajit_frames_for(mapping->elf->arch);
    AUTO(code) interpreter = frames ? read_interpreter(frames, mapping) : NULL;
    struct luajit_extent exit_handler;
    if (!interpreter || !frames->find_exit_handler(interpreter, &exit_handler)) {
        runtime_warn(process->host,
                     "%s holds a LuaJIT whose layout is not known, so its traces have no names; "
                     "run it on LuaJIT 2.1 with 64-bit references, as distributions build it",
                     mapping->elf->path);
        return NULL;
    }
    struct luajit *luajit = create(process, frames, interpreter, exit_handler);
    interpreter->load_time = process->time;
    runtime_publish(process, interpreter);
    publish_stub(luajit, exit_handler, "[LuaJIT trace exit]", exit_tier);
    return luajit;
}

static void *fork_state(void *state, struct runtime_process *child)
{
    const struct luajit *parent = state;
    struct luajit *luajit =
        create(child, parent->frames, parent->interpreter, parent->exit_handler);
    luajit_traces_inherit(luajit->traces, parent->traces);
    return luajit;
}

static void list_code(void *state)
{
    struct luajit *luajit = state;
    luajit_traces_search(luajit->traces);
    luajit_traces_refresh(luajit->traces, true);
}

/* Without samples, only a search finds a universe. It is repeated ever more rarely. */
static void search_now_and_then(struct luajit *luajit)
{
    if (clock_now() < luajit->next_search)
        return;
    bool is_found = luajit_traces_search(luajit->traces);
    luajit->search_pause = is_found ? UINT64_MAX / 2 : 2 * luajit->search_pause + MILLISECOND;
    luajit->next_search = clock_now() + luajit->search_pause;
}

static void poll_traces(void *state)
{
    struct luajit *luajit = state;
    bool wants_all = runtime_options(luajit->process->host)->wants_all_code;
    if (wants_all)
        search_now_and_then(luajit);
    luajit_functions_doubt(luajit->functions);
    if (wants_all || luajit->was_sampled)
        luajit_traces_refresh(luajit->traces, false);
    luajit_aborts_poll(&luajit->aborts, luajit->process, luajit->functions);
    luajit->was_sampled = false;
    luajit->probes = 0;
}

static bool is_known(const struct luajit *luajit, uint64_t address)
{
    return address_space_code(&luajit->process->space, address);
}

static void find_stub(struct luajit *luajit, uint64_t address)
{
    const struct target *target = &luajit->process->target;
    struct luajit_extent stubs, page = {address - address % CALLBACK_PAGE, CALLBACK_PAGE};
    uint64_t entry;
    if (luajit->frames->find_exit_stubs(target, address, luajit->exit_handler.start, &stubs))
        publish_stub(luajit, stubs, "[LuaJIT trace exit]", exit_tier);
    else if (target_read(target, page.start + luajit->frames->callback_entry_offset, &entry,
                         sizeof entry) &&
             entry - luajit->interpreter->address < luajit->interpreter->size)
        publish_stub(luajit, page, "[LuaJIT callback]", callback_tier);
}

/* Another JIT in the process, such as PCRE's, would have us here for each of its samples. */
static void find_code(void *state, uint64_t address)
{
    struct luajit *luajit = state;
    if (luajit->probes++ >= PROBES_FOR_EACH_POLL)
        return;
    luajit_traces_refresh(luajit->traces, false);
    if (!is_known(luajit, address))
        find_stub(luajit, address);
    if (!is_known(luajit, address) && luajit->process->time >= luajit->next_thorough) {
        luajit->next_thorough = luajit->process->time + THOROUGH_INTERVAL;
        luajit_traces_refresh(luajit->traces, true);
    }
}

/* The first sample in a universe's traces is where we learn of that universe. */
static struct code *identify(struct luajit *luajit, struct unwind_walk *walk)
{
    struct unwind_frame *frame = unwind_current(walk);
    uint64_t dispatch;
    if (luajit->probes <= PROBES_FOR_EACH_POLL &&
        registers_get(&walk->registers, luajit->frames->dispatch_register, &dispatch) &&
        luajit_traces_adopt(luajit->traces, dispatch + luajit->frames->dispatch_distance)) {
        luajit_traces_refresh(luajit->traces, false);
        struct code *code = address_space_code(walk->space, frame->address);
        if (code)
            frame->image = &code->image;
    }
    return code_of(frame->image);
}

static enum unwind_step step_interpreter(struct luajit *luajit, struct unwind_walk *walk)
{
    uint64_t next = 0, dispatch = 0;
    registers_get(&walk->registers, luajit->frames->dispatch_register, &dispatch);
    registers_get(&walk->registers, luajit->frames->bytecode_register, &next);
    bool in_frame = false, in_helper = false;
    enum unwind_step result = luajit->frames->step_interpreter(walk, &in_frame, &in_helper);
    if (result == UNWIND_DECLINED)
        return result;

    struct unwind_frame *frame = unwind_current(walk);
    struct luajit_place place;
    if (in_helper) {
        frame->image = &luajit->helper->image;
        frame->address = 0;
    } else if (in_frame && next &&
               luajit_functions_locate(luajit->functions, next - LUAJIT_INSTRUCTION_SIZE, &place)) {
        frame->image = &place.function->image;
        frame->address = place.index;
        luajit_aborts_add(&luajit->aborts, dispatch + luajit->frames->dispatch_distance);
    }
    return result;
}

static enum unwind_step step_over(struct luajit *luajit, struct unwind_walk *walk,
                                  struct code *code)
{
    if (code == luajit->interpreter)
        return step_interpreter(luajit, walk);
    if (luajit_trace_of(code))
        return luajit->frames->step_trace(walk, luajit_trace_of(code));
    return code->tier == exit_tier ? luajit->frames->step_exit(walk) : UNWIND_DECLINED;
}

static enum unwind_step step(void *state, struct unwind_walk *walk)
{
    struct luajit *luajit = state;
    struct code *code = code_of(unwind_current(walk)->image);
    if (code->kind == CODE_UNKNOWN)
        code = identify(luajit, walk);
    luajit->was_sampled = true;
    if (code->tier == callback_tier)
        return luajit->frames->step_callback_stub(walk);
    enum unwind_step result = step_over(luajit, walk, code);
    struct unwind_frame frame = *unwind_current(walk);
    if (result == UNWIND_CALLER && frame.image != &luajit->helper->image)
        g_array_append_vals(
            walk->frames,
            &(struct unwind_frame){&luajit->unread->image, 0, frame.pc, .sp = frame.sp}, 1);
    return result;
}

static struct script_reader *script_reader(void *state, const GArray *frames)
{
    const struct luajit *luajit = state;
    FOR_EACH_IN (frames, struct unwind_frame, frame)
        if (frame->image == &luajit->unread->image)
            return luajit->reader;
    return NULL;
}

static void splice_callers(void *state, GArray *frames, struct cursor script)
{
    const struct luajit *luajit = state;
    struct luajit_splicer splicer = {&luajit->process->target, luajit->frames, luajit->functions,
                                     luajit->interpreter, luajit->unread};
    luajit_splice(&splicer, frames, script_reader_open(luajit->reader, script));
}

static void finish(void *state, G_GNUC_UNUSED enum runtime_end end)
{
    struct luajit *luajit = state;
    luajit_aborts_clear(&luajit->aborts);
    luajit_traces_destroy(luajit->traces);
    luajit_functions_destroy(luajit->functions);
    image_release(luajit->interpreter);
    image_release(luajit->helper);
    image_release(luajit->unread);
    g_clear_pointer(&luajit->reader, script_reader_release);
    g_free(luajit);
}

const struct runtime_adapter adapter_luajit = {
    .name = "luajit",
    .settings =
        (const struct runtime_setting[]){
            {CALLERS_SETTING, "on|off",
             "Read Lua's callers at each sample, or show the innermost function alone"},
            {0},
        },
    .inspect_file = recognize,
    .mapped = mapped,
    .fork = fork_state,
    .poll = poll_traces,
    .find_code = find_code,
    .list_code = list_code,
    .step = step,
    .script_reader = script_reader,
    .splice = splice_callers,
    .finish = finish,
};
