#include "support.h"

#include <sys/mman.h>

#include "base/file.h"
#include "export/export.h"
#include "view/breakdown.h"
#include "view/info.h"
#include "view/listing_print.h"

enum {
    MAX_LISTINGS = 8,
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

static void show_listings(const struct profile *profile, FILE *sink)
{
    AUTO(listing_index) index = listing_index_create(profile);
    AUTO(source_finder) sources = source_finder_create(profile, NULL);
    struct listing_printer printer = {.stream = sink, .sources = sources, .show_bytes = true};
    for (uint32_t code = 1; code < MIN(profile->codes->len, MAX_LISTINGS); code++) {
        AUTO(listing) listing = listing_create(index, profile->codes->len - code);
        listing_print_lines(&printer, listing, 0, listing->lines->len, listing->samples);
    }
}

void fuzz_show_profile(const struct profile *profile)
{
    FILE *sink = fuzz_sink();
    info_print(&(struct ink){.stream = sink}, profile);
    breakdown_destroy(breakdown_create(profile, BREAKDOWN_LINE, BREAKDOWN_BY_SELF));
    show_listings(profile, sink);
    const char *const formats[] = {"folded", "pprof", "callgrind"};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        export_format_named(formats[i])->write(profile, &(struct export_options){0}, sink, NULL);
    fclose(sink);
}
