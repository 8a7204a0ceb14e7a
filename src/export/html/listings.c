#include "export/html/listings.h"

#include "base/binary/bytes.h"
#include "base/containers/search.h"
#include "export/html/excerpts.h"
#include "view/listing/arrows.h"

/* These bound the size of the page, and the time to write it. The hottest code comes first. */
enum {
    MOST_CODE_BYTES = 768 << 10,
    MOST_SOURCE_BYTES = 2 << 20,
    LINES_IN_BLOCK = 16 << 10,
    LINES_FOR_A_LISTING = 4, /* what an empty one costs to unpack */
    CALL_DISCOUNT = 100,     /* a sample in a callee says little about the caller's instructions */
};

enum line_flag {
    LINE_DATA = 1 << 0,
    LINE_STARTS_BLOCK = 1 << 1,
};

struct ranked_code {
    uint32_t code;
    double heat;
};

struct writer {
    struct listing_index *index;
    struct html_excerpts excerpts;
    size_t code_left;
    uint32_t *line_of_location;

    struct html_block *block; /* NULL between blocks */
    size_t line_count;
    json_t *listings;
    GByteArray *steps, *flags, *sources, *targets, *loops, *arrows, *calls, *words;
};

static int compare_heat(const void *a, const void *b)
{
    const struct ranked_code *left = a, *right = b;
    return COMPARE(right->heat, left->heat);
}

/* Empty if there is nothing to show beyond names, as with folded stacks. */
static GArray *rank_codes(const struct listing_index *index)
{
    const struct profile *profile = listing_index_profile(index);
    GArray *ranked = g_array_new(false, false, sizeof(struct ranked_code));
    bool has_details = false;
    for (uint32_t id = 1; id < profile->codes->len; id++) {
        size_t count;
        const struct listing_hit *hits = listing_index_hits(index, id, &count);
        struct ranked_code entry = {id, 0};
        for (size_t i = 0; i < count; i++) {
            uint32_t source = profile_location(profile, hits[i].location)->source;
            entry.heat += hits[i].samples + (double)hits[i].call_samples / CALL_DISCOUNT;
            has_details |=
                profile_code(profile, id)->bytes || profile_source(profile, source)->line;
        }
        if (count > 0)
            g_array_append_val(ranked, entry);
    }
    g_array_sort(ranked, compare_heat);
    return g_array_set_size(ranked, has_details ? ranked->len : 0);
}

static void start_block(struct writer *writer)
{
    struct html_block *block = writer->block = html_block_create();
    html_excerpts_start_block(&writer->excerpts, block);
    writer->line_count = 0;
    writer->listings = html_block_array(block, "listings");
    writer->steps = html_block_column(block, "steps");
    writer->flags = html_block_column(block, "flags");
    writer->sources = html_block_column(block, "sources");
    writer->targets = html_block_column(block, "targets");
    writer->loops = html_block_column(block, "loops");
    writer->arrows = html_block_column(block, "arrows");
    writer->calls = html_block_column(block, "calls");
    writer->words = html_block_column(block, "words");
}

/* Indexes of lines are written from 1, which turns LISTING_NONE into 0. */
static void put_lines(struct writer *writer, const struct listing *listing)
{
    AUTO(listing_arrows) arrows = listing_arrows_create(listing, 0, listing->lines->len);
    for (uint32_t i = 0; i < listing->lines->len; i++) {
        const struct listing_line *line = listing_line(listing, i);
        struct listing_arrow_row row = listing_arrows_row(arrows, i);
        bytes_put_uleb(writer->steps, line->offset - (i ? line[-1].offset : 0));
        bytes_put_uleb(writer->flags, (line->kind == LISTING_DATA ? LINE_DATA : 0) |
                                          (line->starts_block ? LINE_STARTS_BLOCK : 0));
        bytes_put_uleb(writer->sources, html_excerpts_source(&writer->excerpts, line->source));
        bytes_put_uleb(writer->targets, line->target + 1);
        bytes_put_uleb(writer->loops, line->loop_header + 1);
        if (line->loop_header == i)
            bytes_put_uleb(writer->loops, line->loop_parent + 1);
        bytes_put_uleb(writer->arrows,
                       row.up | row.down << 7 | row.joined << 14 | row.incoming << 21);
        bytes_put_uleb(writer->calls, line->call_samples + line->kernel_samples);
        const char *words[] = {line->label, line->heading, line->text, line->comment};
        for (size_t word = 0; word < G_N_ELEMENTS(words); word++)
            html_put_word(writer->words, words[word]);
    }
}

