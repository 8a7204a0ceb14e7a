/*
 * The Firefox Profiler's processed format, in a version that it upgrades on loading. Unlike its
 * other inputs, that has weights, lines and inlined calls, and does not pick names apart. Each
 * thread has tables of its own, stored by column, so only one thread's are held at a time.
 */
#include <inttypes.h>

#include "base/clock.h"
#include "export/export.h"
#include "export/firefox/head.h"
#include "export/function_list.h"
#include "export/json_text.h"
#include "export/sums.h"
#include "view/json_values.h"

enum {
    RESOURCE_LIBRARY = 1,
    MARKER_INSTANT = 0
};

struct frame_row {
    uint32_t function, line, depth, category;
};

struct stack_row {
    uint32_t prefix; /* one more than its index; 0 at the root */
    uint32_t frame;
};

struct tables {
    const struct profile *profile;
    FILE *stream;
    struct function_list functions;
    GArray *frames, *stacks;
    struct id_table frame_ids, stack_ids, rows_of_stacks;
};

/* These two return one more than the row's index. */
static uint32_t push_row(struct tables *tables, uint32_t prefix, struct frame_row frame)
{
    uint32_t *frame_id =
        id_table_slot(&tables->frame_ids, (uint64_t)frame.function << 32 | frame.line,
                      frame.depth << 8 | frame.category);
    if (!*frame_id)
        *frame_id = g_array_append_val(tables->frames, frame)->len;
    struct stack_row row = {prefix, *frame_id - 1};
    uint32_t *id = id_table_slot(&tables->stack_ids, row.prefix, row.frame);
    if (!*id)
        *id = g_array_append_val(tables->stacks, row)->len;
    return *id;
}

static uint32_t row_of_stack(struct tables *tables, uint32_t stack)
{
    const struct profile *profile = tables->profile;
    g_autoptr(GArray) missing = g_array_new(false, false, sizeof stack);
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct frame));
    uint32_t row = 0;
    for (; stack && !(row = id_table_get(&tables->rows_of_stacks, stack, 0));
         stack = profile_stack(profile, stack)->caller)
        g_array_append_val(missing, stack);
    for (size_t i = missing->len; i-- > 0;) {
        stack = g_array_index(missing, uint32_t, i);
        frame_expand(profile, profile_stack(profile, stack)->location, g_array_set_size(frames, 0));
        for (uint32_t depth = 0; depth < frames->len; depth++) {
            const struct frame *frame = &g_array_index(frames, struct frame, depth);
            row = push_row(tables, row,
                           (struct frame_row){function_list_add(&tables->functions, frame),
                                              profile_source(profile, frame->source)->line, depth,
                                              frame->kind});
        }
        *id_table_slot(&tables->rows_of_stacks, stack, 0) = row;
    }
    return row;
}

static const struct stack_row *stack_row(const struct tables *tables, size_t index)
{
    return &g_array_index(tables->stacks, struct stack_row, index);
}

static const struct frame_row *frame_row(const struct tables *tables, size_t index)
{
    return &g_array_index(tables->frames, struct frame_row, index);
}

/* A thread that is not running shows as idle, which its innermost frame decides. */
static uint32_t row_of_sample(struct tables *tables, const struct profile_sample *sample)
{
    uint32_t row = row_of_stack(tables, sample->stack);
    if (!row || sample->state == THREAD_RUNNING)
        return row;
    struct frame_row frame = *frame_row(tables, stack_row(tables, row - 1)->frame);
    frame.category = FIREFOX_CATEGORY_IDLE;
    return push_row(tables, stack_row(tables, row - 1)->prefix, frame);
}

/* A negative one is null. */
static void write_number(FILE *stream, int64_t number)
{
    if (number < 0)
        fputs("null", stream);
    else
        fprintf(stream, "%" PRId64, number);
}

static void write_time(FILE *stream, uint64_t time)
{
    fprintf(stream, "%" PRIu64 ".%03" PRIu64, time / MILLISECOND, time % MILLISECOND / MICROSECOND);
}

/* These expect `stream`, and `count` for the length of the table. The row is `i`. */
#define TABLE(key) fprintf(stream, ",\n\"%s\":{\"length\":%zu", key, count)
#define COLUMN(key, statement) JSON_TEXT_ARRAY(stream, key, count, i, statement)
#define NUMBERS(key, number) COLUMN(key, write_number(stream, number))
#define CONSTANTS(key, text) COLUMN(key, fputs(text, stream))

