#include "runtime/node/code/deopt_points.h"

#include "arch/instruction.h"
#include "base/binary/bytes.h"
#include "base/containers/each.h"
#include "base/containers/id_table.h"
#include "base/containers/search.h"

/* Fields of the data for deoptimisation, from that of the inlinings on. */
enum {
    EXITS_START = 1,
    CHECK_COUNT = 2,
    CALL_COUNT = 3,
    FIRST_ENTRY = 4,
    ENTRY_FIELDS = 3,
    ENTRY_EXIT = 2,
};

enum {
    CHECK_EXIT_SIZE = 4, /* on both processors */
    STREAM_RELOCATIONS = 16,
    CODE_RELOCATIONS = 8, /* until V8 11.8, when the data took their place */
};

/* Four relocations in a row, of four modes in a row. They are written from the end backwards. */
struct __attribute__((packed)) note {
    uint32_t index;
    uint8_t index_distance, index_mode;
    uint8_t reason, reason_distance, reason_mode;
    uint32_t inlining;
    uint8_t inlining_distance, inlining_mode;
    uint32_t script_offset;
    uint8_t distance, mode;
};

/* What an offset in the code may be. */
enum role {
    EXIT,
    RETURN_ADDRESS,
    BRANCH_TARGET
};

struct points {
    const struct v8 *v8;
    const struct v8_piece *piece;
    GArray
        *all; /* of struct v8_row, whose offset is the entry's index; an id is an index plus one */
    struct id_table ids; /* by an offset and its role */
};

struct step {
    uint32_t offset, point; /* an id, or 0 */
    bool falls_through;
    uint32_t loop_start; /* if it branches backwards */
};

static void points_clear(struct points *points)
{
    g_array_unref(points->all);
    id_table_clear(&points->ids);
}

static uint32_t deopt_field(const struct v8 *v8, const struct v8_piece *piece, uint32_t field)
{
    return v8_smi(v8_piece_deopt_field(v8, piece, v8->layout->deopt.inlinings + field));
}

static uint32_t deopt_number(const struct points *points, uint32_t field)
{
    return deopt_field(points->v8, points->piece, field);
}

static bool is_note(const struct note *note)
{
    const int long_form = 3, next = 4;
    return note->mode % next == long_form && note->inlining_mode == note->mode + next &&
           note->reason_mode == note->mode + 2 * next &&
           note->index_mode == note->mode + 3 * next && !note->inlining_distance &&
           !note->reason_distance && !note->index_distance;
}

static int compare_exits(const void *a, const void *b)
{
    return COMPARE(((const struct v8_exit *)a)->row.offset,
                   ((const struct v8_exit *)b)->row.offset);
}

/* An ascending array of struct v8_exit. */
static GArray *list_exits(const struct v8 *v8, const struct v8_piece *piece)
{
    GArray *exits = g_array_new(false, false, sizeof(struct v8_exit));
    const struct v8_code_fields *fields = &v8->layout->release.code;
    g_autoptr(GBytes) relocations = v8_bytes(
        v8, fields->data > CODE_RELOCATIONS
                ? v8_field(v8, piece->object, CODE_RELOCATIONS)
                : v8_field(v8, v8_field(v8, piece->object, fields->stream), STREAM_RELOCATIONS));
    uint32_t start = deopt_field(v8, piece, EXITS_START),
             checks = deopt_field(v8, piece, CHECK_COUNT);
    struct note note;
    for (struct cursor at = cursor_of(relocations); cursor_left(&at) >= sizeof note; at.next++) {
        memcpy(&note, at.next, sizeof note);
        struct v8_exit exit = {
            {0, GINT32_FROM_BE(note.script_offset), GINT32_FROM_BE(note.inlining)},
            GUINT32_FROM_BE(note.index),
            note.reason};
        if (!is_note(&note) || exit.index > UINT16_MAX)
            continue;
        exit.row.offset =
            exit.index < checks
                ? start + exit.index * CHECK_EXIT_SIZE
                : deopt_field(v8, piece, FIRST_ENTRY + exit.index * ENTRY_FIELDS + ENTRY_EXIT);
        /* For a call, TurboFan gives the return address instead. */
        if (exit.row.offset >= start && exit.row.offset < piece->size)
            g_array_append_val(exits, exit);
    }
    g_array_sort(exits, compare_exits);
    return exits;
}

static void read_exits(struct points *points)
{
    g_autoptr(GArray) exits = list_exits(points->v8, points->piece);
    FOR_EACH_IN (exits, struct v8_exit, exit) {
        struct v8_row row = {exit->index, exit->row.script_offset, exit->row.inlining};
        if (row.script_offset >= 0)
            *id_table_slot(&points->ids, exit->row.offset, EXIT) =
                g_array_append_val(points->all, row)->len;
    }
}

static size_t bytes_for(uint32_t largest)
{
    return (g_bit_storage(largest) + 7) / 8;
}

