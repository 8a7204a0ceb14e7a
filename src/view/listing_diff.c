#include "view/listing_diff.h"

#include "base/diff.h"
#include "base/error.h"
#include "profile/focus.h"
#include "view/comparison_print.h"
#include "view/filter.h"

enum {
    MAX_CELLS = 1 << 26
};

static uint32_t hottest_version(const struct listing_index *index, const char *pattern)
{
    const struct profile *profile = listing_index_profile(index);
    uint32_t best = 0;
    for (uint32_t id = 1; id < profile->codes->len; id++)
        if (listing_index_samples(index, id) > listing_index_samples(index, best) &&
            focus_selects(profile, profile_code(profile, id)->function, pattern))
            best = id;
    return best;
}

/* Lines are equal if their texts are, apart from addresses and the numbers of labels. */
static uint32_t *number_lines(const struct listing *listing, GHashTable *numbers)
{
    g_autoptr(GRegex) varying = g_regex_new("\\.L\\d+|0x[0-9a-f]{7,}", 0, 0, NULL);
    uint32_t *lines = g_new(uint32_t, listing->lines->len + 1);
    for (size_t i = 0; i < listing->lines->len; i++) {
        char *text =
            g_regex_replace_literal(varying, listing_line(listing, i)->text, -1, 0, "?", 0, NULL);
        lines[i] = diff_number(numbers, text);
    }
    return lines;
}

static GArray *align(const struct listing *before, const struct listing *after)
{
    g_autoptr(GHashTable) numbers = diff_numbers_create();
    g_autofree uint32_t *old_lines = number_lines(before, numbers);
    g_autofree uint32_t *new_lines = number_lines(after, numbers);
    g_autoptr(GByteArray) steps = g_byte_array_new();
    diff_align((struct diff_request){{old_lines, before->lines->len},
                                     {new_lines, after->lines->len},
                                     .max_cells = MAX_CELLS},
               steps);

    GArray *pairs = g_array_new(false, false, sizeof(struct listing_pair));
    uint32_t next[2] = {0};
    for (size_t i = 0; i < steps->len; i++) {
        struct listing_pair pair;
        pair.line[BEFORE] = steps->data[i] == DIFF_ADDED ? LISTING_NONE : next[BEFORE]++;
        pair.line[AFTER] = steps->data[i] == DIFF_REMOVED ? LISTING_NONE : next[AFTER]++;
        g_array_append_val(pairs, pair);
    }
    return pairs;
}

struct listing_diff *listing_diff_create(const struct comparison *comparison,
                                         const struct profile *const profiles[2],
                                         const char *pattern, GError **error)
{
    AUTO(listing_diff) diff = g_new0(struct listing_diff, 1);
    diff->comparison = comparison;
    for (int side = BEFORE; side <= AFTER; side++) {
        const char *which = side == BEFORE ? "in the first file" : "in the second file";
        diff->indexes[side] = listing_index_create(profiles[side]);
        uint32_t code = hottest_version(diff->indexes[side], pattern);
        if (!code) {
            filter_no_function(profiles[side], pattern, error);
            error_prefix(error, "among the code with samples of its own %s", which);
            return NULL;
        }
        diff->listings[side] = listing_create(diff->indexes[side], code);
        if (diff->listings[side]->missing) {
            error_set(error, "no instructions %s: %s; leave out the pattern to compare functions",
                      which, diff->listings[side]->missing);
            return NULL;
        }
    }
    diff->pairs = align(diff->listings[BEFORE], diff->listings[AFTER]);
    return g_steal_pointer(&diff);
}

void listing_diff_destroy(struct listing_diff *diff)
{
    for (int side = BEFORE; side <= AFTER; side++) {
        g_clear_pointer(&diff->listings[side], listing_destroy);
        g_clear_pointer(&diff->indexes[side], listing_index_destroy);
    }
    g_clear_pointer(&diff->pairs, g_array_unref);
    g_free(diff);
}

