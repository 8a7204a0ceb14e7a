/*
 * LuaJIT keeps no line for an instruction. It knows where the interpreter would resume from each
 * snapshot, but the code up to the next one may come from many lines and functions. So those places
 * are notes in the listing, and no sample is charged to them.
 */
#include "runtime/luajit/trace_code.h"

#include <string.h>

enum {
    MAX_SNAPSHOTS = 4096
};

static void release_trace(void *trace)
{
    g_free(trace);
}

const struct luajit_trace *luajit_trace_of(const struct code *code)
{
    return code && code->origin.release == release_trace ? code->origin.data : NULL;
}

/* Releases before 2021 have other snapshots, without offsets. */
static bool are_ordered(const struct luajit_trace *trace, const struct luajit_snapshot *snapshots)
{
    for (size_t i = 1; i < trace->snapshot_count; i++)
        if (snapshots[i].code_offset < snapshots[i - 1].code_offset)
            return false;
    return snapshots[0].code_offset == 0;
}

static void note_snapshots(struct code *code, const struct luajit_trace *trace,
                           const struct target *target, struct luajit_functions *functions)
{
    size_t count = trace->snapshot_count;
    if (count == 0 || count > MAX_SNAPSHOTS)
        return;
    g_autofree struct luajit_snapshot *snapshots = g_new(struct luajit_snapshot, count);
    if (!target_read(target, trace->snapshots, snapshots, count * sizeof *snapshots) ||
        !are_ordered(trace, snapshots))
        return;
    for (size_t i = 0; i < count && snapshots[i].code_offset < code->size; i++) {
        uint64_t index = (uint64_t)snapshots[i].map_index + snapshots[i].entry_count, word;
        struct luajit_place place;
        bool is_empty = i + 1 < count && snapshots[i + 1].code_offset == snapshots[i].code_offset;
        if (is_empty ||
            !target_read(target, trace->map + index * sizeof(uint32_t), &word, sizeof word) ||
            !luajit_functions_locate(functions, word >> 8, &place) || !place.line)
            continue;
        const char *file = place.function->function.file, *slash = strrchr(file, '/');
        g_autofree char *text =
            g_strdup_printf("snapshot %zu: exits resume at %s:%u", i,
                            slash && *file == '/' ? slash + 1 : file, place.line);
        code_add_note(code, NOTE_COMMENT, snapshots[i].code_offset, 0, text);
    }
}

static void name_trace(struct code *code, const struct luajit_trace *trace,
                       struct luajit_functions *functions)
{
    g_autofree char *title =
        trace->root ? g_strdup_printf("trace %u, a side of %u", trace->number, trace->root)
                    : g_strdup_printf("trace %u", trace->number);
    code_add_note(code, NOTE_LABEL, 0, 0, title);
    if (trace->loop_offset && trace->loop_offset < code->size)
        code_add_note(code, NOTE_LABEL, trace->loop_offset, 0, "loop");

    struct function_name function = {.name = title};
    struct luajit_place start;
    if (luajit_functions_locate(functions, trace->start_pc, &start)) {
        function = start.function->function;
        function.line = start.line;
    }
    code_set_function(code, function);
}

struct code *luajit_trace_create_code(const struct luajit_trace *trace, const struct target *target,
                                      struct luajit_functions *functions)
{
    AUTO(code) code = code_create(CODE_OPTIMIZED, trace->code, trace->code_size);
    code->module = LUAJIT_MODULE;
    code->tier = trace->root ? "side trace" : "trace";
    code->origin =
        (struct code_origin){.release = release_trace, .data = g_memdup2(trace, sizeof *trace)};
    code_complete(code, target_memory(target));
    if (!code->bytes)
        return NULL;
    name_trace(code, trace, functions);
    note_snapshots(code, trace, target, functions);
    return g_steal_pointer(&code);
}
