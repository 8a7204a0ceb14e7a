#include "export/export.h"

#include <string.h>

#include "base/error.h"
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

const struct export_format *export_format_for_path(const char *path)
{
    const struct export_format *best = NULL;
    size_t best_length = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(formats[i]->extensions); j++) {
            const char *extension = formats[i]->extensions[j];
            if (extension && packing_has_extension(path, extension) &&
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

char *export_format_extensions(void)
{
    GString *list = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        g_string_append_printf(list, "%s%s", i ? ", " : "", formats[i]->extensions[0]);
    return g_string_free(list, false);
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

/* Where a file does not name its program, only the first word of the command is safe to show. */
static char *program_name(const struct profile_info *info)
{
    if (info->program && *info->program)
        return g_strdup(info->program);
    g_autofree char *word = g_strndup(info->command, strcspn(info->command, " "));
    return *word ? g_path_get_basename(word) : g_steal_pointer(&word);
}

/* Exports are passed on, and arguments hold passwords. The copies share the profiles' tables. */
static bool write_without_arguments(const struct export_format *format, struct profile profile,
                                    struct export_options options, FILE *stream, GError **error)
{
    g_autofree char *name = program_name(&profile.info);
    g_autofree char *earlier_name = options.baseline ? program_name(&options.baseline->info) : NULL;
    profile.info.command = name;
    struct profile baseline;
    if (options.baseline) {
        baseline = *options.baseline;
        baseline.info.command = earlier_name;
        options.baseline = &baseline;
    }
    return format->write(&profile, &options, stream, error);
}

bool export_write(const struct export_format *format, const struct profile *profile,
                  const struct export_options *options, struct output_file *file, GError **error)
{
    if (!export_check_labels(format, options->labels, error))
        return false;
    FILE *stream = packing_open(file, format->name, format->packing, error);
    if (!stream)
        return false;
    bool is_written = options->with_arguments
                          ? format->write(profile, options, stream, error)
                          : write_without_arguments(format, *profile, *options, stream, error);
    packing_close(file, stream);
    return is_written && output_file_commit(file, error);
}
