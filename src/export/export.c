#include "export/export.h"

#include <string.h>

#define ENTRY(name) extern const struct export_format format_##name;
#include "export_formats.inc"
#undef ENTRY

static const struct export_format *const formats[] = {
#define ENTRY(name) &format_##name,
#include "export_formats.inc"
#undef ENTRY
};

const struct export_format *export_format_named(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_str_equal(name, formats[i]->name))
            return formats[i];
    return NULL;
}

const struct export_format *export_format_for_path(const char *path)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    const struct export_format *best = NULL;
    size_t best_length = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(formats[i]->extensions); j++) {
            const char *extension = formats[i]->extensions[j];
            if (extension && g_str_has_suffix(lower, extension) &&
                strlen(extension) > best_length) {
                best = formats[i];
                best_length = strlen(extension);
            }
        }
    }
    return best;
}

char *export_format_names(void)
{
    GString *names = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "", formats[i]->name);
    return g_string_free(names, false);
}

bool export_write(const struct export_format *format, const struct profile *profile,
                  const struct export_options *options, struct output_file *file, GError **error)
{
    return format->write(profile, options, file->stream, error) && output_file_commit(file, error);
}
