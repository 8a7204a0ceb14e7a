#include "export/coverage_export.h"

static bool write_merged(const struct coverage *coverage,
                         G_GNUC_UNUSED const struct export_options *options, FILE *stream,
                         G_GNUC_UNUSED GError **error)
{
    FOR_EACH_IN (coverage->modules, struct coverage_module, module)
        coverage_write_module(stream, module->identity, module->map, module->runs->pdata[0]);
    return true;
}

static const struct coverage_format merged = {"coverage", {".jitscope", ".cov"}, write_merged};

const struct coverage_format *coverage_format_find(const char *name, const char *path)
{
    static const struct coverage_format *const formats[] = {&coverage_html, &coverage_lcov,
                                                            &coverage_drcov, &merged};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (g_strcmp0(name, formats[i]->name) == 0)
            return formats[i];
        for (const char *const *extension = formats[i]->extensions; *extension; extension++)
            if (!name && path && g_str_has_suffix(path, *extension))
                return formats[i];
    }
    return NULL;
}