/* Without instructions, the page shows no more than a row for each source. */
static void merge_by_source(const struct listing *listing, uint32_t *new_indexes)
{
    AUTO_CLEAR(id_table) numbers = {0};
    uint32_t count = 0;
    for (uint32_t i = 0; i < listing->lines->len; i++) {
        struct listing_line line = *listing_line(listing, i);
        uint32_t *number = id_table_slot(&numbers, line.source, 0);
        if (*number) {
            listing_line(listing, *number - 1)->call_samples +=
                line.call_samples + line.kernel_samples;
            g_free(line.counts);
        } else {
            line.offset = 0;
            *listing_line(listing, count) = line;
            *number = ++count;
        }
        new_indexes[i] = *number - 1;
    }
    g_array_set_size(listing->lines, count);
}

static void place_locations(const struct writer *writer, const struct listing *listing)
{
    size_t count;
    const struct listing_hit *hits = listing_index_hits(writer->index, listing->code, &count);
    uint32_t *lines = writer->line_of_location;
    for (size_t i = 0; i < count; i++)
        lines[hits[i].location] =
            listing_line_of(listing, profile_location(listing->profile, hits[i].location));
    if (!listing->missing)
        return;
    g_autofree uint32_t *new_indexes = g_new(uint32_t, listing->lines->len);
    merge_by_source(listing, new_indexes);
    for (size_t i = 0; i < count; i++)
        lines[hits[i].location] = new_indexes[lines[hits[i].location]];
}

static struct listing *create_listing(struct writer *writer, uint32_t code)
{
    GBytes *bytes = profile_code(writer->excerpts.profile, code)->bytes;
    size_t size = bytes ? g_bytes_get_size(bytes) : 0;
    if (size > writer->code_left)
        return listing_create_undecoded(
            writer->index, code,
            "the page holds only the hottest code; 'jitscope annotate' has all");
    struct listing *listing = listing_create(writer->index, code);
    writer->code_left -= listing->missing ? 0 : size;
    return listing;
}

static void add_listing(struct writer *writer, uint32_t code)
{
    AUTO(listing) listing = create_listing(writer, code);
    place_locations(writer, listing);
    put_lines(writer, listing);
    json_array_append_new(writer->listings,
                          json_pack("[IIsso]", (json_int_t)code, (json_int_t)listing->lines->len,
                                    listing->missing ? listing->missing : "", listing->comment_sign,
                                    html_excerpts_add(&writer->excerpts, listing)));
    writer->line_count += listing->lines->len + LINES_FOR_A_LISTING;
}

static bool finish_block(struct writer *writer, uint32_t number, const char *suffix, FILE *stream,
                         GError **error)
{
    AUTO(html_block) block = g_steal_pointer(&writer->block);
    g_autofree char *id = g_strdup_printf("listings-%u%s", number, suffix);
    return html_block_write(block, id, stream, error);
}

bool html_write_listings(struct html_block *samples, const struct profile *profile,
                         struct source_finder *sources, uint32_t *line_of_location,
                         const char *suffix, FILE *stream, GError **error)
{
    AUTO(listing_index) index = listing_index_create(profile);
    g_autoptr(GArray) ranked = rank_codes(index);
    AUTO(html_block) files = html_block_create();
    struct writer writer = {
        .index = index,
        .excerpts = {profile, sources, MOST_SOURCE_BYTES,
                     .files = html_block_array(files, "files")},
        .code_left = MOST_CODE_BYTES,
        .line_of_location = line_of_location,
    };
    g_autofree uint32_t *block_of_code = g_new0(uint32_t, profile->codes->len);
    bool written = true;
    for (uint32_t i = 0, number = 1; written && i < ranked->len; i++) {
        uint32_t code = g_array_index(ranked, struct ranked_code, i).code;
        if (!writer.block)
            start_block(&writer);
        add_listing(&writer, code);
        block_of_code[code] = number;
        if (writer.line_count >= LINES_IN_BLOCK || i + 1 == ranked->len)
            written = finish_block(&writer, number++, suffix, stream, error);
    }
    html_excerpts_clear(&writer.excerpts);
    GByteArray *column = html_block_column(samples, "listingBlocks");
    for (size_t code = 0; ranked->len > 0 && code < profile->codes->len; code++)
        bytes_put_uleb(column, block_of_code[code]);
    g_autofree char *id = g_strconcat("source-files", suffix, NULL);
    return written && html_block_write(files, id, stream, error);
}
