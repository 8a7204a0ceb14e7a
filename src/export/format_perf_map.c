/* A perf map. It tells no times, so each address gets the name of the last code that held it. */
#include <inttypes.h>

#include "base/containers/range_map.h"
#include "export/export.h"
#include "export/process_code.h"

static bool write_map(const struct profile *profile, const struct export_options *options,
                      FILE *stream, GError **error)
{
    g_autoptr(GPtrArray) codes = process_code_select(profile, options->pid, error);
    if (!codes)
        return false;
    AUTO(range_map) placed = range_map_create(NULL, NULL);
    for (size_t i = 0; i < codes->len; i++) {
        struct profile_code *code = codes->pdata[i];
        range_map_insert(placed, code->address, code->address + code->size, code);
    }
    for (const struct range *range = range_map_next(placed, 0); range;
         range = range_map_next(placed, range->end)) {
        const struct profile_code *code = range->value;
        fprintf(stream, "%" PRIx64 " %" PRIx64 " %s\n", range->start, range->end - range->start,
                profile_function(profile, code->function)->label);
    }
    return true;
}

static char *name_map(uint32_t pid)
{
    return g_strdup_printf("perf-%u.map", pid);
}

const struct export_format format_perf_map = {
    .name = "perf-map",
    .extensions = {".map"},
    .name_for_perf = name_map,
    .write = write_map,
};
