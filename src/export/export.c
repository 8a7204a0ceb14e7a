#include "export/export.h"

#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/gzip.h"
#include "base/text.h"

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

static bool has_extension(const char *path, const char *extension)
{
    g_autofree char *gzipped = g_strconcat(extension, ".gz", NULL);
    return g_str_has_suffix(path, extension) || g_str_has_suffix(path, gzipped);
}

const struct export_format *export_format_for_path(const char *path)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    const struct export_format *best = NULL;
    size_t best_length = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(formats[i]->extensions); j++) {
            const char *extension = formats[i]->extensions[j];
            if (extension && has_extension(lower, extension) && strlen(extension) > best_length) {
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

bool export_check_labels(const struct export_format *format, const char *const *labels,
                         GError **error)
{
    for (const char *const *label = labels; label && *label; label++) {
        if (!format->takes_labels)
            return error_set_code(error, ERROR_USAGE, "%s has no place for --label; use -f pprof",
                                  format->name);
        const char *equals = strchr(*label, '=');
        g_autofree char *shown = text_printable(*label, strlen(*label));
        if (!equals || equals == *label || !equals[1] || !g_str_equal(shown, *label))
            return error_set_code(error, ERROR_USAGE, "--label takes KEY=VALUE in UTF-8, not '%s'",
                                  shown);
    }
    return true;
}

bool export_write(const struct export_format *format, const struct profile *profile,
                  const struct export_options *options, struct output_file *file, GError **error)
{
    if (!export_check_labels(format, options->labels, error))
        return false;
    bool is_gzipped = format->is_gzipped || g_str_has_suffix(file->path, ".gz");
    if ((is_gzipped || format->is_binary) && isatty(fileno(file->stream)))
        return error_set_code(error, ERROR_USAGE,
                              "%s is not text; redirect it, or name a file with -o", format->name);
    FILE *stream = is_gzipped ? gzip_open_writer(file->stream) : file->stream;
    bool is_written = format->write(profile, options, stream, error);
    if (is_gzipped)
        fclose(stream);
    return is_written && output_file_commit(file, error);
}
