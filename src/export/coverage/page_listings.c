#include "export/coverage/page_listings.h"

#include <stdlib.h>

#include "base/error.h"
#include "export/html/block.h"
#include "view/coverage/tally.h"

enum {
    MOST_LISTED_BYTES = 2 << 20, /* of functions that ran, and again of those that did not */
    FUNCTIONS_IN_BLOCK = 64,     /* as in web/coverage/page.js */
};

struct page_listings {
    struct listing_printer printer;
    GArray *subjects;
};

struct page_listings *page_listings_create(struct listing_printer printer)
{
    struct page_listings listings = {printer,
                                     g_array_new(false, false, sizeof(struct coverage_listing))};
    return g_memdup2(&listings, sizeof listings);
}

void page_listings_destroy(struct page_listings *listings)
{
    g_array_unref(listings->subjects);
    g_free(listings);
}

uint32_t page_listings_add(struct page_listings *listings, const struct coverage_listing *subject)
{
    return g_array_append_vals(listings->subjects, subject, 1)->len;
}

static json_t *listing_text(struct listing_printer printer, struct coverage_listing subject)
{
    char *text = NULL;
    size_t size;
    printer.stream = error_need_memory(open_memstream(&text, &size));
    for (; subject.function; subject.function = subject.function->next) {
        if (*coverage_listing_suffix(&subject))
            fprintf(printer.stream, "%s\n", coverage_listing_suffix(&subject));
        coverage_listing_print(&subject, printer);
    }
    fclose(printer.stream);
    json_t *string = json_stringn(text, size) ?: json_null();
    free(text);
    return string;
}

static bool fits(const struct coverage_listing *subject, uint64_t listed_bytes[static 2])
{
    uint64_t size = 0;
    FOR_EACH_PIECE(subject->function, piece)
    size += coverage_code(subject->coverage, piece)->size;
    uint64_t *listed =
        &listed_bytes[coverage_ran(coverage_function_count(subject->module, subject->function))];
    bool has_room = size <= MOST_LISTED_BYTES - *listed;
    *listed += has_room ? size : 0;
    return has_room;
}

bool page_listings_write(const struct page_listings *listings, FILE *stream, GError **error)
{
    uint64_t listed_bytes[2] = {0};
    const GArray *subjects = listings->subjects;
    for (size_t first = 0; first < subjects->len; first += FUNCTIONS_IN_BLOCK) {
        AUTO(html_block) block = html_block_create();
        json_t *texts = html_block_array(block, "listings");
        for (size_t i = first; i < MIN(first + FUNCTIONS_IN_BLOCK, subjects->len); i++) {
            struct coverage_listing subject = g_array_index(subjects, struct coverage_listing, i);
            json_array_append_new(texts, fits(&subject, listed_bytes)
                                             ? listing_text(listings->printer, subject)
                                             : json_null());
        }
        g_autofree char *id = g_strdup_printf("listings-%zu", first / FUNCTIONS_IN_BLOCK);
        if (!html_block_write(block, id, stream, error))
            return false;
    }
    return true;
}