static void write_samples(struct tables *tables, const GPtrArray *list)
{
    FILE *stream = tables->stream;
    size_t count = list->len;
    const struct profile_sample *const *samples = (const void *)list->pdata;
    bool has_times = tables->profile->info.has_times;
    TABLE("samples");
    NUMBERS("stack", (int64_t)row_of_sample(tables, samples[i]) - 1);
    COLUMN("time", write_time(stream, has_times ? samples[i]->time : i * MILLISECOND));
    NUMBERS("weight", samples[i]->weight);
    fputs(",\"weightType\":\"samples\"}", stream);
}

static void write_stacks(const struct tables *tables)
{
    FILE *stream = tables->stream;
    size_t count = tables->stacks->len;
    TABLE("stackTable");
    NUMBERS("prefix", (int64_t)stack_row(tables, i)->prefix - 1);
    NUMBERS("frame", stack_row(tables, i)->frame);
    NUMBERS("category", frame_row(tables, stack_row(tables, i)->frame)->category);
    CONSTANTS("subcategory", "0");
    fputc('}', stream);
}

static void write_frames(const struct tables *tables)
{
    FILE *stream = tables->stream;
    size_t count = tables->frames->len;
    TABLE("frameTable");
    NUMBERS("func", frame_row(tables, i)->function);
    NUMBERS("line", (int64_t)frame_row(tables, i)->line ?: -1);
    NUMBERS("inlineDepth", frame_row(tables, i)->depth);
    NUMBERS("category", frame_row(tables, i)->category);
    CONSTANTS("subcategory", "0");
    CONSTANTS("address", "-1");
    static const char *const unused[] = {"nativeSymbol", "innerWindowID", "implementation",
                                         "column"};
    for (size_t key = 0; key < G_N_ELEMENTS(unused); key++)
        CONSTANTS(unused[key], "null");
    fputc('}', stream);
}

/* The strings are the markers' name, then the modules, then each function's label and file. */
static size_t label_string(const struct tables *tables, size_t function)
{
    return tables->profile->modules->len + 2 * function;
}

static void write_strings(const struct tables *tables)
{
    const struct profile *profile = tables->profile;
    FILE *stream = tables->stream;
    fputs(",\n\"stringArray\":[\"Compiled\"", stream);
    for (uint32_t id = 1; id < profile->modules->len; id++) {
        g_autofree char *name = g_path_get_basename(profile_module(profile, id)->path);
        fputc(',', stream);
        json_text_value(stream, json_string(name));
    }
    for (uint32_t i = 0; i < tables->functions.functions->len; i++) {
        const struct listed_function *listed = function_list_get(&tables->functions, i);
        fputc(',', stream);
        json_text_members(stream, json_pack("[ss]", listed->label, listed->file));
    }
    fputc(']', stream);
}

static bool is_generated(enum code_kind kind)
{
    return kind >= CODE_JIT && kind != CODE_STUB;
}

static void write_functions(const struct tables *tables)
{
    FILE *stream = tables->stream;
    size_t count = tables->functions.functions->len;
    const struct listed_function *rows = (const void *)tables->functions.functions->data;
    TABLE("funcTable");
    NUMBERS("name", label_string(tables, i));
    NUMBERS("fileName", *rows[i].file ? (int64_t)label_string(tables, i) + 1 : -1);
    NUMBERS("lineNumber", (int64_t)rows[i].function->line ?: -1);
    COLUMN("resource", fprintf(stream, "%d", (int)rows[i].function->module - 1));
    /* Its "JavaScript" filter then keeps the program's own language, whichever that is. */
    CONSTANTS("isJS", is_generated(rows[i].frame.kind) ? "true" : "false");
    CONSTANTS("relevantForJS", "false");
    CONSTANTS("columnNumber", "null");
    fputc('}', stream);
}

static void write_resources(const struct tables *tables)
{
    FILE *stream = tables->stream;
    size_t count = tables->profile->modules->len - 1;
    TABLE("resourceTable");
    NUMBERS("name", i + 1);
    NUMBERS("lib", i);
    NUMBERS("type", RESOURCE_LIBRARY);
    CONSTANTS("host", "null");
    fputs("},\n\"nativeSymbols\":{\"length\":0,\"libIndex\":[],\"address\":[],\"name\":[],"
          "\"functionSize\":[]}",
          stream);
}

