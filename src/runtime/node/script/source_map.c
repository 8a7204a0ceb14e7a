#include "runtime/node/script/source_map.h"

#include <jansson.h>
#include <string.h>

#include "base/auto.h"
#include "base/containers/search.h"
#include "base/error.h"

struct source_map {
    GArray *segments; /* in order */
    GStringChunk *strings;
};

DEFINE_AUTO(source_map, source_map_destroy)

/* A segment is one, four or five of these, each as the change since the last. */
enum {
    COLUMN,
    SOURCE,
    ORIGINAL_LINE,
    ORIGINAL_COLUMN,
    NAME,
    FIELD_COUNT
};

/* A whole map, or one of the sections of an index. */
struct section {
    struct source_map *map;
    uint32_t line, column; /* at which it starts */
    GPtrArray *files, *names;
};

char *source_map_resolve(const char *folder, const char *url)
{
    const char *scheme = g_uri_peek_scheme(url);
    if (scheme) {
        char *path = g_str_equal(scheme, "file") ? g_filename_from_uri(url, NULL, NULL) : NULL;
        return path ?: g_strdup(url);
    }
    /* Many tools write plain paths, in which a percent sign is no escape. */
    g_autofree char *path = g_uri_unescape_string(url, NULL) ?: g_strdup(url);
    return folder ? g_canonicalize_filename(path, folder) : g_steal_pointer(&path);
}

static GPtrArray *read_files(struct source_map *map, const json_t *json, const char *folder)
{
    const char *root = json_string_value(json_object_get(json, "sourceRoot")) ?: "";
    const char *slash = !*root || g_str_has_suffix(root, "/") ? "" : "/";
    const json_t *sources = json_object_get(json, "sources");
    GPtrArray *files = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(sources); i++) {
        const char *source = json_string_value(json_array_get(sources, i));
        g_autofree char *url = source ? g_strconcat(root, slash, source, NULL) : NULL;
        g_autofree char *path = url ? source_map_resolve(folder, url) : NULL;
        g_ptr_array_add(files, path ? g_string_chunk_insert(map->strings, path) : NULL);
    }
    return files;
}

static GPtrArray *read_names(struct source_map *map, const json_t *json)
{
    const json_t *all = json_object_get(json, "names");
    GPtrArray *names = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(all); i++) {
        const char *name = json_string_value(json_array_get(all, i));
        g_ptr_array_add(names, name ? g_string_chunk_insert(map->strings, name) : NULL);
    }
    return names;
}

/* Base 64 digits of five bits, the lowest first, and a sixth that says that more follow. */
static bool read_number(const char **text, int64_t *number)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint64_t bits = 0;
    for (unsigned shift = 0; shift < 35; shift += 5) {
        const char *digit = memchr(digits, **text, sizeof digits - 1);
        if (!digit)
            return false;
        (*text)++;
        bits |= (uint64_t)((digit - digits) & 31) << shift;
        if (digit - digits < 32) {
            *number = bits & 1 ? -(int64_t)(bits >> 1) : (int64_t)(bits >> 1);
            return true;
        }
    }
    return false;
}

static bool add_segment(const struct section *section, const char **text, uint32_t line,
                        int64_t fields[FIELD_COUNT])
{
    size_t count = 0;
    for (int64_t change; **text && **text != ',' && **text != ';'; count++) {
        if (count == FIELD_COUNT || !read_number(text, &change))
            return false;
        fields[count] += change;
        if (fields[count] < 0 || fields[count] > INT32_MAX)
            return false;
    }
    bool has_source = count > ORIGINAL_COLUMN, has_name = count > NAME;
    if ((count > 1 && !has_source) || (has_source && fields[SOURCE] >= section->files->len) ||
        (has_name && fields[NAME] >= section->names->len))
        return false;
    struct source_map_segment segment = {
        .line = section->line + line,
        .column = fields[COLUMN] + (line == 0 ? section->column : 0),
        .file = has_source ? section->files->pdata[fields[SOURCE]] : NULL,
        .original_line = fields[ORIGINAL_LINE],
        .original_column = fields[ORIGINAL_COLUMN],
        .name = has_name ? section->names->pdata[fields[NAME]] : NULL,
    };
    g_array_append_val(section->map->segments, segment);
    return true;
}

