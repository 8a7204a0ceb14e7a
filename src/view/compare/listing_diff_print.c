/* A comparison of instructions as text and as JSON. */
#include "view/compare/comparison_print.h"
#include "view/compare/listing_diff.h"

struct shown_line {
    const char *text, *label, *edit, *mark;
};

/* The last row is shown only if it has samples. */
static size_t count_rows(const struct listing_diff *diff)
{
    const uint64_t *elsewhere = diff->rows[diff->pairs->len].samples;
    return diff->pairs->len + (elsewhere[BEFORE] || elsewhere[AFTER]);
}

static struct shown_line describe(const struct listing_diff *diff, size_t index)
{
    if (index == diff->pairs->len)
        return (struct shown_line){"(other versions, and inlined copies)", "", "elsewhere", " "};
    const struct listing_pair *pair = &g_array_index(diff->pairs, struct listing_pair, index);
    const struct listing_line *old = pair->lines[BEFORE], *new = pair->lines[AFTER];
    if (!new)
        return (struct shown_line){old->text, "", "removed", "-"};
    return (struct shown_line){new->text, new->label, old ? "kept" : "added", old ? " " : "+"};
}

static void print_version(const struct ink *ink, const char *mark, const struct listing *listing)
{
    const struct profile_code *code = profile_code(listing->profile, listing->code);
    ink_print(ink, INK_FAINT, "%s %s, %s, %" G_GUINT64_FORMAT " bytes\n", mark,
              profile_function(listing->profile, code->function)->label, code->tier, code->size);
}

void listing_diff_print(const struct ink *ink, const struct listing_diff *diff)
{
    comparison_print_sentence(ink, diff->comparison, &diff->whole);
    for (int side = BEFORE; side <= AFTER; side++) {
        print_version(ink, side == BEFORE ? "-" : "+", diff->listings[side]->body);
        if (diff->listings[side]->detours)
            print_version(ink, side == BEFORE ? "-" : "+", diff->listings[side]->detours);
    }
    ink_print(ink, INK_FAINT,
              "A sample lands just after the slow instruction, so compare neighbours too.\n");
    ink_print(ink, INK_TITLE, "\n%9s %9s %9s\n", "Before", "After", "Change");
    for (size_t i = 0; i < count_rows(diff); i++) {
        struct shown_line line = describe(diff, i);
        const struct comparison_row *row = &diff->rows[i];
        if (*line.label)
            ink_print(ink, INK_PLAIN, "%31s%s:\n", "", line.label);
        for (int side = BEFORE; side <= AFTER; side++)
            ink_print(ink, comparison_style(row), "%9s ",
                      row->samples[side] ? COMPARISON_AMOUNT(diff->comparison, row->amount[side])
                                         : "");
        ink_print(ink, comparison_style(row), "%9s ", row->verdict ? COMPARISON_CHANGE(row) : "");
        ink_print(ink, *line.mark == ' ' ? INK_PLAIN : INK_DOUBT, "%s    %s\n", line.mark,
                  line.text);
    }
}

json_t *listing_diff_json(const struct listing_diff *diff)
{
    json_t *instructions = json_array();
    for (size_t i = 0; i < count_rows(diff); i++) {
        struct shown_line line = describe(diff, i);
        json_t *object = comparison_row_json(&diff->rows[i]);
        json_object_update_new(object,
                               json_pack("{s:s, s:s}", "text", line.text, "edit", line.edit));
        json_array_append_new(instructions, object);
    }
    json_t *function = comparison_row_json(&diff->whole);
    json_object_set_new(function, "instructions", instructions);
    return function;
}
