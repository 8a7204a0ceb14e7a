/*
 * The Firefox Profiler's processed format, in a version that it upgrades on loading. Unlike its
 * other inputs, that has weights, lines and inlined calls, and does not pick names apart. Each
 * thread has tables of its own, stored by column, so only one thread's are held at a time.
 */
#include <inttypes.h>

#include "base/clock.h"
#include "base/containers/each.h"
#include "base/streams.h"
#include "export/export.h"
#include "export/firefox/head.h"
#include "export/firefox/tables.h"
#include "export/sums.h"
#include "profile/streams.h"
#include "view/json_stream.h"

enum {
    RESOURCE_LIBRARY = 1,
    PHASE_INSTANT = 0,
    PHASE_INTERVAL = 1,
};

/* A negative one is null. */
static void write_number(FILE *stream, int64_t number)
{
    if (number < 0)
        fputs("null", stream);
    else
        json_write_number(stream, number);
}

static void write_time(FILE *stream, uint64_t time)
{
    json_write_number(stream, time / MILLISECOND);
    putc_unlocked('.', stream);
    for (uint64_t unit = MILLISECOND / 10; unit >= MICROSECOND; unit /= 10)
        putc_unlocked('0' + time / unit % 10, stream);
}

/* These expect `stream`, and `count` for the length of the table. The row is `i`. */
#define TABLE(key) fprintf(stream, ",\n\"%s\":{\"length\":%zu", key, count)
#define COLUMN(key, statement) JSON_WRITE_ARRAY(stream, key, count, i, statement)
#define NUMBERS(key, number) COLUMN(key, write_number(stream, number))
#define CONSTANTS(key, text) COLUMN(key, fputs_unlocked(text, stream))

static void write_samples(struct firefox_tables *tables, const GArray *list, FILE *stream)
{
    size_t count = list->len;
    const struct thread_sample *samples = (const void *)list->data;
    bool has_times = tables->profile->info.has_times;
    TABLE("samples");
    NUMBERS("stack", firefox_tables_add(tables, &samples[i]));
    COLUMN("time", write_time(stream, has_times ? samples[i].time : i * MILLISECOND));
    const struct profile_stream *sampled = profile_chosen_stream(tables->profile);
    bool is_time = sampled && g_str_equal(sampled->unit, UNIT_NANOSECONDS);
    if (is_time)
        COLUMN("weight", write_time(stream, samples[i].weight));
    else
        NUMBERS("weight", samples[i].weight);
    fprintf(stream, ",\"weightType\":\"%s\"}",
            is_time                                             ? "tracing-ms"
            : sampled && g_str_equal(sampled->unit, UNIT_BYTES) ? "bytes"
                                                                : "samples");
}

static void write_stacks(const struct firefox_tables *tables, FILE *stream)
{
    size_t count = tables->stacks->len;
    TABLE("stackTable");
    NUMBERS("prefix", (int64_t)firefox_stack(tables, i)->prefix - 1);
    NUMBERS("frame", firefox_stack(tables, i)->frame);
    NUMBERS("category", firefox_frame(tables, firefox_stack(tables, i)->frame)->category);
    CONSTANTS("subcategory", "0");
    fputc('}', stream);
}

static void write_frames(const struct firefox_tables *tables, FILE *stream)
{
    size_t count = tables->frames->len;
    TABLE("frameTable");
    NUMBERS("func", firefox_frame(tables, i)->function);
    NUMBERS("line", (int64_t)firefox_frame(tables, i)->line ?: -1);
    NUMBERS("inlineDepth", firefox_frame(tables, i)->depth);
    NUMBERS("category", firefox_frame(tables, i)->category);
    CONSTANTS("subcategory", "0");
    CONSTANTS("address", "-1");
    static const char *const unused[] = {"nativeSymbol", "innerWindowID", "implementation",
                                         "column"};
    for (size_t key = 0; key < G_N_ELEMENTS(unused); key++)
        CONSTANTS(unused[key], "null");
    fputc('}', stream);
}

/* The strings are the markers' names, then the modules, then each function's label and file. */
static size_t label_string(const struct firefox_tables *tables, size_t function)
{
    return MARKER_KIND_COUNT + tables->profile->modules->len - 1 + 2 * function;
}

