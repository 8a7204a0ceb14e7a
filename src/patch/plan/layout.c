#include "patch/plan/layout.h"

#include "arch/mover.h"
#include "base/containers/each.h"

enum {
    BORROWING_REACH = 24, /* rows */
    CACHE_LINE = 64,
};

#define ROW(index) rows_at(layout->rows, index)

static bool is_nop(const struct row *row)
{
    return row->original && row->original->instruction.flags & INSTRUCTION_NOP;
}

static bool follows_dead_end(const struct layout *layout, uint32_t index)
{
    while (index-- > 0) {
        const struct statement *statement = ROW(index)->edited;
        if (ROW(index)->entry)
            return false;
        if (statement && statement->size)
            return statement->kind == STATEMENT_DATA ||
                   !instruction_falls_through(&statement->instruction);
    }
    return false;
}

static void add_region(struct layout *layout, uint32_t first, uint32_t end)
{
    struct region region = {.first = first, .end = end, .offset = ROW(first)->offset};
    region.room = ROW(end)->offset - region.offset;
    region.is_detached = !region.room && (region.offset == g_bytes_get_size(layout->pins->bytes) ||
                                          follows_dead_end(layout, first));
    region.is_detoured = region.is_detached;
    for (uint32_t i = first; i < end; i++)
        region.is_detoured |= ROW(i)->is_detoured;
    g_array_append_val(layout->regions, region);
}

static void find_regions(struct layout *layout)
{
    g_array_set_size(layout->regions, 0);
    uint32_t first = 0, end = 0;
    for (uint32_t i = 0; i < layout->rows->len; i++) {
        const struct row *row = ROW(i);
        bool is_last = i + 1 == layout->rows->len;
        bool is_apart = row->is_fixed != ROW(first)->is_fixed || (row->is_fixed && row->original);
        if (end > first &&
            (row->entry || is_last || (!row_is_label(row) && (!row->is_rewritten || is_apart)))) {
            add_region(layout, first, end);
            first = end;
        }
        if (row->is_rewritten) {
            first = end > first ? first : i;
            end = i + 1;
        }
    }
}

static uint32_t padding_at(const struct row *row, uint64_t address)
{
    uint32_t padding = -address % row->edited->boundary;
    return padding <= row->edited->most_padding ? padding : 0;
}

static bool is_alignment(const struct row *row)
{
    return row->edited && row->edited->boundary;
}

/* Data keeps its place in a cache line, and so does a loop, whose speed depends on that. */
static uint64_t start_of_detour(const struct layout *layout, const struct region *region,
                                uint64_t next)
{
    const struct row *first = ROW(region->first);
    bool has_loop = false;
    for (uint32_t i = region->first; i < region->end; i++)
        has_loop |= ROW(i)->free_loop && layout->moves_loops;
    if (region->is_detached && first->edited)
        next += (first->edited->offset - next) % CACHE_LINE;
    else if (has_loop)
        next += (layout->pins->address + region->offset - next) % CACHE_LINE;
    return next + (is_alignment(first) ? padding_at(first, next) : 0);
}

static void assign_addresses(const struct layout *layout)
{
    for (uint32_t i = 0; i < layout->rows->len; i++)
        ROW(i)->address = layout->pins->address + ROW(i)->offset;
    uint64_t next = layout->detours;
    for (size_t i = 0; i < layout->regions->len; i++) {
        struct region *region = layout_region(layout, i);
        if (region->is_detoured)
            next = start_of_detour(layout, region, next);
        region->address = region->is_detoured ? next : layout->pins->address + region->offset;
        region->size = 0;
        for (uint32_t j = region->first; j < region->end; j++) {
            ROW(j)->address = region->address + region->size;
            if (is_alignment(ROW(j)))
                ROW(j)->size = padding_at(ROW(j), ROW(j)->address);
            region->size += ROW(j)->size;
        }
        if (region->is_detoured) {
            next +=
                region->size + (layout_falls_out(layout, region) ? layout_jump_size(layout) : 0);
            next += -next % layout->pins->arch->instruction_set->alignment;
        }
    }
}

/* Gives each branch the smallest form that reaches, but none smaller than it was written in. */
static bool widen_branches(const struct layout *layout)
{
    bool has_grown = false;
    uint8_t scratch[MOVER_MAX_SIZE];
    for (uint32_t i = 0; i < layout->rows->len; i++) {
        struct row *row = ROW(i);
        if (!row->is_rewritten || !row->size ||
            !instruction_relative_operand(&row->edited->instruction))
            continue;
        size_t size = layout_encode(layout, row, scratch);
        if (size < row->size && row->reach < REACH_NEAR) {
            row->reach++;
            size = layout_encode(layout, row, scratch);
        }
        has_grown |= size > row->size;
        row->size = MAX(row->size, size);
    }
    return has_grown;
}

