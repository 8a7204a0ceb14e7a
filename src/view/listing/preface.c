/* What stands above a listing: which code it is, and what to beware of. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "view/counts.h"
#include "view/listing/print.h"

enum {
    MOST_MISSING_FILES = 3
};

void listing_print_identity(const struct listing_printer *printer, const struct listing *listing)
{
    const struct profile_code *code = profile_code(listing->profile, listing->code);
    const char *path = profile_module(listing->profile, code->module)->path;
    FILE *stream = printer->stream;
    fprintf(stream, "  %s", code->tier);
    if (listing->version.count > 1 && code->kind != CODE_UNKNOWN)
        fprintf(stream, ", version %u of %u", listing->version.number, listing->version.count);
    if (code->compile_id)
        fprintf(stream, ", compile id %u", code->compile_id);
    if (code->load_time)
        fprintf(stream, ", made at %.3f s", clock_seconds(code->load_time));
    if (listing->invalidation)
        fprintf(stream, ", invalidated at %.3f s (%s)", clock_seconds(listing->invalidation->time),
                listing_invalidation_reason(listing->invalidation));
    if (code->unload_time)
        fprintf(stream, ", freed at %.3f s", clock_seconds(code->unload_time));
    if (code->size && code->address)
        fprintf(stream, ", %s bytes at 0x%" PRIx64, TEXT_COUNT(code->size), code->address);
    if (code->pid)
        fprintf(stream, " in process %u", code->pid);
    else if (*path)
        fprintf(stream, " in %s", path);
    fputc('\n', stream);
    g_autofree char *counts = counts_describe(listing->profile, listing->counts);
    if (*counts)
        fprintf(stream, "  %s\n", counts);
}

static void print_source_caveats(const struct listing_printer *printer,
                                 const struct listing *listing, uint32_t first, uint32_t end)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) missing = g_string_new(NULL);
    unsigned missing_count = 0;
    for (uint32_t i = first; i < end; i++) {
        const char *file = profile_source(listing->profile, listing_line(listing, i)->source)->file;
        if (!*file || !g_hash_table_add(seen, (char *)file))
            continue;
        const struct source_text *text = source_finder_get(printer->sources, file);
        if (text->state == SOURCE_MISSING && ++missing_count <= MOST_MISSING_FILES)
            g_string_append_printf(missing, "%s%s", missing->len ? ", " : "", file);
        if (text->state == SOURCE_CHANGED) {
            g_autofree char *path = text_printable(text->path, strlen(text->path));
            fprintf(printer->stream,
                    "  Warning: %s has changed since the recording, so its lines may not match.\n",
                    path);
        }
    }
    if (missing_count > MOST_MISSING_FILES)
        g_string_append_printf(missing, " and %u more", missing_count - MOST_MISSING_FILES);
    if (missing_count)
        fprintf(printer->stream, "  Source not found: %s; --source-path says where to look.\n",
                missing->str);
}

void listing_print_caveats(const struct listing_printer *printer, const struct listing *listing,
                           uint32_t first, uint32_t end)
{
    if (listing->missing)
        fprintf(printer->stream, "  No instructions: %s.\n", listing->missing);
    if (profile_code(listing->profile, listing->code)->flags & PROFILE_CODE_AMBIGUOUS)
        fputs("  Warning: an untimed map gave this address to another function too.\n",
              printer->stream);
    print_source_caveats(printer, listing, first, end);
}