static void write_strings(const struct firefox_tables *tables, FILE *stream)
{
    const struct profile *profile = tables->profile;
    for (enum marker_kind kind = 0; kind < MARKER_KIND_COUNT; kind++) {
        const char *name = marker_kind_name(kind);
        fprintf(stream, "%s\"%c%s\"", kind ? "," : ",\n\"stringArray\":[", g_ascii_toupper(*name),
                name + 1);
    }
    for (uint32_t id = 1; id < profile->modules->len; id++) {
        g_autofree char *name = g_path_get_basename(profile_module(profile, id)->path);
        fputc(',', stream);
        json_write_string(stream, name);
    }
    for (uint32_t i = 0; i < tables->functions->len; i++) {
        fputc(',', stream);
        json_write_string(stream, firefox_function(tables, i)->label);
        fputc(',', stream);
        json_write_string(stream, firefox_function(tables, i)->file);
    }
    fputc(']', stream);
}

static bool is_generated(enum code_kind kind)
{
    return kind >= CODE_JIT && kind != CODE_STUB;
}

static void write_functions(const struct firefox_tables *tables, FILE *stream)
{
    size_t count = tables->functions->len;
    TABLE("funcTable");
    NUMBERS("name", label_string(tables, i));
    NUMBERS("fileName",
            *firefox_function(tables, i)->file ? (int64_t)label_string(tables, i) + 1 : -1);
    NUMBERS("lineNumber", (int64_t)firefox_function(tables, i)->function->line ?: -1);
    COLUMN("resource",
           fprintf(stream, "%d", (int)firefox_function(tables, i)->function->module - 1));
    /* Its "JavaScript" filter then keeps the program's own language, whichever that is. */
    CONSTANTS("isJS", is_generated(firefox_function(tables, i)->frame.kind) ? "true" : "false");
    CONSTANTS("relevantForJS", "false");
    CONSTANTS("columnNumber", "null");
    fputc('}', stream);
}

static void write_resources(const struct firefox_tables *tables, FILE *stream)
{
    size_t count = tables->profile->modules->len - 1;
    TABLE("resourceTable");
    NUMBERS("name", MARKER_KIND_COUNT + i);
    NUMBERS("lib", i);
    NUMBERS("type", RESOURCE_LIBRARY);
    CONSTANTS("host", "null");
    fputs("},\n\"nativeSymbols\":{\"length\":0,\"libIndex\":[],\"address\":[],\"name\":[],"
          "\"functionSize\":[]}",
          stream);
}

static void write_marker_data(const struct profile *profile, const struct profile_marker *marker,
                              FILE *stream)
{
    const struct profile_code *code = profile_code(profile, marker->code);
    fprintf(stream, "{\"type\":\"%s\"",
            marker->kind == MARKER_COMPILED ? "Compilation" : "Runtime");
    if (marker->kind != MARKER_COMPILED) {
        fprintf(stream, ",\"count\":%u,\"detail\":", marker->count);
        json_write_string(stream, marker->detail);
    }
    if (marker->code) {
        fputs(",\"function\":", stream);
        json_write_string(stream, profile_function(profile, code->function)->label);
        fputs(",\"tier\":", stream);
        json_write_string(stream, code->tier);
        fprintf(stream, ",\"address\":\"0x%" PRIx64 "\",\"size\":%" PRIu64, code->address,
                code->size);
    }
    fputc('}', stream);
}

static void list_marker(GHashTable *lists, struct profile_marker marker)
{
    GArray *list = g_hash_table_lookup(lists, GUINT_TO_POINTER(marker.pid));
    if (!list)
        g_hash_table_insert(lists, GUINT_TO_POINTER(marker.pid),
                            list = g_array_new(false, false, sizeof marker));
    g_array_append_val(list, marker);
}

/* From a pid to an array of its markers, with one for each function compiled while we watched. */
static GHashTable *list_markers(const struct profile *profile)
{
    GHashTable *lists = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    for (uint32_t id = 1; id < profile->codes->len; id++) {
        const struct profile_code *code = profile_code(profile, id);
        if (code->flags & PROFILE_CODE_GENERATED && is_generated(code->kind) && code->load_time)
            list_marker(lists, (struct profile_marker){MARKER_COMPILED, code->pid, code->load_time,
                                                       .code = id});
    }
    FOR_EACH_IN (profile->markers, struct profile_marker, marker)
        list_marker(lists, *marker);
    return lists;
}

