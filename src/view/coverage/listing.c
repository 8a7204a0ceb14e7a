#include "view/coverage/listing.h"

#include "base/error.h"
#include "code/signature.h"
#include "profile/focus.h"
#include "view/coverage/lines.h"
#include "view/coverage/report.h"
#include "view/coverage/times.h"
#include "view/figure.h"
#include "view/filter.h"
#include "view/json_stream.h"
#include "view/json_values.h"
#include "view/listing/json.h"

struct margin {
    const struct coverage_listing *subject;
    char buffer[32];
};

static bool ends_in_branch(const struct coverage_block *block, const struct listing_line *line)
{
    return block && block->is_branch && line->offset + line->size == block->offset + block->size;
}

/* 0 if it is not known. Without a block, that of a call, less what that calls. */
static double time_for_each(const struct coverage_listing *subject,
                            const struct coverage_block *block)
{
    const GArray *blocks = subject->function->blocks;
    uint64_t count = block ? block->count : subject->function->entries;
    size_t index =
        block ? (size_t)(block - (const struct coverage_block *)blocks->data) : blocks->len;
    return subject->times && coverage_ran(count) ? subject->times[index] / count : 0;
}

static const char *write_margin(void *context, const struct listing_line *line, GString *remarks)
{
    struct margin *margin = context;
    const struct coverage_block *block = coverage_block_at(margin->subject->function, line->offset);
    bool has_counts = margin->subject->module->has_counts;
    double time =
        block && block->offset == line->offset ? time_for_each(margin->subject, block) : 0;
    if (time > 0)
        g_string_append_printf(remarks, "%s%s each time for this block", remarks->len ? "; " : "",
                               FIGURE_BRIEF_TIME(time));
    if (ends_in_branch(block, line) && coverage_ran(block->count))
        g_string_append_printf(remarks, "%s%staken: %s; not taken: %s", remarks->len ? "; " : "",
                               block->taken && block->not_taken ? "" : "one way only; ",
                               COVERAGE_COUNT(block->taken, has_counts),
                               COVERAGE_COUNT(block->not_taken, has_counts));
    return block ? coverage_count_text(margin->buffer, block->count, has_counts) : "";
}

const char *coverage_listing_suffix(const struct coverage_listing *subject)
{
    const char *symbol = coverage_symbol(coverage_name(subject->coverage, subject->function));
    bool is_native = coverage_code(subject->coverage, subject->function)->kind == CODE_NATIVE;
    return is_native ? symbol + signature_stem_length(symbol) : "";
}

void coverage_listing_print(const struct coverage_listing *subject, struct listing_printer printer)
{
    const struct coverage_function *function = subject->function;
    AUTO(listing) listing = listing_create(subject->index, function->code);
    listing_print_identity(&printer, listing);
    if (function->skipped)
        fprintf(printer.stream, "  Whether it ran is unknown: %s.\n", function->skipped);
    else if (function->is_late)
        fputs("  It may have run before its probes were in place: 'never' means not since.\n",
              printer.stream);
    if (time_for_each(subject, NULL) > 0)
        fprintf(printer.stream, "  %s for each entry, without what it calls.\n",
                FIGURE_BRIEF_TIME(time_for_each(subject, NULL)));
    listing_print_caveats(&printer, listing, 0, listing->lines->len);
    printer.margin = write_margin;
    printer.context = &(struct margin){.subject = subject};
    listing_print_lines(&printer, listing, 0, listing->lines->len, 0);
}

static void print_text(const struct coverage_listing *subject,
                       const struct listing_printer *printer, bool is_first)
{
    struct tallies tallies = {0};
    tallies_add_piece(&tallies, subject->function);
    fputs(is_first ? "" : "\n", printer->stream);
    const char *label = coverage_name(subject->coverage, subject->function)->label;
    const char *suffix = coverage_listing_suffix(subject);
    suffix = g_str_has_suffix(label, suffix) ? "" : suffix;
    if (subject->function->role == COVERAGE_COLD)
        listing_print_title(printer, "%s%s  (blocks: %s)", label, suffix,
                            TALLY_TEXT(tallies.blocks));
    else
        listing_print_title(printer, "%s%s  (entries: %s; blocks: %s)", label, suffix,
                            COVERAGE_COUNT(subject->function->entries, subject->module->has_counts),
                            TALLY_TEXT(tallies.blocks));
    coverage_listing_print(subject, *printer);
}

