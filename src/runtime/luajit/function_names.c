#include "runtime/luajit/function_names.h"

#include <string.h>
#include <sys/stat.h>

#include "base/files/file.h"
#include "base/files/user.h"
#include "base/span.h"

enum {
    LARGEST_FILE = 4 << 20,
    LONGEST_LINE = 500,
};

struct source_file {
    char *path;        /* NULL if it cannot be read */
    GHashTable *names; /* by line */
};

struct luajit_names {
    const struct target *target;
    GHashTable *files;
    GRegex *definition;
};

static void free_file(void *pointer)
{
    struct source_file *file = pointer;
    g_free(file->path);
    g_hash_table_unref(file->names);
    g_free(file);
}

struct luajit_names *luajit_names_create(const struct target *target)
{
    struct luajit_names *names = g_new(struct luajit_names, 1);
    names->target = target;
    names->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_file);
    names->definition = g_regex_new(
        "(?|\\bfunction\\s+([\\w.:]+)|([\\w.]+)\\s*=\\s*function)\\s*\\(", G_REGEX_RAW, 0, NULL);
    return names;
}

void luajit_names_destroy(struct luajit_names *names)
{
    g_hash_table_unref(names->files);
    g_regex_unref(names->definition);
    g_free(names);
}

static char *name_in_line(const struct luajit_names *names, struct span line)
{
    static const char keyword[] = "function";
    if (line.length > LONGEST_LINE || !memmem(line.start, line.length, keyword, strlen(keyword)))
        return NULL;
    g_autofree char *text = g_strndup(line.start, line.length);
    g_autoptr(GMatchInfo) match = NULL;
    int end;
    if (!g_regex_match(names->definition, text, 0, &match) ||
        !g_match_info_fetch_pos(match, 0, NULL, &end))
        return NULL;
    bool has_another = strstr(text + end, "function(") || strstr(text + end, "function ");
    return has_another ? NULL : g_match_info_fetch(match, 1);
}

static void read_file(const struct luajit_names *names, const char *name, struct source_file *file)
{
    g_autofree char *folder = target_link(names->target, "cwd");
    if (!g_path_is_absolute(name) && (!folder || !g_path_is_absolute(folder)))
        return;
    g_autofree char *path = g_canonicalize_filename(name, g_path_is_absolute(name) ? NULL : folder);
    const struct target *target = names->target;
    g_autofree char *root =
        target->has_own_root ? g_strdup_printf("/proc/%d/root", target->pid) : NULL;
    AUTO_CLOSE int fd = user_open_regular(target->uid, root, path);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return;
    file->path = g_steal_pointer(&path);

    size_t size = MIN(status.st_size, LARGEST_FILE);
    g_autofree char *content = g_malloc(size + 1);
    struct span text = {content, file_read_at(fd, content, size, 0)}, line;
    for (uint32_t number = 1; span_next_line(&text, &line); number++) {
        char *function = name_in_line(names, line);
        if (function)
            g_hash_table_insert(file->names, GUINT_TO_POINTER(number), function);
    }
}

static const struct source_file *file_named(struct luajit_names *names, const char *name)
{
    struct source_file *file = g_hash_table_lookup(names->files, name);
    if (!file) {
        file = g_new0(struct source_file, 1);
        file->names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        read_file(names, name, file);
        g_hash_table_insert(names->files, g_strdup(name), file);
    }
    return file;
}

const char *luajit_names_locate(struct luajit_names *names, const char *file)
{
    return file_named(names, file)->path;
}

char *luajit_names_find(struct luajit_names *names, const char *file, uint32_t line)
{
    return g_strdup(g_hash_table_lookup(file_named(names, file)->names, GUINT_TO_POINTER(line)));
}
