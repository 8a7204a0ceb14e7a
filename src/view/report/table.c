#include "view/report/table.h"

#include <string.h>

#include "base/text.h"
#include "view/amount.h"
#include "view/counts.h"
#include "view/figure.h"
#include "view/json_stream.h"
#include "view/json_values.h"
#include "view/summary/info.h"
#include "view/summary/info_modes.h"

enum {
    WIDEST_PLACE = 22,
};

struct table {
    const struct ink *ink;
    const struct profile *profile;
    const struct breakdown *breakdown;
    bool of_threads;
    const char *place_heading; /* of the column before the name */
    int place_width;           /* 0: there is no such column */
    struct counts_columns counts;
};

static const char *plural_name(enum breakdown_trait trait)
{
    static const char *const names[BREAKDOWN_TRAIT_COUNT] = {
        "functions", "lines",      "tiers",   "modules", "classes",
        "packages",  "activities", "threads", "pools",   "processes",
    };
    return names[trait];
}

/* Native code is known by its file, generated code by its tier: "C2", or "C2 80%" among others. */
static char *describe_code(const struct profile *profile, const struct breakdown_row *row)
{
    const struct profile_code *code = profile_code(profile, row->frame.code);
    const char *path = profile_module(profile, code->module)->path;
    if (code->kind == CODE_NATIVE && row->tier_count == 1)
        return g_strdup(basename(path));
    const struct breakdown_tier *first = &row->tiers[0];
    double share = row->self    ? (double)first->self / row->self
                   : row->total ? (double)first->total / row->total
                                : 1;
    return share < 0.995 ? g_strdup_printf("%s %.0f%%", first->name, 100 * share)
                         : g_strdup(first->name);
}

static char *describe_place(const struct table *table, const struct breakdown_row *row)
{
    const struct profile_thread *thread = profile_thread(table->profile, row->frame.thread);
    if (row->tiers)
        return describe_code(table->profile, row);
    if (row->members > 1)
        return g_strdup_printf("%u threads", row->members);
    if (!thread->pid)
        return g_strdup("");
    return table->breakdown->trait == BREAKDOWN_PROCESS
               ? g_strdup_printf("%u", thread->pid)
               : g_strdup_printf("%u/%u", thread->pid, thread->tid);
}

static void print_place(const struct table *table, enum ink_style style, const char *place)
{
    if (table->place_width == 0)
        return;
    int length = g_utf8_strlen(place, -1);
    bool cut = length > table->place_width;
    g_autofree char *kept = g_utf8_substring(place, 0, cut ? table->place_width - 1 : length);
    ink_print(table->ink, style, "%s%s%*s  ", kept, cut ? "…" : "",
              cut ? 0 : table->place_width - length, "");
}

/* The columns for states and events. With no row, they are blank. */
static void print_extras(const struct table *table, const struct breakdown_row *row)
{
    bool by_total = table->breakdown->order == BREAKDOWN_BY_TOTAL;
    uint64_t whole = !row ? 0 : by_total ? row->total : row->self;
    g_autoptr(GString) cells = g_string_new(NULL);
    for (size_t state = 0; table->profile->info.is_wall && state < THREAD_STATE_COUNT; state++)
        g_string_append_printf(
            cells, " %7s",
            whole && row->by_state[state] ? FIGURE_SHARE(row->by_state[state], whole) : "");
    counts_append_cells(&table->counts,
                        !row       ? NULL
                        : by_total ? row->total_counts
                                   : row->self_counts,
                        cells);
    fprintf(table->ink->stream, "%s%s", cells->str, cells->len ? "  " : "");
}

static void print_extra_headings(const struct table *table)
{
    g_autoptr(GString) cells = g_string_new(NULL);
    for (size_t state = 0; table->profile->info.is_wall && state < THREAD_STATE_COUNT; state++)
        g_string_append_printf(cells, " %7s", thread_state_name(state));
    counts_append_headings(&table->counts, cells);
    if (cells->len)
        ink_print(table->ink, INK_TITLE, "%s  ", cells->str);
}

static void print_headings(const struct table *table)
{
    const char *trait = breakdown_trait_name(
        table->breakdown->trait == BREAKDOWN_POOL ? BREAKDOWN_THREAD : table->breakdown->trait);
    ink_print(table->ink, INK_TITLE, "%7s ", table->of_threads ? "Share" : "Self");
    ink_print(table->ink, INK_TITLE, "%9s ", amount_heading(table->profile));
    if (table->of_threads)
        ink_print(table->ink, INK_TITLE, "%7s  ", "Whole");
    else
        ink_print(table->ink, INK_TITLE, "%7s %9s  ", "Total", amount_heading(table->profile));
    print_extra_headings(table);
    print_place(table, INK_TITLE, table->place_heading);
    ink_print(table->ink, INK_TITLE, "%c%s\n", g_ascii_toupper(trait[0]), trait + 1);
}

static void print_amount(const struct table *table, enum ink_style style, uint64_t samples)
{
    if (samples == 0) {
        ink_print(table->ink, INK_FAINT, "%7s %9s ", "-", "");
        return;
    }
    ink_print(table->ink, style, "%7s ", FIGURE_SHARE(samples, table->breakdown->samples));
    ink_print(table->ink, INK_FAINT, "%9s ", AMOUNT_CELL(table->profile, samples));
}

