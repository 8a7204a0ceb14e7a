#include "runtime/hotspot/compiler/obstacles.h"

#include "base/remarks.h"
#include "runtime/hotspot/vm/settings.h"

enum {

    HUGE_METHOD = 8000, /* bytes of bytecode; only a debug build has a flag for it */
    SAMPLES_FOR_EACH_LOOK = 32,
    MOST_MARKED = 4096,
    COMPILERS_RUN = 1,

    /* A method's flags, before JDK 21 and since. */
    FIRST_WITH_STATUS = 21,
    OLD_NOT_C2_COMPILABLE = 1 << 25, /* among its access flags */
    OLD_DONT_INLINE = 1 << 2,
    NOT_C2_COMPILABLE = 1 << 8,
    DONT_INLINE = 1 << 13,
};

void hotspot_obstacles_init(struct hotspot_obstacles *obstacles, const struct hotspot_vm *vm,
                            struct hotspot_methods *methods, struct runtime_process *process)
{
    *obstacles = (struct hotspot_obstacles){vm,
                                            methods,
                                            process,
                                            hotspot_flag_number(vm, "FreqInlineSize"),
                                            hotspot_flag_number(vm, "InlineSmallCode"),
                                            hotspot_flag_number(vm, "MaxInlineLevel"),
                                            hotspot_flag_is_on(vm, "Inline"),
                                            .marked = g_hash_table_new(NULL, NULL)};
    obstacles->state_address = hotspot_locate(vm, "_ZN13CompileBroker24_should_compile_new_jobsE");
}

void hotspot_obstacles_clear(struct hotspot_obstacles *obstacles)
{
    g_hash_table_unref(obstacles->marked);
}

/* The tables leave it out. It precedes the number of the method's intrinsic. */
static uint32_t status_of(const struct hotspot_vm *vm, uint64_t method)
{
    struct hotspot_field next = vm->layout.method_intrinsic;
    return next.size
               ? hotspot_read_number(vm, method + next.offset - sizeof(uint32_t), sizeof(uint32_t))
               : 0;
}

static char *find_inlining_obstacle(const struct hotspot_obstacles *obstacles,
                                    const struct hotspot_blob *blob)
{
    const struct hotspot_vm *vm = obstacles->vm;
    const struct hotspot_header *header = &blob->header;
    const struct hotspot_method *method = hotspot_methods_find_referenced(
        obstacles->methods, header->method, blob->presence.last_seen);
    uint64_t size = (header->stubs ?: header->code.end) - header->verified_entry;
    if (!method || !obstacles->largest_bytecode)
        return NULL;
    if (!obstacles->inlines)
        return g_strdup("inlining is off (-XX:-Inline)");
    if (method->bytecode_size > obstacles->largest_bytecode)
        return g_strdup_printf("hot method too big (%u bytes of bytecode; FreqInlineSize is %u)",
                               method->bytecode_size, obstacles->largest_bytecode);
    if (vm->version < FIRST_WITH_STATUS
            ? hotspot_read(vm, header->method, vm->layout.method_flags) & OLD_DONT_INLINE
            : status_of(vm, header->method) & DONT_INLINE)
        return g_strdup("don't inline by annotation");
    if (header->level == HOTSPOT_TOP_LEVEL && size > obstacles->largest_code)
        return g_strdup_printf(
            "already compiled into a big method (%u bytes; InlineSmallCode is %u)", (unsigned)size,
            obstacles->largest_code);
    return NULL;
}

static void note_deep_calls(const struct hotspot_obstacles *obstacles, struct code *code)
{
    for (size_t i = 0, count = code->notes ? code->notes->len : 0; i < count; i++) {
        struct code_note note = g_array_index(code->notes, struct code_note, i);
        if (note.kind != NOTE_PINNED || (!g_str_has_prefix(note.text, "static call") &&
                                         !g_str_has_suffix(note.text, "one target")))
            continue;
        unsigned depth = 0;
        for (uint32_t id = source_table_find(code->sources, note.offset); id; depth++)
            id = source_table_get(code->sources, id)->caller;
        if (obstacles->deepest && depth > obstacles->deepest)
            code_add_note(code, NOTE_COMMENT, note.offset, 0,
                          REMARK_NOT_INLINED "inlining too deep (MaxInlineLevel)");
    }
}

