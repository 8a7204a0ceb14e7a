#include "view/source_text.h"

#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/files/file.h"
#include "base/files/user.h"
#include "base/span.h"
#include "base/text.h"

enum {
    LARGEST_FILE = 32 << 20,
    LONGEST_LINE = 400, /* minified scripts are one line */
    TAB_WIDTH = 8,
};

struct source_finder {
    const struct profile *profile;
    char **folders;
    GHashTable *texts;
};

const char *source_state_name(enum source_state state)
{
    return state == SOURCE_FOUND ? "found" : state == SOURCE_CHANGED ? "changed" : "missing";
}

static void free_text(void *pointer)
{
    struct source_text *text = pointer;
    g_free(text->path);
    g_clear_pointer(&text->content, g_bytes_unref);
    g_array_unref(text->line_starts);
    g_free(text);
}

struct source_finder *source_finder_create(const struct profile *profile,
                                           const char *const *folders)
{
    struct source_finder *finder = g_new(struct source_finder, 1);
    *finder = (struct source_finder){
        .profile = profile,
        .folders = g_strdupv((char **)folders),
        .texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_text),
    };
    return finder;
}

void source_finder_destroy(struct source_finder *finder)
{
    if (!finder)
        return;
    g_strfreev(finder->folders);
    g_hash_table_unref(finder->texts);
    g_free(finder);
}

/* The name comes from a file that anyone may have written: it could be a pipe, or a disk image. */
static GBytes *read_source(uid_t user, const char *path)
{
    AUTO_CLOSE int fd = user_open_regular(user, NULL, path);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || status.st_size == 0 || status.st_size > LARGEST_FILE)
        return NULL;
    char *data = g_malloc(status.st_size);
    return g_bytes_new_take(data, file_read_at(fd, data, status.st_size, 0));
}

static bool has_changed(const struct profile *profile, const char *file, GBytes *content)
{
    const struct profile_source_file *known = g_hash_table_lookup(profile->source_files, file);
    size_t size;
    const uint8_t *data = g_bytes_get_data(content, &size);
    return known && (known->size != size || known->crc32 != crc32_z(0, data, size));
}

static void try_path(const struct source_finder *finder, const char *folder, const char *name,
                     struct source_text *text)
{
    if (text->state == SOURCE_FOUND)
        return;
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autoptr(GBytes) content = read_source(finder->profile->info.user, path);
    if (!content)
        return;
    bool changed = has_changed(finder->profile, text->file, content);
    if (changed && text->state == SOURCE_CHANGED)
        return;
    g_free(text->path);
    g_clear_pointer(&text->content, g_bytes_unref);
    text->state = changed ? SOURCE_CHANGED : SOURCE_FOUND;
    text->path = g_steal_pointer(&path);
    text->content = g_steal_pointer(&content);
}

static void search(const struct source_finder *finder, struct source_text *text)
{
    const char *name = text->file + (g_str_has_prefix(text->file, "file://") ? 7 : 0);
    for (const char *tail = name; tail; tail = strchr(tail + 1, '/'))
        for (char **folder = finder->folders; folder && *folder; folder++)
            try_path(finder, *folder, tail, text);
    if (!g_path_is_absolute(name))
        try_path(finder, finder->profile->info.directory, name, text);
    try_path(finder, "", name, text);
}

static void split_lines(struct source_text *text)
{
    struct span whole = span_of_text(text->content), rest = whole, line;
    while (span_split(&rest, '\n', &line)) {
        uint32_t start = line.start - whole.start;
        g_array_append_val(text->line_starts, start);
    }
    text->line_count = text->line_starts->len;
}

const struct source_text *source_finder_get(struct source_finder *finder, const char *file)
{
    struct source_text *text = g_hash_table_lookup(finder->texts, file);
    if (text)
        return text;
    char *key = g_strdup(file);
    text = g_new(struct source_text, 1);
    *text = (struct source_text){.file = key,
                                 .line_starts = g_array_new(false, false, sizeof(uint32_t))};
    g_hash_table_insert(finder->texts, key, text);
    if (*file)
        search(finder, text);
    if (text->content)
        split_lines(text);
    return text;
}

char *source_text_line(const struct source_text *text, uint32_t line)
{
    if (line == 0 || line > text->line_count)
        return NULL;
    struct span whole = span_of_text(text->content);
    g_autoptr(GString) copy = g_string_new(NULL);
    for (size_t at = g_array_index(text->line_starts, uint32_t, line - 1);
         at < whole.length && whole.start[at] != '\n'; at++) {
        bool continues_character = (whole.start[at] & 0xc0) == 0x80;
        if (copy->len >= LONGEST_LINE + (continues_character ? 3 : 0)) {
            g_string_append(copy, "…");
            break;
        }
        if (whole.start[at] == '\t')
            g_string_append_printf(copy, "%*s", (int)(TAB_WIDTH - copy->len % TAB_WIDTH), "");
        else
            g_string_append_c(copy, whole.start[at]);
    }
    while (copy->len > 0 && g_ascii_isspace(copy->str[copy->len - 1]))
        g_string_truncate(copy, copy->len - 1);
    return text_printable(copy->str, copy->len);
}
