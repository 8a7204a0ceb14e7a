#include "view/listing/print.h"

#include <inttypes.h>
#include <string.h>

#include "base/containers/search.h"
#include "base/text.h"
#include "profile/streams.h"
#include "view/amount.h"
#include "view/counts.h"
#include "view/figure.h"
#include "view/listing/arrows.h"

#define BOLD "\033[1m"
#define FAINT "\033[2m"
#define RED "\033[1;31m"
#define YELLOW "\033[33m"
#define GREEN "\033[32m"
#define CYAN "\033[36m"
#define PLAIN "\033[0m"

enum {
    MNEMONIC_WIDTH = 7,
    COMMENT_COLUMN = 44,
    BYTES_WIDTH = 2 * 11, /* few instructions are longer */
    KERNEL_ONE_IN = 100,  /* timer interrupts put a few samples everywhere */
};

struct table {
    const struct listing_printer *printer;
    const struct listing *listing;
    const struct listing_arrows *arrows;
    uint64_t whole;
    uint64_t address;
    int address_width;
    GString *row;
    struct counts_columns counts;
};

static void ink(const struct listing_printer *printer, GString *row, const char *colour)
{
    if (printer->colour)
        g_string_append(row, colour);
}

static void end_row(const struct listing_printer *printer, GString *row)
{
    while (row->len > 0 && row->str[row->len - 1] == ' ')
        g_string_truncate(row, row->len - 1);
    ink(printer, row, PLAIN);
    fputs(g_string_append_c(row, '\n')->str, printer->stream);
    g_string_truncate(row, 0);
}

void listing_print_title(const struct listing_printer *printer, const char *format, ...)
{
    g_autoptr(GString) row = g_string_new(NULL);
    ink(printer, row, BOLD);
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(row, format, arguments);
    va_end(arguments);
    end_row(printer, row);
}

/* "a.c:7  text  [inner ← middle:20 ← outer:31]" */
static void append_source(const struct listing_printer *printer, const struct profile *profile,
                          uint32_t id, GString *row)
{
    const struct profile_source *source = profile_source(profile, id);
    const struct source_text *text = source_finder_get(printer->sources, source->file);
    g_autofree char *line = source_text_line(text, source->line);
    ink(printer, row, GREEN);
    g_string_append(row, *source->file ? basename(source->file) : "?");
    if (source->line)
        g_string_append_printf(row, ":%u", source->line);
    if (text->state == SOURCE_CHANGED)
        g_string_append(row, " (changed)");
    if (line && *g_strchug(line) && !printer->without_text)
        g_string_append_printf(row, "  %s", line);
    ink(printer, row, PLAIN FAINT);
    if (!source->caller)
        return;
    g_string_append_printf(row, "  [%s", profile_brief_label(profile, source->function));
    while (source->caller) {
        source = profile_source(profile, source->caller);
        g_string_append_printf(row, " ← %s", profile_brief_label(profile, source->function));
        if (source->line)
            g_string_append_printf(row, ":%u", source->line);
    }
    g_string_append_c(row, ']');
}

static const char *heat(uint64_t samples, uint64_t whole)
{
    double share = (double)samples / whole;
    return share >= 0.05 ? RED : share >= 0.005 ? YELLOW : PLAIN;
}

static void append_share(const struct listing_printer *printer, const struct profile *profile,
                         uint64_t samples, uint64_t whole, GString *row)
{
    if (samples) {
        ink(printer, row, heat(samples, whole));
        g_string_append_printf(row, "%7s %8s", FIGURE_SHARE(samples, whole),
                               profile_chosen_stream(profile) ? AMOUNT_CELL(profile, samples)
                                                              : TEXT_COUNT(samples));
        ink(printer, row, PLAIN);
    } else if (whole || printer->margin) {
        g_string_append_printf(row, "%16s", "");
    }
}