static json_t *describe_compilation(const struct profile *profile, const struct profile_code *code)
{
    return json_pack("{ss ss ss so sI}", "type", "Compilation", "function",
                     profile_function(profile, code->function)->label, "tier", code->tier,
                     "address", json_address(code->address), "size", (json_int_t)code->size);
}

/* A marker for each function that process `pid` compiled while we watched; none if `pid` is 0. */
static void write_markers(const struct tables *tables, uint32_t pid)
{
    g_autoptr(GPtrArray) list = g_ptr_array_new();
    for (uint32_t id = 1; pid && id < tables->profile->codes->len; id++) {
        struct profile_code *code = profile_code(tables->profile, id);
        if (code->pid == pid && is_generated(code->kind) && code->load_time)
            g_ptr_array_add(list, code);
    }
    FILE *stream = tables->stream;
    size_t count = list->len;
    const struct profile_code *const *codes = (const void *)list->pdata;
    TABLE("markers");
    COLUMN("startTime", write_time(stream, codes[i]->load_time));
    COLUMN("data", json_text_value(stream, describe_compilation(tables->profile, codes[i])));
    NUMBERS("category", codes[i]->kind);
    NUMBERS("phase", MARKER_INSTANT);
    CONSTANTS("name", "0");
    CONSTANTS("endTime", "null");
    fputc('}', stream);
}

/* `main` stands for the process, and has its markers. */
static void write_thread(const struct profile *profile, const struct profile_thread *thread,
                         const struct profile_thread *main, const GPtrArray *samples, FILE *stream)
{
    g_autofree char *pid = g_strdup_printf("%u", thread->pid);
    fputc('{', stream);
    json_text_members(stream, json_pack("{ss ss ss sI sb ss si sn si sn s[]}", "name",
                                        *thread->name ? thread->name : "all threads", "processName",
                                        main->name, "pid", pid, "tid", (json_int_t)thread->tid,
                                        "isMainThread", thread == main, "processType", "default",
                                        "processStartupTime", 0, "processShutdownTime",
                                        "registerTime", 0, "unregisterTime", "pausedRanges"));
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct frame_row));
    g_autoptr(GArray) stacks = g_array_new(false, false, sizeof(struct stack_row));
    struct tables tables = {profile, stream, function_list_create(profile), frames,
                            .stacks = stacks};
    write_samples(&tables, samples);
    write_stacks(&tables);
    write_frames(&tables);
    write_functions(&tables);
    write_resources(&tables);
    write_markers(&tables, thread == main ? thread->pid : 0);
    write_strings(&tables);
    fputc('}', stream);
    function_list_clear(&tables.functions);
    id_table_clear(&tables.frame_ids);
    id_table_clear(&tables.stack_ids);
    id_table_clear(&tables.rows_of_stacks);
}

static bool write_firefox(const struct profile *profile,
                          G_GNUC_UNUSED const struct export_options *options, FILE *stream,
                          G_GNUC_UNUSED GError **error)
{
    g_autoptr(GPtrArray) samples = samples_by_thread(profile);
    AUTO_CLEAR(id_table) mains = {0}; /* by pid: the main thread, or else the first one sampled */
    for (uint32_t id = 1; id < samples->len; id++) {
        const struct profile_thread *thread = profile_thread(profile, id);
        if (samples->pdata[id] &&
            (thread->tid == thread->pid || !id_table_get(&mains, thread->pid, 0)))
            *id_table_slot(&mains, thread->pid, 0) = id;
    }
    fputc('{', stream);
    json_text_members(stream, firefox_head(profile));
    fputs(",\"threads\":[", stream);
    for (uint32_t id = 0, written = 0; id < samples->len; id++) {
        if (!samples->pdata[id])
            continue;
        const struct profile_thread *thread = profile_thread(profile, id);
        fputs(written++ ? ",\n" : "\n", stream);
        write_thread(profile, thread, profile_thread(profile, id_table_get(&mains, thread->pid, 0)),
                     samples->pdata[id], stream);
    }
    fputs("]}\n", stream);
    return true;
}

const struct export_format format_firefox = {
    .name = "firefox",
    .extensions = {".firefox.json", ".firefox"},
    .write = write_firefox,
};
