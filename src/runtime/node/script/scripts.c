#include "runtime/node/script/scripts.h"

#include "base/containers/each.h"
#include "base/containers/search.h"
#include "runtime/node/heap/strings.h"
#include "runtime/node/script/map_loader.h"

enum {
    LONGEST_NAME = 4096,
    MOST_WAITS = 200,
    WAIT_MICROSECONDS = 500,
    LONGEST_URL = 256 << 20,
    MOST_KEPT = 2048,  /* a program may make scripts without end */
    NAME_DISTANCE = 4, /* in segments, from a function's name to its parameters */
};

struct v8_script {
    const struct v8 *v8;
    uint64_t object; /* where it was when last asked for */
    char *file;
    int32_t line_offset, column_offset;
    GArray *line_starts; /* of uint32_t; empty if the source cannot be read */
    struct source_map *map;
};

struct v8_scripts {
    const struct v8 *v8;
    GHashTable *by_id;
    GArray *new_ids;
};

struct line_count {
    GArray *starts;
    uint32_t position;
    bool follows_return;
};

static void destroy_script(void *pointer)
{
    struct v8_script *script = pointer;
    g_free(script->file);
    g_array_unref(script->line_starts);
    g_clear_pointer(&script->map, source_map_destroy);
    g_free(script);
}

struct v8_scripts *v8_scripts_create(const struct v8 *v8)
{
    struct v8_scripts *scripts = g_new(struct v8_scripts, 1);
    *scripts = (struct v8_scripts){v8, g_hash_table_new_full(NULL, NULL, NULL, destroy_script),
                                   g_array_new(false, false, sizeof(int32_t))};
    return scripts;
}

void v8_scripts_destroy(struct v8_scripts *scripts)
{
    g_hash_table_unref(scripts->by_id);
    g_array_unref(scripts->new_ids);
    g_free(scripts);
}

static void start_line(struct line_count *count, size_t after)
{
    g_array_append_vals(count->starts, &(uint32_t){count->position + after + 1}, 1);
}

static void count_any_lines(struct line_count *count, struct v8_text piece)
{
    const gunichar2 line_separator = 0x2028, paragraph_separator = 0x2029;
    for (size_t i = 0; i < piece.count; i++) {
        gunichar2 unit = v8_text_at(piece, i);
        if (unit == '\n' && count->follows_return)
            g_array_set_size(count->starts, count->starts->len - 1);
        if (unit == '\n' || unit == '\r' || unit == line_separator || unit == paragraph_separator)
            start_line(count, i);
        count->follows_return = unit == '\r';
    }
}

/* Bundles run to tens of megabytes, and nearly all have only newlines. */
static void count_lines(void *context, struct v8_text piece)
{
    struct line_count *count = context;
    const uint8_t *end = piece.bytes + piece.count;
    if (piece.width > 1 || count->follows_return || memchr(piece.bytes, '\r', piece.count))
        count_any_lines(count, piece);
    else
        for (const uint8_t *at = piece.bytes; (at = memchr(at, '\n', end - at)); at++)
            start_line(count, at - piece.bytes);
    count->position += piece.count;
}

static GArray *read_line_starts(const struct v8 *v8, uint64_t source)
{
    struct line_count count = {.starts =
                                   g_array_set_size(g_array_new(false, true, sizeof(uint32_t)), 1)};
    int64_t length = v8_string_length(v8, source);
    if (length < 0 || !v8_string_visit(v8, source, 0, length, count_lines, &count))
        g_array_set_size(count.starts, 0);
    return count.starts;
}

/* For as long as a scavenge lasts, a large young string has its own address in place of its map. */
static GArray *await_line_starts(const struct v8 *v8, uint64_t script)
{
    GArray *starts = read_line_starts(v8, v8_field(v8, script, V8_SCRIPT_SOURCE));
    for (int waits = 0; starts->len == 0 && waits < MOST_WAITS; waits++) {
        g_usleep(waits ? WAIT_MICROSECONDS : 0);
        remote_memory_forget(v8->process->memory);
        uint64_t source = v8_field(v8, script, V8_SCRIPT_SOURCE), map = v8_word(v8, source - 1);
        g_array_unref(starts);
        starts = read_line_starts(v8, source);
        if (!map || v8_is_object(map))
            break;
    }
    return starts;
}

/* Code that was evaluated may name itself in a comment. ES modules are known by their URLs. */
static char *read_file(const struct v8 *v8, uint64_t object)
{
    g_autofree char *name = v8_string(v8, v8_field(v8, object, V8_SCRIPT_NAME), LONGEST_NAME);
    if (!name || !*name) {
        g_free(name);
        name = v8_string(v8, v8_field(v8, object, v8->layout->release.script_url), LONGEST_NAME);
    }
    if (name && g_str_has_prefix(name, "file:")) {
        name[strcspn(name, "?#")] = '\0';
        return source_map_resolve(NULL, name);
    }
    return name && *name ? g_steal_pointer(&name) : NULL;
}

static struct source_map *read_map(const struct v8_script *script)
{
    const struct v8 *v8 = script->v8;
    if (g_str_equal(runtime_option(v8->process->host, NODE_SOURCE_MAPS), "off"))
        return NULL;
    uint64_t string = v8_field(v8, script->object, v8->layout->release.script_url + V8_WORD);
    g_autofree char *url = v8_string(v8, string, LONGEST_URL);
    return url && *url ? source_map_load(v8->process, script->file, url) : NULL;
}