/* The next row that a region could take in, on one side; NULL at a pin, an entry or the end. */
static struct row *neighbour(const struct layout *layout, const struct row *from, int direction,
                             bool may_pass_labels)
{
    for (ptrdiff_t i = from - ROW(0) + direction; i >= 0 && i < layout->rows->len; i += direction) {
        struct row *row = ROW(i);
        if (row->is_fixed || ROW(direction > 0 ? i : i + 1)->entry ||
            (row_is_label(row) && !may_pass_labels))
            return NULL;
        if (!row_is_label(row))
            return row;
    }
    return NULL;
}

static struct row *edge_of(const struct layout *layout, const struct region *region, int direction)
{
    return ROW(direction > 0 ? region->end - 1 : region->first);
}

/* Takes room from padding, or from a change that shrinks, a few instructions away. */
static bool borrow_room(const struct layout *layout, const struct region *region, int direction)
{
    struct row *edge = edge_of(layout, region, direction), *last = edge;
    int64_t lacking = (int64_t)region->size - region->room;
    for (int count = 0; lacking > 0 || (last->is_rewritten && last[direction].is_rewritten);
         count++) {
        last = count < BORROWING_REACH ? neighbour(layout, last, direction, false) : NULL;
        if (!last || last->is_detoured)
            return false;
        lacking +=
            (is_nop(last) ? 0 : (int64_t)last->size) - (last->original ? last->original->size : 0);
        if (last == ROW(0))
            break;
    }
    if (lacking > 0)
        return false;
    for (struct row *row = edge + direction; row != last + direction; row += direction) {
        row->is_rewritten = true;
        row->size = is_nop(row) ? 0 : row->size;
    }
    return true;
}

/* Takes in one more instruction, to make room for a jump. One that is no target is cheaper. */
static bool grow(const struct layout *layout, const struct region *region, GError **error)
{
    const struct row *last = edge_of(layout, region, 1), *first = edge_of(layout, region, -1);
    struct row *row = neighbour(layout, last, 1, false) ?: neighbour(layout, first, -1, false)
                      ?: neighbour(layout, last, 1, true) ?: neighbour(layout, first, -1, true);
    if (row)
        return row->is_rewritten = row->is_detoured = true;
    return patch_file_refuse(layout->file, first->line, error,
                             "no room: the new code has %u bytes, and what is pinned around it "
                             "leaves %u, too few even for a jump to a detour",
                             region->size, region->room);
}

enum progress {
    PROGRESS_NONE,
    PROGRESS_MADE,
    PROGRESS_FAILED
};

static enum progress move_a_loop(const struct layout *layout)
{
    for (size_t i = 0; layout->moves_loops && i < layout->regions->len; i++) {
        const struct region *region = layout_region(layout, i);
        bool has_grown = false;
        uint32_t taken = 0;
        for (uint32_t j = region->first; region->is_detoured && j < region->end; j++) {
            if (!ROW(j)->free_loop || ROW(j)->free_loop == taken)
                continue;
            taken = ROW(j)->free_loop;
            FOR_EACH_IN (layout->rows, struct row, row) {
                if (row->free_loop != taken || row_is_label(row))
                    continue;
                has_grown |= !row->is_detoured;
                row->is_rewritten = row->is_detoured = true;
            }
        }
        if (has_grown)
            return PROGRESS_MADE;
    }
    return PROGRESS_NONE;
}

static enum progress fit_a_region(const struct layout *layout, GError **error)
{
    for (size_t i = 0; i < layout->regions->len; i++) {
        const struct region *region = layout_region(layout, i);
        if (!region->is_detoured && region->size > region->room) {
            if (!borrow_room(layout, region, 1) && !borrow_room(layout, region, -1))
                ROW(region->first)->is_detoured = true;
            return PROGRESS_MADE;
        }
        if (region->is_detoured && !region->is_detached && region->room < layout_jump_size(layout))
            return grow(layout, region, error) ? PROGRESS_MADE : PROGRESS_FAILED;
    }
    return PROGRESS_NONE;
}

/* Where control ends up from an offset of the function; 0 if no statement is there. */
static uint64_t destination(const struct layout *layout, uint32_t offset)
{
    for (size_t i = 0; i < layout->regions->len; i++) {
        const struct region *region = layout_region(layout, i);
        if (offset - region->offset >= region->room)
            continue;
        if (offset == region->offset)
            return region->size ? region->address : destination(layout, offset + region->room);
        return !region->is_detoured && offset - region->offset < region->size
                   ? layout->pins->address + offset
                   : 0;
    }
    return layout->pins->address + offset;
}

