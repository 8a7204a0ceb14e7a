#include "runtime/node/script/map_loader.h"

#include <sys/stat.h>

#include "base/error.h"
#include "base/files/file.h"
#include "base/files/user.h"
#include "base/text.h"

enum {
    LARGEST_MAP = 256 << 20
};

static GBytes *decode_data_url(const char *url, GError **error)
{
    const char *comma = strchr(url, ',');
    if (!comma) {
        error_set(error, "its URL has no data");
        return NULL;
    }
    if (!g_strstr_len(url, comma - url, ";base64"))
        return g_uri_unescape_bytes(comma + 1, -1, NULL, error);
    size_t size;
    guchar *bytes = g_base64_decode(comma + 1, &size);
    return g_bytes_new_take(bytes, size);
}

/* The program chooses the path, so it is read with the program's rights. */
static GBytes *read_file(const struct target *target, const char *path, GError **error)
{
    g_autofree char *root = g_strdup_printf("/proc/%d/root", target->pid);
    AUTO_CLOSE int fd = user_open_regular(target->uid, target->has_own_root ? root : NULL, path);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return NULL;
    if (status.st_size > LARGEST_MAP) {
        error_set(error, "it is larger than %d MiB", LARGEST_MAP >> 20);
        return NULL;
    }
    void *bytes = g_malloc(status.st_size);
    return g_bytes_new_take(bytes, file_read_at(fd, bytes, status.st_size, 0));
}

struct source_map *source_map_load(struct runtime_process *process, const char *script,
                                   const char *url)
{
    g_autofree char *folder = script && *script == '/' ? g_path_get_dirname(script) : NULL;
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) json = NULL;
    if (g_str_has_prefix(url, "data:")) {
        json = decode_data_url(url, &error);
    } else {
        g_autofree char *path = source_map_resolve(folder, url);
        json = *path == '/' ? read_file(&process->target, path, &error) : NULL;
        g_free(folder);
        folder = g_path_get_dirname(path);
    }
    struct source_map *map = json ? source_map_parse(span_of_text(json), folder, &error) : NULL;
    if (error) {
        g_autofree char *cause =
            g_strdup_printf("%s (%s)", script ?: "a script without a name", error->message);
        g_autofree char *printable = text_printable(cause, strlen(cause));
        runtime_warn(process->host,
                     "cannot use the source map of %s, so its names and lines are the generated "
                     "ones; build it again",
                     printable);
    }
    return map;
}
