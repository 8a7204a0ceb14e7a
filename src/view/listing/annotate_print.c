/* An annotation as text and as JSON. */
#include "base/text.h"
#include "profile/streams.h"
#include "view/amount.h"
#include "view/figure.h"
#include "view/json_stream.h"
#include "view/json_values.h"
#include "view/listing/annotate.h"
#include "view/listing/json.h"
#include "view/listing/regions.h"

#define SKID \
    "Skid: a sample lands on the next instruction to run, so the slow one is often just before."

enum {
    HOT_SOURCES = 5,
    HOT_SOURCES_WITHOUT_CODE = 20,
    MOST_HOSTS = 5,
};

static const char *label_of(const struct profile *profile, uint32_t code)
{
    return profile_function(profile, profile_code(profile, code)->function)->label;
}

#define SHARE_OF_ALL(annotation, samples) \
    FIGURE_SHARE(samples, listing_index_total((annotation)->index))

static const struct listing_region *region_at(const struct annotation *annotation, size_t index)
{
    return &g_array_index(annotation->regions, struct listing_region, index);
}

/* Where code has no bytes, the lines of its source say more than bare addresses. */
static void print_body(const struct listing_printer *printer, const struct listing_region *part,
                       uint64_t whole, bool with_sources)
{
    const struct listing *listing = part->listing;
    bool has_sources = false;
    for (uint32_t i = part->first; i < part->end; i++)
        has_sources |= listing_line(listing, i)->source != 0;
    listing_print_identity(printer, listing);
    listing_print_caveats(printer, listing, part->first, part->end);
    if (!has_sources && !listing->missing && listing->samples)
        fprintf(printer->stream, "  No source lines: %s.\n",
                profile_code(listing->profile, listing->code)->kind == CODE_NATIVE
                    ? "build with -g, or install the debug files, and record again"
                    : "the runtime gave none for this code");
    if (with_sources || listing->missing)
        listing_print_hot_sources(printer, listing, whole,
                                  listing->missing ? HOT_SOURCES_WITHOUT_CODE : HOT_SOURCES);
    if (!listing->missing || (!has_sources && part->end - part->first > 1)) {
        fputc('\n', printer->stream);
        listing_print_lines(printer, listing, part->first, part->end, whole);
    }
}

static const char *note_on_places(const struct annotation *annotation)
{
    return profile_chosen_stream(annotation->profile)
               ? "Each sample is shown at the call that its stack ends in."
               : SKID;
}

static void print_regions(const struct annotation *annotation,
                          const struct listing_printer *printer)
{
    uint64_t total = listing_index_total(annotation->index), shown = 0;
    listing_print_title(printer, "The hottest regions, as shares of all %s",
                        AMOUNT_PHRASE(annotation->profile, total));
    for (size_t i = 0; i < annotation->regions->len; i++) {
        const struct listing_region *region = region_at(annotation, i);
        fprintf(printer->stream, "%3zu %6s  %-12s %s\n", i + 1,
                SHARE_OF_ALL(annotation, region->samples),
                profile_code(annotation->profile, region->listing->code)->tier,
                label_of(annotation->profile, region->listing->code));
        shown += region->samples;
    }
    fprintf(printer->stream, "    %6s  elsewhere\n%s\n", SHARE_OF_ALL(annotation, total - shown),
            note_on_places(annotation));

    for (size_t i = 0; i < annotation->regions->len; i++) {
        const struct listing_region *region = region_at(annotation, i);
        fputc('\n', printer->stream);
        listing_print_title(printer, "Region %zu, %s: %s", i + 1,
                            SHARE_OF_ALL(annotation, region->samples),
                            label_of(annotation->profile, region->listing->code));
        print_body(printer, region, total, false);
    }
}

static void print_hosts(const struct annotation *annotation, const struct listing_printer *printer)
{
    for (size_t i = 0; i < MIN(annotation->hosts->len, MOST_HOSTS); i++) {
        const struct annotation_host *host =
            &g_array_index(annotation->hosts, struct annotation_host, i);
        fprintf(printer->stream, "Inlined, with %s of all samples, into %s (%s).\n",
                SHARE_OF_ALL(annotation, host->samples), label_of(annotation->profile, host->code),
                profile_code(annotation->profile, host->code)->tier);
    }
    if (annotation->hosts->len > MOST_HOSTS)
        fprintf(printer->stream, "Inlined into %u more.\n", annotation->hosts->len - MOST_HOSTS);
}