static enum progress redirect_branches(const struct layout *layout, GError **error)
{
    enum progress progress = PROGRESS_NONE;
    for (uint32_t i = 0; i < layout->rows->len; i++) {
        struct row *row = ROW(i);
        if (row->is_rewritten || row_is_label(row) || !row->original->refers_inside ||
            destination(layout, row->original->referent) ==
                layout_address_of(layout, row->edited->referent))
            continue;
        if (row->is_fixed) {
            patch_file_refuse(layout->file, row->line, error,
                              "'%s' is pinned (%s), so its target must stay where it was",
                              row->original->text, row->pin);
            return PROGRESS_FAILED;
        }
        row->is_rewritten = true;
        progress = PROGRESS_MADE;
    }
    return progress;
}

/* Without its table, we must allow for a jump to any instruction of the original. */
static bool check_unknown_entries(const struct layout *layout, GError **error)
{
    for (size_t i = 0; !layout->pins->knows_entries && i < layout->regions->len; i++) {
        const struct region *region = layout_region(layout, i);
        for (uint32_t j = region->first; j < region->end; j++)
            if (ROW(j)->original && ROW(j)->original->size && ROW(j)->offset > region->offset)
                return patch_file_refuse(layout->file, ROW(region->first)->line, error,
                                         "an indirect jump may lead anywhere in this function, so "
                                         "each change must fit the room of one instruction");
    }
    return true;
}

/* A load that replaces a pinned one starts where that did, and pushes on what it covers. */
static bool make_room_for_load(const struct layout *layout, struct row *load, GError **error)
{
    uint32_t end = load[-1].offset + load->size;
    for (struct row *row = load + 1; row->offset < end; row++) {
        if (row->is_fixed || row->entry || row == ROW(layout->rows->len - 1))
            return patch_file_refuse(layout->file, load->line, error,
                                     "no room: this is longer than the pinned load that it "
                                     "replaces, and what follows is pinned too");
        row->offset = end;
        row->is_rewritten = !row_is_label(row);
    }
    return true;
}

/* What is unchanged after an alignment must move, unless it happens to be aligned. */
static bool make_way_for_alignment(const struct layout *layout, struct row *alignment,
                                   GError **error)
{
    const struct row *last = ROW(layout->rows->len - 1);
    struct row *next = alignment + 1;
    while (next < last && (row_is_label(next) || !next->edited))
        next++;
    if (next == last || next->is_rewritten ||
        !padding_at(alignment, layout->pins->address + next->offset))
        return true;
    if (next->is_fixed)
        return patch_file_refuse(layout->file, alignment->line, error,
                                 "'%s' is pinned (%s), so it cannot be aligned", next->edited->text,
                                 next->pin);
    alignment->is_detoured = next->is_rewritten = next->is_detoured = true;
    return true;
}

static bool prepare(struct layout *layout, GError **error)
{
    const struct assembled *original = layout->file->original;
    layout->regions = g_array_new(false, false, sizeof(struct region));
    layout->old_rows = g_new(uint32_t, original->statements->len);
    layout->new_rows = g_new(uint32_t, layout->edited->statements->len);
    for (uint32_t i = 0; i < layout->rows->len; i++) {
        struct row *row = ROW(i);
        if (row->original)
            layout->old_rows[row->original - assembled_statement(original, 0)] = i;
        if (row->edited && !row->probe)
            layout->new_rows[row->edited - assembled_statement(layout->edited, 0)] = i;
        row->size = row->edited ? (row->original ?: row->edited)->size : 0;
        row->is_rewritten = !row_is_label(row) && (row->is_detoured || row_is_changed(row));
    }
    FOR_EACH_IN (layout->rows, struct row, row)
        if ((row->is_fixed && !row->original && !make_room_for_load(layout, row, error)) ||
            (is_alignment(row) && !make_way_for_alignment(layout, row, error)))
            return false;
    return true;
}

bool layout_solve(struct layout *layout, GError **error)
{
    if (!prepare(layout, error))
        return false;
    /* Rows only ever grow, are taken in or are sent on a detour, so this ends. */
    enum progress progress;
    do {
        find_regions(layout);
        do
            assign_addresses(layout);
        while (widen_branches(layout));
        progress = move_a_loop(layout) ?: fit_a_region(layout, error) ?: redirect_branches(layout, error);
    } while (progress == PROGRESS_MADE);
    return progress == PROGRESS_NONE && check_unknown_entries(layout, error);
}

void layout_clear(struct layout *layout)
{
    g_clear_pointer(&layout->regions, g_array_unref);
    g_clear_pointer(&layout->rows, g_array_unref);
    g_free(layout->old_rows);
    g_free(layout->new_rows);
}
