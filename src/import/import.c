#include "import/import.h"

#include <sys/stat.h>

#include "base/binary/gzip.h"
#include "base/error.h"
#include "base/files/file.h"
#include "base/files/text_file.h"
#include "import/foreign.h"
#include "profile/capacity.h"
#include "profile/identity/identity.h"
#include "profile/merge.h"
#include "profile/processes.h"
#include "runtime/activity_list.h"

#define ENTRY(name) extern const struct import_reader reader_##name;
#include "import_readers.inc"
#undef ENTRY

static const struct import_reader *const readers[] = {
#define ENTRY(name) &reader_##name,
#include "import_readers.inc"
#undef ENTRY
};

static const struct import_reader *choose_reader(GBytes *content, enum import_confidence least)
{
    const struct import_reader *best = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(readers); i++) {
        enum import_confidence confidence = readers[i]->recognize(content);
        if (confidence >= least) {
            best = readers[i];
            least = confidence + 1;
        }
    }
    return best;
}

static void refuse(GBytes *content, const char *path, GError **error)
{
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(readers); i++) {
        const char *separator = i == 0 ? "" : i + 1 < G_N_ELEMENTS(readers) ? ", " : " or ";
        g_string_append_printf(known, "%s%s", separator, readers[i]->description);
    }
    if (foreign_format_of(content))
        error_set(error, "%s is %s", path, foreign_format_of(content));
    else
        error_set(error, "%s is %s; expected %s", path,
                  g_bytes_get_size(content) ? "in no format that jitscope reads" : "empty",
                  known->str);
}

/* What has no magic number may be text. */
static GBytes *decode(GBytes *stored, GError **error)
{
    g_autoptr(GBytes) content = gzip_unpack(stored, error);
    if (!content || choose_reader(content, IMPORT_CERTAIN) || foreign_format_of(content))
        return g_steal_pointer(&content);
    return text_file_decode(content, error);
}

bool import_finish(struct profile *profile, GError **error)
{
    profile->runtimes = runtime_activity_rules;
    profile_trim(profile);
    processes_name(profile);
    identity_settle(profile);
    return capacity_check(profile, error);
}

struct profile *import_open(const char *path, GError **error)
{
    bool is_mapped;
    g_autoptr(GBytes) stored = file_read_or_map(path, &is_mapped, error);
    if (!stored)
        return NULL;
    g_autoptr(GBytes) content = decode(stored, error);
    const struct import_reader *reader = content ? choose_reader(content, IMPORT_PLAUSIBLE) : NULL;
    if (content && !reader) {
        refuse(content, path, error);
        return NULL;
    }
    AUTO(profile) profile = profile_create();
    struct import_input input = {path, content, is_mapped && content == stored};
    if (!reader || !reader->read(&input, profile, error) || !import_finish(profile, error)) {
        error_prefix(error, "%s", path);
        return NULL;
    }
    return g_steal_pointer(&profile);
}

/* Overlapping globs would otherwise count its samples twice, unseen. */
bool import_check_distinct(const char *const *paths, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);
    for (; *paths; paths++) {
        char *real = realpath(*paths, NULL);
        if (real && !g_hash_table_add(seen, real))
            return error_set_code(error, ERROR_USAGE, "%s is named twice; name each file once",
                                  *paths);
    }
    return true;
}

static struct profile *merge_files(const char *const *paths, GError **error)
{
    AUTO(profile) whole = import_open(paths[0], error);
    AUTO(merger) merger = whole && paths[1] ? merger_create(whole) : NULL;
    for (size_t i = 1; merger && paths[i]; i++) {
        AUTO(profile) part = import_open(paths[i], error);
        if (!part)
            return NULL;
        if (!merger_add(merger, part, error)) {
            error_prefix(error, "cannot merge %s, so read it apart", paths[i]);
            return NULL;
        }
    }
    if (merger && !merger_finish(merger, error))
        return NULL;
    return g_steal_pointer(&whole);
}

/* A series of folded stacks has an empty file for each interval without a sample. */
struct profile *import_open_all(const char *const *paths, GError **error)
{
    if (!import_check_distinct(paths, error))
        return NULL;
    g_autoptr(GArray) filled = g_array_new(true, false, sizeof(char *));
    const char *empty = NULL;
    size_t count = 0;
    for (; paths[count]; count++) {
        struct stat status;
        if (stat(paths[count], &status) == 0 && S_ISREG(status.st_mode) && status.st_size == 0)
            empty = empty ?: paths[count];
        else
            g_array_append_val(filled, paths[count]);
    }
    struct profile *whole =
        merge_files(filled->len ? (const char *const *)filled->data : paths, error);
    if (whole && empty)
        profile_warn(whole, "%zu of the files are empty, such as %s", count - filled->len, empty);
    return whole;
}