static void print_functions(const struct annotation *annotation,
                            const struct listing_printer *printer)
{
    bool has_samples = listing_index_total(annotation->index) > 0;
    if (has_samples)
        fprintf(printer->stream, "Shares are of each version's own samples.\n%s\n",
                note_on_places(annotation));
    print_hosts(annotation, printer);

    size_t idle = 0;
    for (size_t i = 0; i < annotation->codes->len && !ferror(printer->stream); i++) {
        uint32_t code = g_array_index(annotation->codes, uint32_t, i);
        size_t hit_count;
        listing_index_hits(annotation->index, code, &hit_count);
        if (hit_count == 0 && has_samples && i > 0) {
            idle++;
            continue;
        }
        AUTO(listing) listing = listing_create(annotation->index, code);
        const char *label = label_of(annotation->profile, code);
        fputs(has_samples || i > 0 ? "\n" : "", printer->stream);
        if (has_samples)
            listing_print_title(printer, "%s: %s, %s of all", label,
                                AMOUNT_PHRASE(annotation->profile, listing->samples),
                                SHARE_OF_ALL(annotation, listing->samples));
        else
            listing_print_title(printer, "%s", label);
        struct listing_region all = {listing, 0, listing->lines->len, listing->samples};
        print_body(printer, &all, listing->samples, true);
    }
    if (idle)
        fprintf(printer->stream, "\n%s more never sampled; 'jitscope code' lists %s.\n",
                TEXT_COUNT(idle), idle > 1 ? "them" : "it");
}

void annotation_print(const struct annotation *annotation, const struct listing_printer *printer)
{
    if (annotation->regions)
        print_regions(annotation, printer);
    else
        print_functions(annotation, printer);
}

static void write_function(const struct annotation *annotation, const struct listing *listing,
                           const struct listing_printer *printer, bool is_first)
{
    json_t *object = listing_json_code(annotation->index, listing->code);
    listing_json_add_lines(object, listing, printer->sources);
    json_write_element(printer->stream, object, is_first);
}

static void write_regions(const struct annotation *annotation,
                          const struct listing_printer *printer)
{
    g_autoptr(GPtrArray) written = g_ptr_array_new();
    for (size_t i = 0; i < annotation->regions->len; i++) {
        const struct listing *listing = region_at(annotation, i)->listing;
        if (!g_ptr_array_find(written, listing, NULL)) {
            write_function(annotation, listing, printer, written->len == 0);
            g_ptr_array_add(written, (void *)listing);
        }
    }
    fputs("\n], \"regions\": [", printer->stream);
    for (size_t i = 0; i < annotation->regions->len; i++) {
        const struct listing_region *region = region_at(annotation, i);
        guint function = 0;
        g_ptr_array_find(written, region->listing, &function);
        json_t *object =
            json_pack("{s:I, s:I, s:I, s:I}", "function", (json_int_t)function, "first",
                      (json_int_t)region->first, "count", (json_int_t)(region->end - region->first),
                      "samples", (json_int_t)region->samples);
        json_write_element(printer->stream, object, i == 0);
    }
}

void annotation_print_json(const struct annotation *annotation,
                           const struct listing_printer *printer)
{
    fprintf(printer->stream, "{\"samples\": %" G_GUINT64_FORMAT ", \"functions\": [",
            listing_index_total(annotation->index));
    if (annotation->regions)
        write_regions(annotation, printer);
    for (size_t i = 0; !annotation->regions && i < annotation->codes->len; i++) {
        uint32_t code = g_array_index(annotation->codes, uint32_t, i);
        AUTO(listing) listing = listing_create(annotation->index, code);
        write_function(annotation, listing, printer, i == 0);
    }
    fputs("\n], \"inlined_into\": [", printer->stream);
    for (size_t i = 0; i < annotation->hosts->len; i++) {
        const struct annotation_host *host =
            &g_array_index(annotation->hosts, struct annotation_host, i);
        json_t *object = listing_json_code(annotation->index, host->code);
        json_object_set_new(object, "inlined_samples", json_integer(host->samples));
        json_write_element(printer->stream, object, i == 0);
    }
    fputs("\n]}\n", printer->stream);
}
