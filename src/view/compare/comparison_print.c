#include "view/compare/comparison_print.h"

#include <math.h>

#include "base/text.h"
#include "profile/streams.h"
#include "view/amount.h"
#include "view/figure.h"
#include "view/json_stream.h"
#include "view/json_values.h"

static const char *verdict_name(const struct comparison_row *row)
{
    static const char *const names[] = {"noise", "slower", "faster"};
    return names[row->verdict];
}

/* JSON keeps the words for time, whatever is compared. */
static const char *verdict_word(const struct comparison *comparison,
                                const struct comparison_row *row)
{
    static const char *const words[] = {"noise", "more", "less"};
    return profile_chosen_stream(comparison->sides[AFTER].profile) ? words[row->verdict]
                                                                   : verdict_name(row);
}

enum ink_style comparison_style(const struct comparison_row *row)
{
    static const enum ink_style styles[] = {INK_FAINT, INK_HOT, INK_PLAIN};
    return styles[row->verdict];
}

const char *comparison_amount(char buffer[static 32], const struct comparison *comparison,
                              double amount)
{
    if (comparison->unit == COMPARISON_SECONDS)
        return figure_seconds(buffer, amount);
    if (comparison->unit == COMPARISON_BYTES)
        return figure_bytes(buffer, amount);
    if (comparison->unit != COMPARISON_SHARES)
        return text_format_count(buffer, llround(amount));
    g_snprintf(buffer, 32, "%.1f%%", 100 * amount);
    return buffer;
}

const char *comparison_change(char buffer[static 32], const struct comparison_row *row)
{
    if (!row->samples[BEFORE] || !row->samples[AFTER])
        return row->samples[AFTER] ? "new" : row->samples[BEFORE] ? "gone" : "";
    g_snprintf(buffer, 32, "%+.1f%%", 100 * comparison_difference(row) / row->amount[BEFORE]);
    return buffer;
}

void comparison_print_sentence(const struct ink *ink, const struct comparison *comparison,
                               const struct comparison_row *row)
{
    ink_print(ink, INK_TITLE, "%s: ", row->name);
    ink_print(ink, row->verdict ? comparison_style(row) : INK_PLAIN, "%s to %s%s, %s, %s\n",
              COMPARISON_AMOUNT(comparison, row->amount[BEFORE]),
              COMPARISON_AMOUNT(comparison, row->amount[AFTER]),
              comparison->unit == COMPARISON_SAMPLES   ? " samples"
              : comparison->unit == COMPARISON_OBJECTS ? " objects"
                                                       : "",
              COMPARISON_CHANGE(row),
              row->verdict ? verdict_word(comparison, row) : "within noise");
}

static size_t count_runs(const struct comparison *comparison, int side)
{
    return comparison->sides[side].list->len;
}

/* The fullest source that the estimate of noise has. */
static const char *noise_basis(const struct comparison *comparison)
{
    if (count_runs(comparison, BEFORE) + count_runs(comparison, AFTER) > 2)
        return "runs";
    const struct runs *sides = comparison->sides;
    return sides[BEFORE].profile->info.has_times && sides[AFTER].profile->info.has_times
               ? "time"
               : "counting";
}

static void print_basis(const struct ink *ink, const struct comparison *comparison)
{
    if (g_str_equal(noise_basis(comparison), "runs"))
        ink_print(ink, INK_FAINT, "Means of %s before and %s after; noise includes their spread\n",
                  FIGURE_PLURAL(count_runs(comparison, BEFORE), "run", "runs"),
                  TEXT_COUNT(count_runs(comparison, AFTER)));
    else if (g_str_equal(noise_basis(comparison), "counting"))
        ink_print(ink, INK_FAINT,
                  "Without times, each count is taken for an independent sample; several runs with "
                  "--vs show the true noise\n");
}