static void print_json(const struct coverage_listing *subject,
                       const struct listing_printer *printer, bool is_first)
{
    const struct coverage_function *function = subject->function;
    AUTO(listing) listing = listing_create(subject->index, function->code);
    json_t *object = listing_json_code(subject->index, function->code);
    uint64_t entries = function->role == COVERAGE_COLD ? COVERAGE_UNKNOWN : function->entries;
    json_object_update_new(
        object, json_pack("{s:o, s:o, s:s?, s:b}", "entries", coverage_json_count(entries), "part",
                          json_text_or_null(coverage_listing_suffix(subject)), "skipped",
                          function->skipped, "armed_late", function->is_late));
    if (subject->times)
        json_object_set_new(object, "seconds_each", json_real(time_for_each(subject, NULL)));
    listing_json_add_lines(object, listing, printer->sources);
    for (uint32_t i = 0; i < listing->lines->len; i++) {
        json_t *instruction = json_array_get(json_object_get(object, "instructions"), i);
        const struct listing_line *line = listing_line(listing, i);
        const struct coverage_block *block = coverage_block_at(function, line->offset);
        json_object_set_new(instruction, "count",
                            coverage_json_count(block ? block->count : COVERAGE_UNKNOWN));
        if (subject->times && block && block->offset == line->offset)
            json_object_set_new(instruction, "block_seconds_each",
                                json_real(time_for_each(subject, block)));
        if (ends_in_branch(block, line)) {
            json_object_set_new(instruction, "taken", coverage_json_count(block->taken));
            json_object_set_new(instruction, "not_taken", coverage_json_count(block->not_taken));
        }
    }
    fputs(is_first ? "{\"functions\": [" : "", printer->stream);
    json_write_element(printer->stream, object, is_first);
}

static bool holds_match(const struct coverage *coverage, const struct coverage_function *function,
                        const char *pattern, const bool *matching_sources)
{
    FOR_EACH_IN (coverage_code(coverage, function)->positions, struct profile_position, position)
        if (matching_sources[position->source])
            return true;
    return focus_matches(coverage_name(coverage, function), pattern);
}

bool coverage_annotate(const struct coverage *coverage, const struct profile *recording,
                       const char *pattern, bool as_json, const struct listing_printer *printer,
                       GError **error)
{
    AUTO(listing_index) index = listing_index_create(coverage->profile);
    g_autofree bool *matching_sources =
        pattern ? focus_select_sources(coverage->profile, pattern) : NULL;
    AUTO(listing_index) samples = recording ? listing_index_create(recording) : NULL;
    size_t shown = 0;
    FOR_EACH_IN (coverage->modules, struct coverage_module, module) {
        FOR_EACH_IN (module->functions, struct coverage_function, function) {
            if (!function->is_first)
                continue;
            bool has_run = coverage_ran(coverage_function_count(module, function));
            for (const struct coverage_function *piece = function; piece; piece = piece->next) {
                if (!(pattern ? holds_match(coverage, piece, pattern, matching_sources) : has_run))
                    continue;
                g_autofree double *times =
                    samples && module->has_counts ? coverage_times(coverage, piece, samples) : NULL;
                (as_json ? print_json : print_text)(
                    &(struct coverage_listing){coverage, index, module, piece, times}, printer,
                    !shown++);
            }
        }
    }
    if (shown == 0)
        return pattern ? filter_no_function(coverage->profile, pattern, error)
                       : error_set(error, "no covered function ran; name one to see it");
    fputs(as_json ? "\n]}\n" : "", printer->stream);
    return true;
}