static struct v8_script *read_script(const struct v8 *v8, uint64_t object)
{
    struct v8_script *script = g_new(struct v8_script, 1);
    *script = (struct v8_script){
        .v8 = v8,
        .object = object,
        .file = read_file(v8, object),
        .line_offset = v8_smi(v8_field(v8, object, V8_SCRIPT_LINE_OFFSET)),
        .column_offset = v8_smi(v8_field(v8, object, V8_SCRIPT_COLUMN_OFFSET)),
        .line_starts = await_line_starts(v8, object),
    };
    script->map = read_map(script);
    return script;
}

struct v8_script *v8_scripts_get(struct v8_scripts *scripts, uint64_t object)
{
    const struct v8 *v8 = scripts->v8;
    if (!v8_is(v8, object, v8->layout->types.script))
        return NULL;
    int32_t id = v8_smi(v8_field(v8, object, V8_SCRIPT_ID));
    struct v8_script *script = g_hash_table_lookup(scripts->by_id, GINT_TO_POINTER(id));
    if (!script) {
        script = read_script(v8, object);
        g_hash_table_insert(scripts->by_id, GINT_TO_POINTER(id), script);
        g_array_append_val(scripts->new_ids, id);
    }
    script->object = object;
    return script;
}

static gboolean is_cheap(G_GNUC_UNUSED void *id, void *script, G_GNUC_UNUSED void *context)
{
    return !((const struct v8_script *)script)->file;
}

void v8_scripts_settle(struct v8_scripts *scripts, bool was_sound)
{
    FOR_EACH_IN (scripts->new_ids, int32_t, id)
        if (!was_sound)
            g_hash_table_remove(scripts->by_id, GINT_TO_POINTER(*id));
    g_array_set_size(scripts->new_ids, 0);
    if (g_hash_table_size(scripts->by_id) > MOST_KEPT &&
        g_hash_table_foreach_remove(scripts->by_id, is_cheap, NULL) < MOST_KEPT / 4)
        g_hash_table_remove_all(scripts->by_id);
}

/* In the script's own text, from 0. Its line table must not be empty. */
static struct v8_place find_in_text(const struct v8_script *script, uint32_t position)
{
    const uint32_t *starts = (const uint32_t *)script->line_starts->data;
    uint32_t line = SEARCH_COUNT(script->line_starts->len, i, starts[i] <= position) - 1;
    return (struct v8_place){script->file, line, position - starts[line]};
}

/* A program that wraps a file before it runs it gives offsets that take the wrapper away again. */
static struct v8_place shift(const struct v8_script *script, struct v8_place place)
{
    int64_t column = (int64_t)place.column + (place.line == 0 ? script->column_offset : 0);
    return (struct v8_place){place.file, MAX((int64_t)place.line + script->line_offset, 0),
                             MAX(column, 0)};
}

static const struct source_map_segment *find_segment(const struct v8_script *script,
                                                     struct v8_place place)
{
    return script->map ? source_map_find(script->map, place.line, place.column) : NULL;
}

struct v8_place v8_script_locate(const struct v8_script *script, uint32_t position)
{
    if (script->line_starts->len == 0)
        return (struct v8_place){.file = script->file};
    struct v8_place place = shift(script, find_in_text(script, position));
    const struct source_map_segment *segment = find_segment(script, place);
    if (segment && segment->file)
        place = (struct v8_place){segment->file, segment->original_line, segment->original_column};
    return (struct v8_place){place.file, place.line + 1, place.column + 1};
}

static bool has_word_at(const struct v8_script *script, uint32_t position, const char *word)
{
    uint64_t source = v8_field(script->v8, script->object, V8_SCRIPT_SOURCE);
    g_autofree char *text = v8_string_part(script->v8, source, position, strlen(word) + 1);
    if (!text || !g_str_has_prefix(text, word))
        return false;
    char next = text[strlen(word)];
    return !g_ascii_isalnum(next) && next != '_' && next != '$';
}

/* A map names identifiers, not functions, so we look for the function's own just before it. */
static const char *mapped_name(const struct v8_script *script, uint32_t position, const char *name)
{
    struct v8_place place = shift(script, find_in_text(script, position));
    const struct source_map_segment *segment = find_segment(script, place);
    for (int i = 0; segment && i <= NAME_DISTANCE; i++) {
        uint32_t distance = place.column - segment->column;
        if (distance > 0 && distance <= position && has_word_at(script, position - distance, name))
            return segment->name;
        segment = source_map_previous(script->map, segment);
    }
    return NULL;
}

/* esbuild, and so tsx, turns `f = () => {}` into `f = __name(() => {}, "f")`. */
static char *kept_name(const struct v8_script *script, uint32_t start, uint32_t end)
{
    const uint32_t reach = 200, lead = MIN(start, 32);
    uint64_t source = v8_field(script->v8, script->object, V8_SCRIPT_SOURCE);
    g_autofree char *before = v8_string_part(script->v8, source, start - lead, lead);
    if (!before || !strstr(before, "__name(") ||
        !g_regex_match_simple("__name\\(\\s*(async\\s*)?(function\\s*\\*?\\s*)?$", before, 0, 0))
        return NULL;
    g_autofree char *after = v8_string_part(script->v8, source, end, reach);
    g_auto(GStrv) parts = g_regex_split_simple("^,\\s*\"([^\"]+)\"\\)", after ?: "", 0, 0);
    return g_strv_length(parts) > 1 ? g_strdup(parts[1]) : NULL;
}

char *v8_script_original_name(const struct v8_script *script, uint32_t start, uint32_t end,
                              const char *name)
{
    if (!script->map || script->line_starts->len == 0)
        return NULL;
    return kept_name(script, start, end)
               ?: *name ? g_strdup(mapped_name(script, start, name))
                        : NULL;
}