/* The list may be NULL. */
static void write_markers(const struct profile *profile, const GArray *list, FILE *stream)
{
    size_t count = list ? list->len : 0;
    const struct profile_marker *markers = list ? (const void *)list->data : NULL;
    TABLE("markers");
    COLUMN("startTime", write_time(stream, markers[i].time));
    COLUMN("data", write_marker_data(profile, &markers[i], stream));
    NUMBERS("category", profile_code(profile, markers[i].code)->kind);
    NUMBERS("phase", markers[i].duration ? PHASE_INTERVAL : PHASE_INSTANT);
    NUMBERS("name", markers[i].kind);
    COLUMN("endTime", markers[i].duration
                          ? write_time(stream, markers[i].time + markers[i].duration)
                          : write_number(stream, -1));
    fputc('}', stream);
}

/* The viewer needs each tid to be unique, so a thread's further names get a text. */
static json_t *unique_tid(struct id_table *uses, uint32_t tid)
{
    uint32_t count = ++*id_table_slot(uses, tid, 0);
    return count == 1 ? json_integer(tid) : json_sprintf("%u.%u", tid, count);
}

/* `main` stands for the process, and has its markers. It takes `tid`. */
static void write_thread(struct firefox_tables *tables, const struct profile_thread *thread,
                         json_t *tid, const struct profile_thread *main, const GArray *samples,
                         GHashTable *markers, FILE *stream)
{
    g_autofree char *pid = g_strdup_printf("%u", thread->pid);
    const char *process_name =
        profile_process_name(tables->profile, thread - profile_thread(tables->profile, 0));
    fputc('{', stream);
    json_write_members(stream, json_pack("{ss ss ss so sb ss si sn si sn s[]}", "name",
                                         *thread->name ? thread->name : "all threads",
                                         "processName", process_name, "pid", pid, "tid", tid,
                                         "isMainThread", thread == main, "processType", "default",
                                         "processStartupTime", 0, "processShutdownTime",
                                         "registerTime", 0, "unregisterTime", "pausedRanges"));
    firefox_tables_restart(tables);
    write_samples(tables, samples, stream);
    write_stacks(tables, stream);
    write_frames(tables, stream);
    write_functions(tables, stream);
    write_resources(tables, stream);
    void *owner = GUINT_TO_POINTER(thread == main ? thread->pid : 0);
    write_markers(tables->profile, g_hash_table_lookup(markers, owner), stream);
    write_strings(tables, stream);
    fputc('}', stream);
}

static bool write_firefox(const struct profile *profile,
                          G_GNUC_UNUSED const struct export_options *options, FILE *stream,
                          G_GNUC_UNUSED GError **error)
{
    g_autoptr(GPtrArray) samples = samples_by_thread(profile);
    AUTO_CLEAR(id_table) mains = {0}; /* by pid: the main thread, or else the first one sampled */
    for (uint32_t id = 1; id < samples->len; id++) {
        const struct profile_thread *thread = profile_thread(profile, id);
        uint32_t main = id_table_get(&mains, thread->pid, 0);
        if (samples->pdata[id] && (!main || (thread->tid == thread->pid &&
                                             profile_thread(profile, main)->tid != thread->pid)))
            *id_table_slot(&mains, thread->pid, 0) = id;
    }
    AUTO_CLEAR(id_table) tids = {0};
    g_autoptr(GHashTable) markers = list_markers(profile);
    AUTO_CLEAR(firefox_tables) tables = firefox_tables_create(profile);
    fputc('{', stream);
    json_write_members(stream, firefox_head(profile));
    fputs(",\"threads\":[", stream);
    for (uint32_t id = 0, written = 0; id < samples->len; id++) {
        if (!samples->pdata[id])
            continue;
        const struct profile_thread *thread = profile_thread(profile, id);
        fputs(written++ ? ",\n" : "\n", stream);
        write_thread(&tables, thread, unique_tid(&tids, thread->tid),
                     profile_thread(profile, id_table_get(&mains, thread->pid, 0)),
                     samples->pdata[id], markers, stream);
    }
    fputs("]}\n", stream);
    return true;
}

const struct export_format format_firefox = {
    .name = "firefox",
    .extensions = {".firefox.json", ".firefox"},
    .write = write_firefox,
};