void hotspot_obstacles_note(const struct hotspot_obstacles *obstacles, struct hotspot_blob *blob)
{
    g_autofree char *obstacle =
        blob->header.is_osr ? NULL : find_inlining_obstacle(obstacles, blob);
    g_autofree char *text =
        obstacle ? g_strconcat(REMARK_CALLEE_NOT_INLINED, obstacle, NULL) : NULL;
    if (text)
        code_add_note(blob->code, NOTE_COMMENT, blob->header.verified_entry - blob->code->address,
                      0, text);
    if (blob->header.level == HOTSPOT_TRIVIAL_LEVEL)
        code_add_note(blob->code, NOTE_COMMENT, blob->header.verified_entry - blob->code->address,
                      0, REMARK_FINAL "it gathers no profile for C2");
    if (blob->header.level == HOTSPOT_TOP_LEVEL)
        note_deep_calls(obstacles, blob->code);
}

static const char *find_general_obstacle(const struct hotspot_obstacles *obstacles)
{
    const struct hotspot_vm *vm = obstacles->vm;
    /* A full cache also clears the flag, and then sets the state. */
    bool is_off =
        hotspot_flag_is_on(vm, "UseInterpreter") && !hotspot_flag_is_on(vm, "UseCompiler");
    uint32_t state;
    if (hotspot_copy(vm, obstacles->state_address, &state, sizeof state) && state != COMPILERS_RUN)
        return "the code cache is full";
    if (is_off)
        return "the compilers are off (-Xint)";
    uint32_t level = hotspot_flag_number(vm, "TieredStopAtLevel");
    return level > 0 && level < HOTSPOT_TOP_LEVEL ? "C2 is off (TieredStopAtLevel)" : NULL;
}

static char *find_own_obstacle(const struct hotspot_obstacles *obstacles, uint64_t address)
{
    const struct hotspot_vm *vm = obstacles->vm;
    const struct hotspot_method *method =
        hotspot_methods_find_running(obstacles->methods, address, obstacles->process->time);
    if (method && method->bytecode_size > HUGE_METHOD &&
        hotspot_flag_is_on(vm, "DontCompileHugeMethods"))
        return g_strdup_printf("huge method (%u bytes of bytecode; the limit is %d)",
                               method->bytecode_size, HUGE_METHOD);
    bool is_refused =
        vm->version < FIRST_WITH_STATUS
            ? hotspot_read(vm, address, vm->layout.method_access) & OLD_NOT_C2_COMPILABLE
            : status_of(vm, address) & NOT_C2_COMPILABLE;
    return method && is_refused ? g_strdup("made not compilable") : NULL;
}

static void mark(struct hotspot_obstacles *obstacles, struct code *code, uint64_t key,
                 const char *why)
{
    if (why && g_hash_table_size(obstacles->marked) < MOST_MARKED &&
        g_hash_table_add(obstacles->marked, (void *)key))
        runtime_mark(obstacles->process,
                     &(struct runtime_marker){MARKER_HELD_BACK, obstacles->process->time,
                                              .count = 1, .code = code, .detail = why});
}

void hotspot_obstacles_sample(struct hotspot_obstacles *obstacles, struct code *code,
                              uint64_t method)
{
    if (++obstacles->samples % SAMPLES_FOR_EACH_LOOK != 0)
        return;
    const char *general = find_general_obstacle(obstacles);
    g_autofree char *own = general || !method ? NULL : find_own_obstacle(obstacles, method);
    mark(obstacles, NULL, 0, general);
    mark(obstacles, code, method, own);
}