/* Safepoints follow the instructions. A call's has its return address, entry + 1 and exit + 1. */
static void read_calls(struct points *points)
{
    const struct v8 *v8 = points->v8;
    const struct v8_piece *piece = points->piece;
    uint32_t size = v8_field32(v8, piece->object, v8->layout->release.code.size + sizeof size);
    g_autoptr(GBytes) tables = v8_copy(v8, piece->start + piece->size, size);
    size_t offset_size = bytes_for(piece->size);
    size_t index_size =
        bytes_for(deopt_number(points, CHECK_COUNT) + deopt_number(points, CALL_COUNT));
    for (struct cursor at = cursor_of(tables); cursor_left(&at); at.next++) {
        struct cursor entry = at;
        uint64_t returns_to = cursor_unsigned(&entry, offset_size);
        uint64_t index = cursor_unsigned(&entry, index_size) - 1;
        uint32_t id = id_table_get(&points->ids, cursor_unsigned(&entry, offset_size) - 1, EXIT);
        if (id && g_array_index(points->all, struct v8_row, id - 1).offset == index)
            *id_table_slot(&points->ids, returns_to, RETURN_ADDRESS) = id;
    }
}

static GArray *decode(struct points *points, const uint8_t *bytes, size_t size)
{
    GArray *steps = g_array_new(false, false, sizeof(struct step));
    uint64_t start = points->piece->start;
    struct instruction instruction;
    for (uint32_t at = 0; at < size && arch_host()->instruction_set->decode(
                                           bytes + at, size - at, start + at, &instruction);
         at += instruction.length) {
        const struct instruction_operand *target =
            instruction_operand(&instruction, OPERAND_TARGET);
        struct step step = {at, .falls_through = instruction_falls_through(&instruction)};
        if (instruction.flow == FLOW_CALL) {
            step.point = id_table_get(&points->ids, at + instruction.length, RETURN_ADDRESS);
        } else if (target) {
            step.point = id_table_get(&points->ids, target->value - start, EXIT);
            *id_table_slot(&points->ids, target->value - start, BRANCH_TARGET) = 1;
            step.loop_start = target->value - start <= at ? target->value - start : 0;
        }
        g_array_append_val(steps, step);
    }
    return steps;
}

/*
 * A point stands for the code that leads up to it within its block, and the last of a block for the
 * rest. Blocks without one keep a position only if the points on both sides are of one function, or
 * they close a loop whose points are.
 */
static void spread(GArray *rows, const struct points *points, const GArray *steps, uint32_t size)
{
    int32_t inlining = -1;
    uint32_t start = 0,
             gap = 0;     /* of the code that awaits a point, and of the blocks without one */
    uint32_t entered = 0; /* where the code of that inlining may have begun */
    bool has_point = false, is_entered = true;
    FOR_EACH_IN (steps, struct step, step) {
        if (!is_entered || id_table_get(&points->ids, step->offset, BRANCH_TARGET)) {
            gap = has_point ? step->offset : gap;
            start = step->offset;
            has_point = false;
        }
        is_entered = step->falls_through;
        uint32_t next = step + 1 < step_end ? step[1].offset : size;
        if (step->loop_start && step->loop_start >= entered && !has_point && step->loop_start < gap)
            gap = next;
        if (!step->point)
            continue;
        struct v8_row row = g_array_index(points->all, struct v8_row, step->point - 1);
        if (!has_point && gap < start && row.inlining != inlining)
            g_array_append_vals(rows, &(struct v8_row){gap, -1, -1}, 1);
        entered = row.inlining == inlining ? entered : has_point ? start : MIN(gap, start);
        row.offset = start;
        g_array_append_val(rows, row);
        inlining = row.inlining;
        start = next;
        has_point = true;
    }
    if (rows->len > 0)
        g_array_append_vals(rows, &(struct v8_row){has_point ? size : gap, -1, -1}, 1);
}

void v8_deopt_points_add_rows(GArray *rows, const struct v8 *v8, const struct v8_piece *piece,
                              GBytes *instructions)
{
    AUTO_CLEAR(points) points = {v8, piece,
                                 .all = g_array_new(false, false, sizeof(struct v8_row))};
    read_exits(&points);
    if (points.all->len == 0)
        return;
    read_calls(&points);
    uint32_t size = MIN(g_bytes_get_size(instructions), deopt_number(&points, EXITS_START));
    g_autoptr(GArray) steps = decode(&points, g_bytes_get_data(instructions, NULL), size);
    spread(rows, &points, steps, size);
}

void v8_deopt_points_add_exits(GArray *rows, const struct v8 *v8, const struct v8_piece *piece)
{
    g_autoptr(GArray) exits = list_exits(v8, piece);
    FOR_EACH_IN (exits, struct v8_exit, exit) {
        while (rows->len > 0 &&
               g_array_index(rows, struct v8_row, rows->len - 1).offset >= exit->row.offset)
            g_array_set_size(rows, rows->len - 1);
        g_array_append_val(rows, exit->row);
    }
}

bool v8_deopt_points_find_exit(const struct v8 *v8, const struct v8_piece *piece, uint32_t offset,
                               struct v8_exit *exit)
{
    g_autoptr(GArray) exits = list_exits(v8, piece);
    const struct v8_exit *all = (const struct v8_exit *)exits->data;
    size_t count = SEARCH_COUNT(exits->len, i, all[i].row.offset <= offset);
    if (count > 0)
        *exit = all[count - 1];
    return count > 0;
}