void comparison_print(const struct ink *ink, const struct comparison *comparison)
{
    size_t changed = comparison->changed, shown = comparison->shown;
    if (comparison->unit == COMPARISON_SHARES)
        ink_print(ink, INK_PLAIN, "Each function's share of its own run\n");
    else
        comparison_print_sentence(ink, comparison, &comparison->whole);
    if (changed)
        ink_print(ink, INK_PLAIN, "%s changed beyond noise\n",
                  FIGURE_PLURAL(changed, "function", "functions"));
    else if (comparison->whole.verdict)
        ink_print(ink, INK_PLAIN,
                  "Each function's share is unchanged: the machine's speed or the amount of work "
                  "differed\n");
    else
        ink_print(ink, INK_PLAIN, "Unchanged: every difference is within noise\n");
    print_basis(ink, comparison);

    ink_print(ink, INK_TITLE, "\n%9s %9s %9s %9s  %-7s  Function (%s %s)\n", "Before", "After",
              "Change", "Noise", "Verdict", comparison->options.by_total ? "total" : "self",
              profile_chosen_stream(comparison->sides[AFTER].profile)
                  ? amount_heading(comparison->sides[AFTER].profile)
                  : "time");
    for (size_t i = 0; i < shown; i++) {
        const struct comparison_row *row = comparison_row(comparison, i);
        ink_print(ink, comparison_style(row), "%9s %9s %9s %9s  %-7s  %s\n",
                  COMPARISON_AMOUNT(comparison, row->amount[BEFORE]),
                  COMPARISON_AMOUNT(comparison, row->amount[AFTER]), COMPARISON_CHANGE(row),
                  COMPARISON_AMOUNT(comparison, row->noise), verdict_word(comparison, row),
                  row->name);
    }
    if (shown < comparison->rows->len)
        ink_print(ink, INK_FAINT, "%50sand %s more; --top 0 lists all\n", "",
                  TEXT_COUNT(comparison->rows->len - shown));
}

json_t *comparison_row_json(const struct comparison_row *row)
{
    double before = row->amount[BEFORE];
    return json_pack("{s:s*, s:f, s:f, s:I, s:I, s:o?, s:f, s:s}", "name", row->name, "before",
                     before, "after", row->amount[AFTER], "before_samples",
                     (json_int_t)row->samples[BEFORE], "after_samples",
                     (json_int_t)row->samples[AFTER], "change_percent",
                     before > 0 ? json_real(100 * comparison_difference(row) / before) : NULL,
                     "noise", row->noise, "verdict", verdict_name(row));
}

void comparison_print_json(FILE *stream, const struct comparison *comparison, json_t *listing)
{
    static const char *const units[] = {"seconds", "samples", "share", "bytes", "objects"};
    json_t *head = json_pack("{s:s, s:s, s:o, s:I, s:o*}", "unit", units[comparison->unit],
                             "measure", comparison->options.by_total ? "total" : "self", "program",
                             comparison_row_json(&comparison->whole), "changed_functions",
                             (json_int_t)comparison->changed, "listing", listing);
    json_object_update_new(head,
                           json_pack("{s:s, s:I, s:I}", "noise_from", noise_basis(comparison),
                                     "before_runs", (json_int_t)count_runs(comparison, BEFORE),
                                     "after_runs", (json_int_t)count_runs(comparison, AFTER)));
    json_write_start(stream, head, "functions");
    for (size_t i = 0; i < comparison->shown; i++)
        json_write_element(stream, comparison_row_json(comparison_row(comparison, i)), i == 0);
    json_write_end(stream);
}

static json_t *verdict_json(const struct comparison *comparison, const struct comparison_row *row)
{
    return json_pack("[s, I, I, f, s]", row->name, (json_int_t)row->samples[BEFORE],
                     (json_int_t)row->samples[AFTER], row->noise / comparison->per_sample[AFTER],
                     verdict_name(row));
}

static json_t *verdicts_json(const struct comparison *comparison)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < comparison->rows->len; i++)
        json_array_append_new(rows, verdict_json(comparison, comparison_row(comparison, i)));
    return rows;
}

json_t *comparison_page_json(const struct comparison *comparison)
{
    struct comparison_options options = comparison->options;
    options.by_total = !options.by_total;
    AUTO(comparison) other = comparison_create(comparison->sides, &options);
    return json_pack("{s:o, s:o, s:o}", "whole", verdict_json(comparison, &comparison->whole),
                     options.by_total ? "self" : "total", verdicts_json(comparison),
                     options.by_total ? "total" : "self", verdicts_json(other));
}
