#include "patch/plan/plan.h"

#include "base/containers/each.h"
#include "base/error.h"
#include "patch/apply/room.h"
#include "patch/plan/binding.h"
#include "patch/plan/entry_probe.h"
#include "patch/plan/layout.h"
#include "patch/plan/loops.h"
#include "patch/plan/rules.h"

static bool link_new_rows(const struct patch_file *file, const struct subject *subject,
                          const GArray *rows, uint8_t *linked, GError **error)
{
    for (size_t i = 0; i < rows->len; i++)
        if (!rows_at(rows, i)->original &&
            !binding_link(file, subject, rows_at(rows, i)->edited, linked, error))
            return false;
    return true;
}

/* The original beside itself, with a detour wherever the edit has one. */
static GArray *rows_of_control(const struct layout *edit)
{
    GArray *rows = rows_align(edit->file->original, edit->file->original, edit->pins);
    for (size_t i = 0; i < edit->regions->len; i++) {
        const struct region *region = layout_region(edit, i);
        for (size_t j = 0; region->is_detoured && j < rows->len; j++) {
            struct row *row = rows_at(rows, j);
            row->is_detoured |=
                row->offset - region->offset < region->room && !row_is_label(row) && !row->is_fixed;
        }
    }
    for (size_t i = 0; i < rows->len; i++)
        rows_at(rows, i)->line = rows_at(edit->rows, edit->old_rows[i])->line;
    return rows;
}

static uint64_t find_barrier(const struct layout *layout)
{
    for (size_t i = 0; i < layout->rows->len; i++) {
        const struct row *row = rows_at(layout->rows, i);
        if (row->original && row->original->kind == STATEMENT_INSTRUCTION && !row->is_fixed)
            return layout->pins->address + row->offset;
    }
    return 0;
}

static struct plan_step describe(const struct layout *layout, const struct region *region)
{
    struct plan_step step = {rows_at(layout->rows, region->first)->line, region->offset,
                             region->room, region->size, .is_detoured = region->is_detoured};
    for (uint32_t i = region->first; region->is_detoured && i < region->end; i++) {
        const struct row *row = rows_at(layout->rows, i);
        bool has_moved = row->free_loop && layout->moves_loops;
        step.moves_loop |= has_moved;
        step.is_in_loop |= row->loop && !has_moved;
    }
    return step;
}

static struct patch_plan *write_down(const struct layout *layout, const struct subject *subject,
                                     GError **error)
{
    AUTO(patch_plan) plan = g_new(struct patch_plan, 1);
    *plan =
        (struct patch_plan){edit_record_create(subject->code->address, &subject->code->function),
                            .steps = g_array_new(false, false, sizeof(struct plan_step))};
    struct edit_record *record = plan->record;
    record->start = layout->detours - EDIT_DETOURS_OFFSET;
    record->barrier = find_barrier(layout);
    if (!layout_emit(layout, record, error))
        return NULL;
    for (size_t i = 0; record->changes->len && i < layout->regions->len; i++) {
        struct plan_step step = describe(layout, layout_region(layout, i));
        g_array_append_val(plan->steps, step);
    }
    if (record->changes->len == 0)
        g_clear_pointer(&plan->record, edit_record_destroy);
    return g_steal_pointer(&plan);
}

/* Enough for the record, whichever way its branches grow. */
static uint64_t mapping_size(const struct layout *layout, const struct subject *subject)
{
    const uint64_t bytes_for_each_row = 96;
    const struct function_name *function = &subject->code->function;
    uint64_t size = 2 * EDIT_DETOURS_OFFSET + 2 * subject->code->size + layout->edited->bytes->len +
                    strlen(function->name) + strlen(function->linkage_name ?: "") +
                    strlen(function->file ?: "") + layout->rows->len * bytes_for_each_row +
                    4 * sizeof(struct counter_probe);
    FOR_EACH_IN (layout->edited->statements, struct statement, statement)
        size += 2 * (uint64_t)statement->boundary;
    return size + -size % sysconf(_SC_PAGESIZE);
}

static bool solve(struct layout *layout, struct entry_probe *probe, struct plan_options options,
                  GError **error)
{
    loops_mark_rows(layout->rows, layout->pins);
    layout->moves_loops = !options.keeps_loops_in_place && layout->pins->knows_entries;
    return (!options.calls || entry_probe_insert(probe, layout, *options.calls, error)) &&
           layout_solve(layout, error);
}

static struct patch_plan *make_plan(const struct patch_file *file, const struct subject *subject,
                                    struct plan_options options, GError **error)
{
    g_autofree uint8_t *linked = g_memdup2(file->edited->bytes->data, file->edited->bytes->len);
    AUTO_CLEAR(layout)
    edit = {file, subject->pins, file->edited, linked,
            .rows = rows_align(file->original, file->edited, subject->pins)};
    if (!edit.rows) {
        error_set(error, "%s: its changes span too many instructions to compare; keep them closer",
                  file->name);
        return NULL;
    }
    unsigned deleted_roles = options.is_unsafe ? rules_allow_deletions(edit.rows) : 0;
    if (!rules_check_pins(file, edit.rows, error) ||
        !link_new_rows(file, subject, edit.rows, linked, error) ||
        !rules_check_frame(file, subject->pins, edit.rows, error))
        return NULL;
    uint64_t size = mapping_size(&edit, subject);
    uint64_t start = room_find(&subject->process->target, subject->code->address, size);
    edit.detours = start + EDIT_DETOURS_OFFSET;
    struct entry_probe probe = {0};
    if (!solve(&edit, &probe, options, error))
        return NULL;
    AUTO_CLEAR(layout)
    control = {file, subject->pins, file->original,
               .rows = options.is_control ? rows_of_control(&edit) : NULL, .detours = edit.detours};
    if (options.is_control && !solve(&control, &probe, options, error))
        return NULL;
    struct patch_plan *plan = write_down(options.is_control ? &control : &edit, subject, error);
    if (plan && plan->record) {
        plan->record->end = start + size;
        plan->deleted_roles = options.is_control ? 0 : deleted_roles;
    }
    return plan;
}

struct patch_plan *patch_plan_create(const struct patch_file *file, const struct subject *subject,
                                     struct plan_options options, GError **error)
{
    /* A branch into a loop may be pinned, or have no room to grow. */
    struct patch_plan *plan =
        options.keeps_loops_in_place ? NULL : make_plan(file, subject, options, NULL);
    options.keeps_loops_in_place = true;
    return plan ?: make_plan(file, subject, options, error);
}

void patch_plan_destroy(struct patch_plan *plan)
{
    g_clear_pointer(&plan->record, edit_record_destroy);
    g_array_unref(plan->steps);
    g_free(plan);
}
