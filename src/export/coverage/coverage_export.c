#include "export/coverage/coverage_export.h"

#include "base/error.h"

static bool write_merged(const struct coverage *coverage,
                         G_GNUC_UNUSED const struct export_options *options, FILE *stream,
                         G_GNUC_UNUSED GError **error)
{
    FOR_EACH_IN (coverage->modules, struct coverage_module, module)
        coverage_write_module(stream, module->identity, module->map, module->runs->pdata[0]);
    coverage_write_user(stream, coverage->profile->info.user);
    return true;
}

static const struct coverage_format merged = {
    "coverage", {".jitscope", ".cov"}, write_merged, PACKING_BINARY};

const struct coverage_format *coverage_format_find(const char *name, const char *path)
{
    static const struct coverage_format *const formats[] = {&coverage_html, &coverage_lcov,
                                                            &coverage_drcov, &merged};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (g_strcmp0(name, formats[i]->name) == 0)
            return formats[i];
        for (const char *const *extension = formats[i]->extensions; *extension; extension++)
            if (!name && path && packing_has_extension(path, *extension))
                return formats[i];
    }
    return NULL;
}

bool coverage_export(const struct coverage_format *format, const struct coverage *coverage,
                     const struct export_options *options, struct output_file *file, GError **error)
{
    if (format == &merged && packing_has_extension(file->path, ".gz"))
        return error_set_code(error, ERROR_USAGE,
                              "gzipped coverage cannot be read or added to; leave out the .gz");
    FILE *stream = packing_open(file, format->name, format->packing, error);
    if (!stream)
        return false;
    bool is_written = format->write(coverage, options, stream, error);
    packing_close(file, stream);
    return is_written && output_file_commit(file, error);
}
