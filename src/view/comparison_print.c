#include "view/comparison_print.h"

#include <math.h>

#include "base/text.h"
#include "view/figure.h"
#include "view/json_values.h"

static const char *verdict_name(const struct comparison_row *row)
{
    static const char *const names[] = {"noise", "slower", "faster"};
    return names[row->verdict];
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
    if (comparison->unit == COMPARISON_SAMPLES)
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
              comparison->unit == COMPARISON_SAMPLES ? " samples" : "", COMPARISON_CHANGE(row),
              row->verdict ? verdict_name(row) : "within noise");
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

    ink_print(ink, INK_TITLE, "\n%9s %9s %9s %9s  %-7s  Function (%s time)\n", "Before", "After",
              "Change", "Noise", "Verdict", comparison->options.by_total ? "total" : "self");
    for (size_t i = 0; i < shown; i++) {
        const struct comparison_row *row = comparison_row(comparison, i);
        ink_print(ink, comparison_style(row), "%9s %9s %9s %9s  %-7s  %s\n",
                  COMPARISON_AMOUNT(comparison, row->amount[BEFORE]),
                  COMPARISON_AMOUNT(comparison, row->amount[AFTER]), COMPARISON_CHANGE(row),
                  COMPARISON_AMOUNT(comparison, row->noise), verdict_name(row), row->name);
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
    static const char *const units[] = {"seconds", "samples", "share"};
    json_t *head = json_pack("{s:s, s:s, s:o, s:I, s:o*}", "unit", units[comparison->unit],
                             "measure", comparison->options.by_total ? "total" : "self", "program",
                             comparison_row_json(&comparison->whole), "changed_functions",
                             (json_int_t)comparison->changed, "listing", listing);
    json_write_start(stream, head, "functions");
    for (size_t i = 0; i < comparison->shown; i++)
        json_write_element(stream, comparison_row_json(comparison_row(comparison, i)), i == 0);
    json_write_end(stream);
}
