#include "export/firefox/head.h"

#include "base/clock.h"

enum {
    GECKO_VERSION = 24,
    PROCESSED_VERSION = 49
};

static json_t *describe_categories(void)
{
    static const char *const colours[FIREFOX_CATEGORY_IDLE + 1] = {
        [CODE_UNKNOWN] = "grey",    [CODE_NATIVE] = "yellow",
        [CODE_KERNEL] = "orange",   [CODE_JIT] = "green",
        [CODE_INTERPRETED] = "red", [CODE_BASELINE] = "blue",
        [CODE_OPTIMIZED] = "green", [CODE_STUB] = "brown",
        [CODE_REGEXP] = "magenta",  [CODE_WASM] = "purple",
        [CODE_CLASS] = "lightblue", [FIREFOX_CATEGORY_IDLE] = "transparent",
    };
    json_t *categories = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(colours); i++)
        json_array_append_new(categories,
                              json_pack("{ss ss s[s]}", "name",
                                        i == FIREFOX_CATEGORY_IDLE ? "Idle" : code_kind_name(i),
                                        "color", colours[i], "subcategories", "Other"));
    return categories;
}

static json_t *describe_field(const char *key, const char *format)
{
    return json_pack("{ss ss ss sb}", "key", key, "label", key, "format", format, "searchable",
                     true);
}

/* It takes the fields. */
static json_t *describe_marker(const char *type, const char *label, json_t *fields)
{
    return json_pack("{ss s[ss] ss ss ss so}", "name", type, "display", "marker-chart",
                     "marker-table", "chartLabel", label, "tableLabel", label, "tooltipLabel",
                     label, "data", fields);
}

static json_t *describe_markers(void)
{
    json_t *of_code =
        json_pack("[oooo]", describe_field("function", "string"), describe_field("tier", "string"),
                  describe_field("address", "string"), describe_field("size", "bytes"));
    json_t *of_others =
        json_pack("[oo]", describe_field("detail", "string"), describe_field("count", "integer"));
    json_array_extend(of_others, of_code);
    return json_pack(
        "[oo]",
        describe_marker("Compilation", "{marker.data.function} ({marker.data.tier})", of_code),
        describe_marker("Runtime", "{marker.data.detail}", of_others));
}

static json_t *describe_libraries(const struct profile *profile)
{
    json_t *libraries = json_array();
    for (uint32_t id = 1; id < profile->modules->len; id++) {
        const struct profile_module *module = profile_module(profile, id);
        g_autofree char *name = g_path_get_basename(module->path);
        json_array_append_new(libraries,
                              json_pack("{ss ss ss ss ss ss ss}", "name", name, "debugName", name,
                                        "path", module->path, "debugPath", module->path, "codeId",
                                        module->build_id, "breakpadId", "", "arch",
                                        profile->info.architecture));
    }
    return libraries;
}

json_t *firefox_head(const struct profile *profile)
{
    const struct profile_info *info = &profile->info;
    uint64_t interval = info->requested_hz ? SECOND / info->requested_hz : MILLISECOND;
    json_t *meta = json_pack(
        "{si si ss sf sf si si sb sb sb so so}", "version", GECKO_VERSION,
        "preprocessedProfileVersion", PROCESSED_VERSION, "product",
        *info->command ? info->command : "jitscope", "interval", (double)interval / MILLISECOND,
        "startTime", (double)info->start_date / MILLISECOND, "processType", 0, "stackwalk", 1,
        "symbolicated", true, "symbolicationNotSupported", true, "sourceCodeIsNotOnSearchfox", true,
        "categories", describe_categories(), "markerSchema", describe_markers());
    return json_pack("{so so s[] s[]}", "meta", meta, "libs", describe_libraries(profile), "pages",
                     "counters");
}