/* Starts a row that stands above a line: its label or its source. */
static void start_row_above(const struct table *table, uint32_t index)
{
    append_share(table->printer, table->listing->profile, 0, table->whole, table->row);
    counts_append_cells(&table->counts, NULL, table->row);
    int width = table->address_width + (table->printer->show_bytes ? BYTES_WIDTH + 2 : 0);
    g_string_append_printf(table->row, "  %*s      ", width, "");
    listing_arrows_above(table->arrows, index, table->row);
    g_string_append_c(table->row, ' ');
}

static void print_label(const struct table *table, uint32_t index)
{
    const struct listing_line *line = listing_line(table->listing, index);
    start_row_above(table, index);
    ink(table->printer, table->row, BOLD);
    if (*line->label)
        g_string_append_printf(table->row, "%s:", line->label);
    if (*line->heading)
        g_string_append_printf(table->row, "%s[%s]", *line->label ? " " : "", line->heading);
    if (line->loop_header == index) {
        ink(table->printer, table->row, PLAIN CYAN);
        g_string_append_printf(table->row, "  %s loop", table->listing->comment_sign);
        if (line->loop_samples && table->whole)
            g_string_append_printf(table->row, ", %s",
                                   FIGURE_SHARE(line->loop_samples, table->whole));
    }
    end_row(table->printer, table->row);
}

static void append_place(const struct table *table, const struct listing_line *line)
{
    GString *row = table->row;
    ink(table->printer, row, FAINT);
    g_string_append_printf(row, "  %*" PRIx64 "  ", table->address_width,
                           table->address + line->offset);
    if (table->printer->show_bytes) {
        for (size_t i = 0; i < line->size; i++)
            g_string_append_printf(row, "%02x", listing_bytes(table->listing, line)[i]);
        g_string_append_printf(row, "%*s  ", MAX(BYTES_WIDTH - 2 * (int)line->size, 0), "");
    }
    ink(table->printer, row, PLAIN);
    if (line->loop_depth)
        g_string_append_printf(row, "%2u  ", line->loop_depth);
    else
        g_string_append(row, "    ");
}

static void append_remark(const struct table *table, GString *remarks, uint64_t samples,
                          const char *where)
{
    if (samples)
        g_string_append_printf(remarks, "%s%s %s", remarks->len ? "; " : "",
                               AMOUNT_PHRASE(table->listing->profile, samples), where);
}

static void append_instruction(const struct table *table, const struct listing_line *line,
                               GString *remarks)
{
    GString *row = table->row;
    if (line->samples && table->whole)
        ink(table->printer, row, heat(line->samples, table->whole));
    size_t start = row->len, mnemonic = strcspn(line->text, " ");
    g_string_append_printf(row, "%-*.*s%s", MNEMONIC_WIDTH, (int)mnemonic, line->text,
                           line->text + mnemonic);
    append_remark(table, remarks, line->call_samples, "in the call");
    if (line->kernel_samples >= table->whole / KERNEL_ONE_IN)
        append_remark(table, remarks, line->kernel_samples, "in the kernel");
    if (remarks->len == 0)
        return;
    g_string_append_printf(row, "%*s  ", MAX(COMMENT_COLUMN - (int)(row->len - start), 0), "");
    ink(table->printer, row, PLAIN CYAN);
    g_string_append_printf(row, "%s %s", table->listing->comment_sign, remarks->str);
}

static void print_line(const struct table *table, uint32_t index, bool is_first)
{
    const struct listing_line *line = listing_line(table->listing, index);
    bool follows_a_break =
        !is_first && line->kind != LISTING_UNSEEN &&
        (line->kind != line[-1].kind ||
         (line->starts_block && !line[-1].falls_through && strcmp(line->text, line[-1].text) != 0));
    if (*line->label || *line->heading || line->loop_header == index || follows_a_break)
        print_label(table, index);
    if (line->source && (is_first || line->source != line[-1].source)) {
        start_row_above(table, index);
        append_source(table->printer, table->listing->profile, line->source, table->row);
        end_row(table->printer, table->row);
    }
    g_autoptr(GString) remarks = g_string_new(line->comment);
    if (table->printer->margin)
        g_string_append_printf(table->row, "%16s",
                               table->printer->margin(table->printer->context, line, remarks));
    else
        append_share(table->printer, table->listing->profile, table->whole ? line->samples : 0,
                     table->whole, table->row);
    counts_append_cells(&table->counts, line->counts, table->row);
    append_place(table, line);
    listing_arrows_beside(table->arrows, index, table->row);
    g_string_append(table->row, "   ");
    append_instruction(table, line, remarks);
    end_row(table->printer, table->row);
}

