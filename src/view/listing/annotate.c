/* Choosing what to annotate. */
#include "view/listing/annotate.h"

#include "base/containers/search.h"
#include "base/error.h"
#include "profile/focus.h"
#include "view/filter.h"
#include "view/listing/code_list.h"
#include "view/listing/regions.h"

enum {
    SHOWN_ONE_IN = 100 /* smaller regions are noise, unless there is no other */
};

static int compare_codes(const void *a, const void *b, void *index)
{
    const uint32_t *left = a, *right = b;
    return COMPARE(listing_index_samples(index, *right), listing_index_samples(index, *left));
}

static int compare_hosts(const void *a, const void *b)
{
    const struct annotation_host *left = a, *right = b;
    return COMPARE(right->samples, left->samples);
}

static int compare_regions(const void *a, const void *b)
{
    const struct listing_region *left = a, *right = b;
    return COMPARE(right->samples, left->samples);
}

/* For each source, whether it lies in an inlined copy of a function that matches. */
static bool *find_inlined_sources(const struct profile *profile, const char *pattern)
{
    g_autofree bool *functions = focus_select_functions(profile, pattern);
    bool *inlined = g_new0(bool, profile->sources->len);
    for (uint32_t id = 1; id < profile->sources->len; id++) {
        const struct profile_source *source = profile_source(profile, id);
        inlined[id] = source->caller && (inlined[source->caller] || functions[source->function]);
    }
    return inlined;
}

static void find_hosts(struct annotation *annotation, const char *pattern, const char *tier)
{
    const struct profile *profile = annotation->profile;
    g_autofree bool *inlined = find_inlined_sources(profile, pattern);
    for (uint32_t code = 1; code < profile->codes->len; code++) {
        size_t count;
        const struct listing_hit *hits = listing_index_hits(annotation->index, code, &count);
        struct annotation_host host = {code, 0};
        bool ran = false;
        for (size_t i = 0; i < count; i++) {
            if (inlined[profile_location(profile, hits[i].location)->source]) {
                host.samples += hits[i].samples;
                ran = true;
            }
        }
        if (ran && code_list_matches(profile, code, (struct code_choice){.tier = tier}) &&
            !code_list_matches(profile, code, (struct code_choice){.pattern = pattern}))
            g_array_append_val(annotation->hosts, host);
    }
    g_array_sort(annotation->hosts, compare_hosts);
}

static void select_codes(struct annotation *annotation, const struct annotate_options *options)
{
    const struct profile *profile = annotation->profile;
    uint32_t truncated = profile_stack(profile, PROFILE_TRUNCATED_STACK)->location;
    uint64_t samples = 0;
    for (uint32_t id = 1; id < profile->codes->len; id++) {
        bool can_show = !options->region_limit || listing_index_samples(annotation->index, id);
        if (can_show && id != profile_location(profile, truncated)->code &&
            code_list_matches(profile, id, (struct code_choice){options->pattern, options->tier})) {
            g_array_append_val(annotation->codes, id);
            samples += listing_index_samples(annotation->index, id);
        }
    }
    if (options->pattern)
        find_hosts(annotation, options->pattern, options->tier);
    for (size_t i = 0; samples == 0 && i < annotation->hosts->len; i++)
        g_array_append_val(annotation->codes,
                           g_array_index(annotation->hosts, struct annotation_host, i).code);
    g_array_sort_with_data(annotation->codes, compare_codes, annotation->index);
}

static uint64_t region_samples(const GArray *regions, size_t index)
{
    return g_array_index(regions, struct listing_region, index).samples;
}

/* Code is decoded only while it has the samples to hold one of the best regions. */
static void select_regions(struct annotation *annotation, size_t limit)
{
    GArray *regions = annotation->regions =
        g_array_new(false, false, sizeof(struct listing_region));
    uint64_t total = 0;
    for (size_t i = 0; i < annotation->codes->len; i++)
        total +=
            listing_index_samples(annotation->index, g_array_index(annotation->codes, uint32_t, i));

    for (size_t i = 0; i < annotation->codes->len; i++) {
        uint32_t code = g_array_index(annotation->codes, uint32_t, i);
        uint64_t samples = listing_index_samples(annotation->index, code);
        if (samples == 0 ||
            (regions->len == limit && samples <= region_samples(regions, limit - 1)))
            break;
        struct listing *listing = listing_create(annotation->index, code);
        g_ptr_array_add(annotation->listings, listing);
        listing_find_regions(listing, regions);
        g_array_sort(regions, compare_regions);
        g_array_set_size(regions, MIN(regions->len, limit));
    }
    while (regions->len > 1 && region_samples(regions, 0) >= total / SHOWN_ONE_IN &&
           region_samples(regions, regions->len - 1) < total / SHOWN_ONE_IN)
        g_array_set_size(regions, regions->len - 1);
}

static bool explain_nothing(const struct profile *profile, const struct annotate_options *options,
                            GError **error)
{
    for (uint32_t id = 1; options->pattern && id < profile->functions->len; id++)
        if (focus_selects(profile, id, options->pattern))
            return error_set(error, "'%s' has no samples%s%s; 'jitscope report' lists what has",
                             options->pattern, options->tier ? " in tier " : "",
                             options->tier ? options->tier : "");
    if (options->pattern)
        return filter_no_function(profile, options->pattern, error);
    if (options->tier)
        return error_set(error, "no sample is in tier '%s'; 'jitscope report --by tier' lists them",
                         options->tier);
    return error_set(error, "this file has no samples, so nothing is hot; name a function, or list "
                            "them with 'jitscope code'");
}

struct annotation *annotation_create(const struct profile *profile,
                                     const struct annotate_options *options, GError **error)
{
    AUTO(annotation) annotation = g_new(struct annotation, 1);
    *annotation = (struct annotation){
        .profile = profile,
        .index = listing_index_create(profile),
        .codes = g_array_new(false, false, sizeof(uint32_t)),
        .hosts = g_array_new(false, false, sizeof(struct annotation_host)),
        .listings = g_ptr_array_new(),
    };
    select_codes(annotation, options);
    if (options->region_limit)
        select_regions(annotation, options->region_limit);
    if (annotation->codes->len > 0 && (!annotation->regions || annotation->regions->len > 0))
        return g_steal_pointer(&annotation);
    explain_nothing(profile, options, error);
    return NULL;
}

void annotation_destroy(struct annotation *annotation)
{
    if (!annotation)
        return;
    for (size_t i = 0; i < annotation->listings->len; i++)
        listing_destroy(annotation->listings->pdata[i]);
    g_ptr_array_unref(annotation->listings);
    g_clear_pointer(&annotation->regions, g_array_unref);
    g_array_unref(annotation->hosts);
    g_array_unref(annotation->codes);
    listing_index_destroy(annotation->index);
    g_free(annotation);
}
