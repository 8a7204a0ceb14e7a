/*
 * All jumps to one line share a lane, and short ones lie nearest the text. A far jump gets only a
 * mark of its direction: JIT code has so many exits to slow paths that they would bury the loops.
 */
#include "view/listing/arrows.h"

enum {
    LANES = 7,
    LANES_FOR_ANY = 4, /* the others are kept for loops */
    LONGEST_JUMP = 40,
    LONGEST_LOOP = 1000,
};

struct arrow {
    uint32_t target, top, bottom;
    bool is_loop;
};

struct listing_arrows {
    const struct listing *listing;
    uint32_t first, end;
    unsigned width;
    struct listing_arrow_row *rows;
};

static struct listing_arrow_row *row_of(const struct listing_arrows *arrows, uint32_t line)
{
    return &arrows->rows[line - arrows->first];
}

static bool closes_loop(const struct listing *listing, uint32_t line)
{
    const struct listing_line *from = listing_line(listing, line);
    const struct listing_line *to = listing_line(listing, from->target);
    /* It may land just above the header, as V8's do. A slow path comes back below it. */
    return from->loop_depth > 0 && from->target <= to->loop_header && to->loop_header <= line;
}

static bool is_drawn(const struct listing_arrows *arrows, uint32_t line)
{
    uint32_t target = listing_line(arrows->listing, line)->target;
    if (target < arrows->first || target >= arrows->end || target == line)
        return false;
    return MAX(line, target) - MIN(line, target) <=
           (closes_loop(arrows->listing, line) ? LONGEST_LOOP : LONGEST_JUMP);
}

static int compare_lengths(const void *a, const void *b)
{
    const struct arrow *left = a, *right = b;
    return (int)(left->bottom - left->top) - (int)(right->bottom - right->top);
}

static GArray *collect_arrows(const struct listing_arrows *arrows)
{
    GArray *found = g_array_new(false, false, sizeof(struct arrow));
    AUTO_CLEAR(id_table) by_target = {0};
    for (uint32_t line = arrows->first; line < arrows->end; line++) {
        if (!is_drawn(arrows, line))
            continue;
        uint32_t target = listing_line(arrows->listing, line)->target;
        uint32_t *id = id_table_slot(&by_target, target, 0);
        if (!*id)
            *id = g_array_append_val(found, ((struct arrow){target, target, target, false}))->len;
        struct arrow *arrow = &g_array_index(found, struct arrow, *id - 1);
        arrow->top = MIN(arrow->top, line);
        arrow->bottom = MAX(arrow->bottom, line);
        arrow->is_loop |= closes_loop(arrows->listing, line);
    }
    g_array_sort(found, compare_lengths);
    return found;
}

static void place_arrow(struct listing_arrows *arrows, const struct arrow *arrow)
{
    unsigned taken = 0;
    for (uint32_t line = arrow->top; line <= arrow->bottom; line++)
        taken |= row_of(arrows, line)->up | row_of(arrows, line)->down;
    unsigned lane = __builtin_ctz(~taken), bit = 1u << lane;
    if (lane >= (arrow->is_loop ? LANES : LANES_FOR_ANY))
        return;
    arrows->width = MAX(arrows->width, lane + 1);
    row_of(arrows, arrow->target)->incoming = bit;
    for (uint32_t line = arrow->top; line <= arrow->bottom; line++) {
        struct listing_arrow_row *row = row_of(arrows, line);
        row->up |= line > arrow->top ? bit : 0;
        row->down |= line < arrow->bottom ? bit : 0;
        if (line == arrow->target ||
            (listing_line(arrows->listing, line)->target == arrow->target &&
             is_drawn(arrows, line)))
            row->joined |= bit;
    }
}

struct listing_arrows *listing_arrows_create(const struct listing *listing, uint32_t first,
                                             uint32_t end)
{
    struct listing_arrows *arrows = g_new(struct listing_arrows, 1);
    *arrows = (struct listing_arrows){listing, first, end,
                                      .rows = g_new0(struct listing_arrow_row, end - first)};
    g_autoptr(GArray) found = collect_arrows(arrows);
    for (size_t i = 0; i < found->len; i++)
        place_arrow(arrows, &g_array_index(found, struct arrow, i));
    return arrows;
}

void listing_arrows_destroy(struct listing_arrows *arrows)
{
    if (!arrows)
        return;
    g_free(arrows->rows);
    g_free(arrows);
}

struct listing_arrow_row listing_arrows_row(const struct listing_arrows *arrows, uint32_t line)
{
    return *row_of(arrows, line);
}

static const char *lane_glyph(const struct listing_arrow_row *row, unsigned bit)
{
    static const char *const junctions[2][3] = {{"╰", "╭", "├"}, {"┴", "┬", "┼"}};
    bool is_crossed = row->joined >= 2 * bit;
    if (row->joined & bit)
        return junctions[is_crossed][!(row->down & bit) ? 0 : !(row->up & bit) ? 1 : 2];
    return row->up & bit ? "│" : is_crossed ? "─" : " ";
}

void listing_arrows_beside(const struct listing_arrows *arrows, uint32_t line, GString *text)
{
    const struct listing_arrow_row *row = row_of(arrows, line);
    for (unsigned lane = arrows->width; lane-- > 0;)
        g_string_append(text, lane_glyph(row, 1u << lane));
    uint32_t target = listing_line(arrows->listing, line)->target;
    g_string_append(text, row->incoming                              ? "▸"
                          : row->joined                              ? "─"
                          : target == LISTING_NONE || target == line ? " "
                          : target < line                            ? "↑"
                                                                     : "↓");
}

void listing_arrows_above(const struct listing_arrows *arrows, uint32_t line, GString *text)
{
    for (unsigned lane = arrows->width; lane-- > 0;)
        g_string_append(text, row_of(arrows, line)->up >> lane & 1 ? "│" : " ");
    g_string_append_c(text, ' ');
}
