#include "import/import.h"

#include "base/error.h"
#include "base/file.h"

#define ENTRY(name) extern const struct import_reader reader_##name;
#include "import_readers.inc"
#undef ENTRY

static const struct import_reader *const readers[] = {
#define ENTRY(name) &reader_##name,
#include "import_readers.inc"
#undef ENTRY
};

static const struct import_reader *choose_reader(GBytes *content, const char *path, GError **error)
{
    const struct import_reader *best = NULL;
    enum import_confidence best_confidence = IMPORT_NO;
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(readers); i++) {
        enum import_confidence confidence = readers[i]->recognize(content);
        if (confidence > best_confidence) {
            best = readers[i];
            best_confidence = confidence;
        }
        const char *separator = i == 0 ? "" : i + 1 < G_N_ELEMENTS(readers) ? ", " : " or ";
        g_string_append_printf(known, "%s%s", separator, readers[i]->description);
    }
    if (!best)
        error_set(error, "%s is %s; expected %s", path,
                  g_bytes_get_size(content) ? "in no format that jitscope reads" : "empty",
                  known->str);
    return best;
}

struct profile *import_open(const char *path, GError **error)
{
    g_autoptr(GBytes) content = file_read_whole(path, error);
    const struct import_reader *reader = content ? choose_reader(content, path, error) : NULL;
    if (!reader)
        return NULL;
    AUTO(profile) profile = profile_create();
    if (!reader->read(content, path, profile, error)) {
        error_prefix(error, "%s", path);
        return NULL;
    }
    return g_steal_pointer(&profile);
}