static bool add_section(struct section section, const json_t *json, const char *folder,
                        GError **error)
{
    const char *start = json_string_value(json_object_get(json, "mappings"));
    if (!start || !json_is_array(json_object_get(json, "sources")))
        return error_set(error, "it has no \"mappings\" and \"sources\"");
    g_autoptr(GPtrArray) files = read_files(section.map, json, folder);
    g_autoptr(GPtrArray) names = read_names(section.map, json);
    section.files = files;
    section.names = names;
    int64_t fields[FIELD_COUNT] = {0};
    uint32_t line = 0;
    for (const char *text = start; *text;) {
        if (*text == ';') {
            line++;
            fields[COLUMN] = 0;
        }
        if (*text == ';' || *text == ',')
            text++;
        else if (!add_segment(&section, &text, line, fields))
            return error_set(error, "its mappings are damaged at character %td", text - start);
    }
    return true;
}

static bool add_sections(struct source_map *map, const json_t *json, const char *folder,
                         GError **error)
{
    const json_t *sections = json_object_get(json, "sections");
    if (!sections)
        return add_section((struct section){.map = map}, json, folder, error);
    for (size_t i = 0; i < json_array_size(sections); i++) {
        const json_t *item = json_array_get(sections, i), *offset = json_object_get(item, "offset");
        struct section section = {map, json_integer_value(json_object_get(offset, "line")),
                                  .column = json_integer_value(json_object_get(offset, "column"))};
        if (!add_section(section, json_object_get(item, "map"), folder, error))
            return false;
    }
    return true;
}

static int compare_segments(const void *a, const void *b)
{
    const struct source_map_segment *left = a, *right = b;
    return COMPARE(left->line, right->line) ?: COMPARE(left->column, right->column);
}

struct source_map *source_map_parse(struct span json, const char *folder, GError **error)
{
    /* A server may put this line first, so that no page can run the map as a script. */
    const char guard[] = ")]}'";
    if (json.length >= strlen(guard) && memcmp(json.start, guard, strlen(guard)) == 0)
        span_split(&json, '\n', &(struct span){0});
    json_error_t fault;
    json_auto_t *root = json_loadb(json.start, json.length, JSON_ALLOW_NUL, &fault);
    if (!root) {
        error_set(error, "line %d: %s", fault.line, fault.text);
        return NULL;
    }
    AUTO(source_map) map = g_new(struct source_map, 1);
    *map = (struct source_map){g_array_new(false, false, sizeof(struct source_map_segment)),
                               g_string_chunk_new(4096)};
    if (!add_sections(map, root, folder, error))
        return NULL;
    g_array_sort(map->segments, compare_segments);
    return g_steal_pointer(&map);
}

void source_map_destroy(struct source_map *map)
{
    g_array_unref(map->segments);
    g_string_chunk_free(map->strings);
    g_free(map);
}

const struct source_map_segment *source_map_find(const struct source_map *map, uint32_t line,
                                                 uint32_t column)
{
    const struct source_map_segment *all = (const void *)map->segments->data;
    const struct source_map_segment wanted = {line, .column = column};
    size_t count = SEARCH_COUNT(map->segments->len, i, compare_segments(&all[i], &wanted) <= 0);
    return count && all[count - 1].line == line ? &all[count - 1] : NULL;
}

const struct source_map_segment *source_map_previous(const struct source_map *map,
                                                     const struct source_map_segment *segment)
{
    bool is_first = (const void *)segment == map->segments->data;
    return !is_first && segment[-1].line == segment->line ? segment - 1 : NULL;
}