static void print_column_names(const struct table *table)
{
    ink(table->printer, table->row, FAINT);
    const struct profile *profile = table->listing->profile;
    if (table->whole)
        g_string_append_printf(table->row, "  share %8s",
                               profile_chosen_stream(profile) ? amount_heading(profile)
                                                              : "samples");
    g_string_append(table->row, table->printer->margin ? "            runs" : "");
    counts_append_headings(&table->counts, table->row);
    g_string_append_printf(table->row, "  %-*s %-*sloop", table->address_width, "address",
                           table->printer->show_bytes ? BYTES_WIDTH + 2 : 0,
                           table->printer->show_bytes ? " bytes" : "");
    end_row(table->printer, table->row);
}

void listing_print_lines(const struct listing_printer *printer, const struct listing *listing,
                         uint32_t first, uint32_t end, uint64_t whole)
{
    if (first == end)
        return;
    AUTO(listing_arrows) arrows = listing_arrows_create(listing, first, end);
    g_autoptr(GString) row = g_string_new(NULL);
    struct table table = {
        printer, listing,    arrows,
        whole,   .row = row, .address = profile_code(listing->profile, listing->code)->address};
    table.counts = counts_columns(listing->profile);
    uint64_t highest = table.address + listing_line(listing, end - 1)->offset;
    table.address_width = MAX((g_bit_storage(highest) + 3) / 4, strlen("address"));

    print_column_names(&table);
    for (uint32_t index = first; index < end; index++)
        print_line(&table, index, index == first);
}

struct hot_source {
    uint32_t source;
    uint64_t samples, call_samples;
};

static int compare_hot_sources(const void *a, const void *b)
{
    const struct hot_source *left = a, *right = b;
    uint64_t first = left->samples + left->call_samples,
             second = right->samples + right->call_samples;
    return COMPARE(second, first);
}

void listing_print_hot_sources(const struct listing_printer *printer, const struct listing *listing,
                               uint64_t whole, size_t limit)
{
    g_autoptr(GArray) hot = g_array_new(false, false, sizeof(struct hot_source));
    AUTO_CLEAR(id_table) ids = {0};
    for (uint32_t i = 0; i < listing->lines->len; i++) {
        const struct listing_line *line = listing_line(listing, i);
        /* Where there are instructions, they show the calls. */
        uint64_t call_samples = listing->missing ? line->call_samples : 0;
        if (!line->source || (!line->samples && !call_samples))
            continue;
        uint32_t *id = id_table_slot(&ids, line->source, 0);
        if (!*id)
            *id = g_array_append_val(hot, ((struct hot_source){.source = line->source}))->len;
        g_array_index(hot, struct hot_source, *id - 1).samples += line->samples;
        g_array_index(hot, struct hot_source, *id - 1).call_samples += call_samples;
    }
    g_array_sort(hot, compare_hot_sources);

    g_autoptr(GString) row = g_string_new(NULL);
    for (size_t i = 0; i < MIN(hot->len, limit); i++) {
        const struct hot_source *source = &g_array_index(hot, struct hot_source, i);
        g_string_append(row, i ? "" : "\n");
        append_share(printer, listing->profile, source->samples, whole, row);
        append_source(printer, listing->profile, source->source, g_string_append(row, "  "));
        if (source->call_samples)
            g_string_append_printf(row, "  (%s in calls)",
                                   AMOUNT_PHRASE(listing->profile, source->call_samples));
        end_row(printer, row);
    }
}
