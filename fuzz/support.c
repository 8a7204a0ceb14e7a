#include "support.h"

#include <sys/mman.h>

#include "base/files/file.h"
#include "code/cfi/cfi.h"
#include "export/export.h"
#include "import/import.h"
#include "view/listing/annotate.h"
#include "view/report/table.h"
#include "view/report/tree.h"
#include "view/summary/info.h"

enum {
    MAX_LISTINGS = 8,
    RULE_COUNT = 16,
    FILE_DESCRIPTOR = 99
};

const char *fuzz_file(const uint8_t *data, size_t size)
{
    AUTO_CLOSE int fd = memfd_create("input", 0);
    if (!file_write_all(fd, data, size) || dup2(fd, FILE_DESCRIPTOR) < 0)
        abort();
    return "/proc/self/fd/99";
}

FILE *fuzz_sink(void)
{
    return fopencookie(NULL, "w", (cookie_io_functions_t){0});
}

void fuzz_import(const uint8_t *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    AUTO(profile) profile = import_open(fuzz_file(data, size), &error);
    g_assert_true(!profile != !error);
    if (profile)
        fuzz_show_profile(profile, size);
}

static void show_reports(const struct profile *profile, const struct ink *ink)
{
    info_print(ink, profile);
    info_print_brief(ink, profile);
    for (enum breakdown_trait trait = 0; trait < BREAKDOWN_TRAIT_COUNT; trait++) {
        AUTO(breakdown) breakdown = breakdown_create(profile, trait, trait % 2);
        report_table_print(ink, profile, breakdown, MAX_LISTINGS);
        report_table_print_json(ink->stream, profile, breakdown, MAX_LISTINGS, json_object());
    }
    AUTO(report_tree) tree = report_tree_create(profile, &(struct report_tree_options){0}, NULL);
    report_tree_print(ink, tree);
}

static void show_listings(const struct profile *profile, FILE *sink)
{
    AUTO(source_finder) sources = source_finder_create(profile, NULL);
    struct listing_printer printer = {.stream = sink, .sources = sources, .show_bytes = true};
    AUTO(annotation) hot =
        annotation_create(profile, &(struct annotate_options){.region_limit = 2}, NULL);
    if (hot) {
        annotation_print(hot, &printer);
        annotation_print_json(hot, &printer);
    }

    /* A jitdump has code and no samples. */
    AUTO(listing_index) index = listing_index_create(profile);
    for (uint32_t code = 1; code < MIN(profile->codes->len, MAX_LISTINGS); code++) {
        AUTO(listing) listing = listing_create(index, profile->codes->len - code);
        listing_print_lines(&printer, listing, 0, listing->lines->len, listing->samples);
    }
}

void fuzz_show_profile(const struct profile *profile, size_t input_size)
{
    FILE *sink = fuzz_sink();
    g_autofree char *list = export_format_names();
    g_auto(GStrv) names = g_strsplit(list, ", ", 0);
    size_t exports = g_strv_length(names), views = exports + 2;
    for (size_t view = 0; view < views; view++) {
        if (!IS_REPLAY && view != input_size % views)
            continue;
        if (view < exports)
            export_format_named(names[view])
                ->write(profile, &(struct export_options){0}, sink, NULL);
        else if (view == exports)
            show_reports(profile, &(struct ink){.stream = sink});
        else
            show_listings(profile, sink);
    }
    fclose(sink);
}

void fuzz_find_rules(struct cfi *cfi, uint64_t address)
{
    for (uint64_t offset = 0; offset < RULE_COUNT; offset++)
        cfi_find_rule(cfi, address + offset, &(struct frame_rule){0});
}
