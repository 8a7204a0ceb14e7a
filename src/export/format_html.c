/* One offline page: the files of web/, and the profile as blocks of data. */
#include "base/clock.h"
#include "export/export.h"
#include "export/html/listings.h"
#include "export/html/markers.h"
#include "export/html/measures.h"
#include "export/html/samples.h"
#include "export/page.h"
#include "profile/streams.h"
#include "profile/summary.h"
#include "view/amount.h"
#include "view/filter.h"
#include "view/summary/shortfalls.h"

extern const char page_body[], page_scripts[], page_styles[];

static json_t *describe_recording(const struct profile *profile)
{
    const struct profile_info *info = &profile->info;
    const struct profile_totals *totals = &profile->totals;
    struct profile_summary summary = profile_summarize(profile);
    json_t *facts =
        json_pack("{ss ss ss ss sb sb s[]}", "version", JITSCOPE_VERSION, "command", info->command,
                  "engine", info->engine, "architecture", info->architecture, "hasTimes",
                  info->has_times, "hasKernelStacks", info->has_kernel_stacks, "warnings");
    json_object_set_new(facts, "focus", json_string(info->focus));
    const struct profile_stream *sampled = profile_chosen_stream(profile);
    json_object_set_new(facts, "unit", json_string(sampled ? sampled->unit : "samples"));
    json_object_set_new(facts, "verb", json_string(sampled ? amount_verb(sampled) : ""));
    struct shortfalls shortfalls = shortfalls_find(&summary.stacks, totals, info);
    json_object_set_new(facts, "shortfalls", shortfalls_json(&shortfalls));
    const struct {
        const char *name;
        double value;
    } numbers[] = {
        {"date", clock_seconds(info->start_date)},
        {"duration", clock_seconds(totals->duration)},
        {"cpuTime", clock_seconds(totals->cpu_time)},
        {"kernelTime", clock_seconds(totals->kernel_time)},
        {"unsampledTime", clock_seconds(totals->unsampled_time)},
        {"wallPeriod", filter_wall_period(profile) / SECOND},
        {"requestedHz", info->requested_hz},
        {"achievedHz", summary.achieved_hz},
        {"samples", summary.samples},
        {"wholeNamed", summary.stacks.whole_named},
        {"missingScript", quality_count_missing(&summary.stacks)},
        {"noSymbol", summary.stacks.no_symbol},
        {"complete", summary.stacks.complete},
        {"guessed", summary.stacks.guessed},
        {"unknown", summary.stacks.unknown},
        {"ambiguous", summary.stacks.ambiguous},
        {"captured", totals->captured},
        {"unfocused", totals->unfocused},
        {"lost", totals->lost},
        {"throttled", totals->throttled},
        {"threads", summary.threads},
        {"processes", summary.processes},
        {"generatedFunctions", summary.generated_functions},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        json_object_set_new(facts, numbers[i].name, json_real(numbers[i].value));
    for (size_t i = 0; i < profile->warnings->len; i++)
        json_array_append_new(json_object_get(facts, "warnings"),
                              json_string(profile->warnings->pdata[i]));
    return facts;
}

static bool write_baseline(const struct export_options *options, FILE *stream, GError **error)
{
    AUTO(html_block) block = html_block_create();
    json_object_set_new(block->head, "facts", describe_recording(options->baseline));
    json_object_set_new(block->head, "terms",
                        json_pack("{sf sf s[ss]}", "scale", options->baseline_scale, "tolerance",
                                  options->tolerance, "names", options->run_names[0],
                                  options->run_names[1]));
    if (options->verdicts)
        json_object_set(block->head, "verdicts", options->verdicts);
    g_autofree uint32_t *no_lines = g_new0(uint32_t, options->baseline->locations->len);
    html_add_samples(block, options->baseline, no_lines);
    return html_block_write(block, "baseline-data", stream, error);
}

struct page {
    const struct export_options *options;
    FILE *stream;
    GError **error;
    json_t *events;
};

static bool write_event(const struct profile *profile, void *context)
{
    const struct page *page = context;
    const struct profile_stream *sampled = profile_chosen_stream(profile);
    g_autofree char *suffix =
        sampled ? g_strdup_printf("-of-%u", samples_chosen_stream(profile->samples)) : g_strdup("");
    json_array_append_new(page->events, json_pack("{ss ss}", "name",
                                                  sampled                 ? sampled->name
                                                  : profile->info.is_wall ? "wall"
                                                                          : "cpu",
                                                  "suffix", suffix));

    AUTO(html_block) samples = html_block_create();
    json_object_set_new(samples->head, "facts", describe_recording(profile));
    AUTO(source_finder) sources = page->options->without_source
                                      ? NULL
                                      : source_finder_create(profile, page->options->source_paths);
    g_autofree uint32_t *line_of_location = g_new0(uint32_t, profile->locations->len);
    if (!html_write_listings(samples, profile, sources, line_of_location, suffix, page->stream,
                             page->error))
        return false;
    html_add_samples(samples, profile, line_of_location);
    html_add_measures(samples, profile);
    html_add_markers(samples, profile);
    g_autofree char *id = g_strconcat("profile-data", suffix, NULL);
    return html_block_write(samples, id, page->stream, page->error);
}

/* Each stream has blocks of its own, and the page loads those of one. It opens on the first. */
static bool write_html(const struct profile *profile, const struct export_options *options,
                       FILE *stream, GError **error)
{
    page_begin(&(struct page_parts){"jitscope", page_styles, page_body, page_scripts}, stream);
    AUTO(html_block) index = html_block_create();
    struct page page = {options, stream, error, html_block_array(index, "events")};
    if ((options->baseline && !write_baseline(options, stream, error)) ||
        !write_event(profile, &page))
        return false;
    for (uint32_t id = 1; !options->baseline && id < profile->streams->len; id++)
        if (id != samples_chosen_stream(profile->samples) &&
            !profile_visit_stream(profile, id, write_event, &page))
            return false;
    return html_block_write(index, "events", stream, error);
}

const struct export_format format_html = {
    .name = "html",
    .extensions = {".html", ".htm"},
    .shows_baseline = true,
    .shows_code = true,
    .write = write_html,
};