static void print_row(const struct table *table, const struct breakdown_row *row)
{
    bool is_hot = row->self > table->breakdown->samples / 20;
    print_amount(table, is_hot ? INK_HOT : INK_PLAIN, row->self);
    if (table->of_threads)
        ink_print(table->ink, INK_PLAIN, "%7s ", FIGURE_SHARE(row->complete, row->self));
    else
        print_amount(table, INK_PLAIN, row->total);
    fputc(' ', table->ink->stream);
    print_extras(table, row);
    g_autofree char *place = describe_place(table, row);
    print_place(table, INK_FAINT, place);
    fputs(row->name, table->ink->stream);
    if (row->tiers && row->inlined)
        ink_print(table->ink, INK_FAINT,
                  row->inlined == row->self ? "  inlined" : "  partly inlined");
    fputc('\n', table->ink->stream);
}

static void print_rest(const struct table *table, size_t shown)
{
    const struct breakdown *breakdown = table->breakdown;
    uint64_t samples = 0;
    for (size_t i = shown; i < breakdown->rows->len; i++)
        samples += breakdown_row(breakdown, i)->self;
    print_amount(table, INK_FAINT, samples);
    print_extras(table, NULL);
    ink_print(table->ink, INK_FAINT, "%*sin %s more; --top 0 lists all\n",
              (table->of_threads ? 9 : 19) + (table->place_width ? table->place_width + 2 : 0), "",
              TEXT_COUNT(breakdown->rows->len - shown));
}

void report_table_print(const struct ink *ink, const struct profile *profile,
                        struct breakdown *breakdown, size_t limit)
{
    struct table table = {ink,       profile,
                          breakdown, breakdown->trait >= BREAKDOWN_ACTIVITY,
                          "Code",    .counts = counts_columns(profile)};
    if (table.of_threads)
        table.place_heading = breakdown->trait == BREAKDOWN_PROCESS ? "Pid" : "Pid/tid";
    size_t shown = breakdown_rank(breakdown, limit);
    for (size_t i = 0; i < shown; i++) {
        g_autofree char *place = describe_place(&table, breakdown_row(breakdown, i));
        int width = MAX(g_utf8_strlen(place, -1), (int)strlen(table.place_heading));
        if (*place && width > table.place_width)
            table.place_width = MIN(width, WIDEST_PLACE);
    }

    print_headings(&table);
    for (size_t i = 0; i < shown; i++)
        print_row(&table, breakdown_row(breakdown, i));
    if (shown < breakdown->rows->len)
        print_rest(&table, shown);
    if (!table.of_threads && (table.counts.count || profile->info.is_wall))
        ink_print(ink, INK_FAINT, "\n%s are of %s.\n", table.counts.count ? "Counts" : "States",
                  breakdown->order == BREAKDOWN_BY_TOTAL
                      ? "each row's total, with all that it calls"
                      : "each row's self samples; --sort total adds what it calls");
    for (size_t i = 0; i < shown; i++) {
        if (breakdown_row(breakdown, i)->members > 1) {
            ink_print(ink, INK_FAINT, "\nWith --thread '%s', a pool's threads have a row each.\n",
                      breakdown_row(breakdown, i)->name);
            break;
        }
    }
}

static json_t *code_json(const struct profile *profile, enum breakdown_trait trait,
                         const struct breakdown_row *row)
{
    const struct profile_function *function = profile_function(profile, row->frame.function);
    const struct profile_source *source = profile_source(profile, row->frame.source);
    const char *file = trait == BREAKDOWN_LINE ? source->file : function->file;
    uint32_t line = trait == BREAKDOWN_LINE ? source->line : function->line;
    const char *module =
        profile_module(profile, profile_code(profile, row->frame.code)->module)->path;
    json_t *tiers = json_object();
    for (size_t i = 0; i < row->tier_count; i++)
        json_object_set_new(tiers, row->tiers[i].name, json_integer(row->tiers[i].self));
    return json_pack("{s:o, s:o, s:o, s:I, s:o}", "module", json_text_or_null(module), "file",
                     json_text_or_null(file), "line", json_number_or_null(line), "self_inlined",
                     (json_int_t)row->inlined, "self_by_tier", tiers);
}

static json_t *row_json(const struct profile *profile, enum breakdown_trait trait,
                        const struct breakdown_row *row)
{
    json_t *object = json_pack("{s:s, s:I, s:I}", "name", row->name, "self", (json_int_t)row->self,
                               "total", (json_int_t)row->total);
    if (row->tiers)
        json_object_update_new(object, code_json(profile, trait, row));
    if (profile->events->len) {
        json_object_set_new(object, "self_counts", counts_json(profile, row->self_counts));
        json_object_set_new(object, "total_counts", counts_json(profile, row->total_counts));
    }
    if (profile->info.is_wall)
        json_object_set_new(object, "states", info_modes_states_json(row->by_state));
    if (trait >= BREAKDOWN_THREAD) {
        const struct profile_thread *thread = profile_thread(profile, row->frame.thread);
        json_object_set_new(object, "pid", json_integer(thread->pid));
        if (trait == BREAKDOWN_THREAD)
            json_object_set_new(object, "tid", json_integer(thread->tid));
        if (trait == BREAKDOWN_POOL)
            json_object_set_new(object, "threads", json_integer(row->members));
        json_object_set_new(object, "complete_stacks", json_integer(row->complete));
    }
    return object;
}

void report_table_print_json(FILE *stream, const struct profile *profile,
                             struct breakdown *breakdown, size_t limit, json_t *more)
{
    size_t shown = breakdown_rank(breakdown, limit);
    json_t *head = info_json(profile);
    json_object_update_new(head, more);
    json_write_start(stream, head, plural_name(breakdown->trait));
    for (size_t i = 0; i < shown; i++)
        json_write_element(stream, row_json(profile, breakdown->trait, breakdown_row(breakdown, i)),
                           i == 0);
    json_write_end(stream);
}