static const struct profile_code *code_of_side(const struct listing_diff *diff, int side)
{
    return profile_code(diff->listings[side]->profile, diff->listings[side]->code);
}

static const char *name_of_side(const struct listing_diff *diff, int side)
{
    return profile_function(diff->listings[side]->profile, code_of_side(diff, side)->function)
        ->label;
}

/* The two versions as wholes. */
static struct comparison_row compare_wholes(const struct listing_diff *diff)
{
    struct comparison_row row = comparison_judge(diff->comparison, diff->listings[BEFORE]->samples,
                                                 diff->listings[AFTER]->samples, 1);
    row.name = name_of_side(diff, AFTER);
    return row;
}

struct compared_line {
    const struct listing_line *sides[2], *shown;
    struct comparison_row row;
};

static struct compared_line compare_line(const struct listing_diff *diff, size_t index)
{
    const struct listing_pair *pair = &g_array_index(diff->pairs, struct listing_pair, index);
    int shown = pair->line[AFTER] == LISTING_NONE ? BEFORE : AFTER;
    struct compared_line line = {.shown = listing_line(diff->listings[shown], pair->line[shown])};
    uint64_t samples[2] = {0};
    for (int side = BEFORE; side <= AFTER; side++) {
        if (pair->line[side] == LISTING_NONE)
            continue;
        line.sides[side] = listing_line(diff->listings[side], pair->line[side]);
        samples[side] = line.sides[side]->samples;
    }
    line.row =
        comparison_judge(diff->comparison, samples[BEFORE], samples[AFTER], diff->pairs->len);
    return line;
}

void listing_diff_print(const struct ink *ink, const struct listing_diff *diff)
{
    struct comparison_row whole = compare_wholes(diff);
    comparison_print_sentence(ink, diff->comparison, &whole);
    for (int side = BEFORE; side <= AFTER; side++)
        ink_print(ink, INK_FAINT, "%s %s, %s, %" G_GUINT64_FORMAT " bytes\n",
                  side == BEFORE ? "-" : "+", name_of_side(diff, side),
                  code_of_side(diff, side)->tier, code_of_side(diff, side)->size);
    ink_print(ink, INK_FAINT,
              "A sample lands just after the slow instruction, so compare neighbours too.\n");
    ink_print(ink, INK_TITLE, "\n%9s %9s %9s\n", "Before", "After", "Change");
    for (size_t i = 0; i < diff->pairs->len; i++) {
        struct compared_line line = compare_line(diff, i);
        const struct comparison_row *row = &line.row;
        if (line.sides[AFTER] && *line.shown->label)
            ink_print(ink, INK_PLAIN, "%31s%s:\n", "", line.shown->label);
        for (int side = BEFORE; side <= AFTER; side++)
            ink_print(ink, comparison_style(row), "%9s ",
                      row->samples[side] ? COMPARISON_AMOUNT(diff->comparison, row->amount[side])
                                         : "");
        ink_print(ink, comparison_style(row), "%9s ", row->verdict ? COMPARISON_CHANGE(row) : "");
        const char *mark = !line.sides[BEFORE] ? "+" : !line.sides[AFTER] ? "-" : " ";
        ink_print(ink, *mark == ' ' ? INK_PLAIN : INK_DOUBT, "%s    %s\n", mark, line.shown->text);
    }
}

json_t *listing_diff_json(const struct listing_diff *diff)
{
    json_t *instructions = json_array();
    for (size_t i = 0; i < diff->pairs->len; i++) {
        struct compared_line line = compare_line(diff, i);
        json_t *object = comparison_row_json(&line.row);
        const char *edit = !line.sides[BEFORE] ? "added" : !line.sides[AFTER] ? "removed" : "kept";
        json_object_update_new(object,
                               json_pack("{s:s, s:s}", "text", line.shown->text, "edit", edit));
        json_array_append_new(instructions, object);
    }
    struct comparison_row whole = compare_wholes(diff);
    json_t *function = comparison_row_json(&whole);
    json_object_set_new(function, "instructions", instructions);
    return function;
}
