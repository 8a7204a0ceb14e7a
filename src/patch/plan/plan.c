#include "patch/plan/plan.h"

#include "base/error.h"
#include "patch/apply/room.h"
#include "patch/plan/binding.h"
#include "patch/plan/layout.h"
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
            row->is_detoured |= row->offset - region->offset < region->room && !row_is_label(row);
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

static struct patch_plan *write_down(const struct layout *layout, const struct subject *subject,
                                     GError **error)
{
    AUTO(patch_plan) plan = g_new(struct patch_plan, 1);
    *plan = (struct patch_plan){edit_record_create(),
                                g_array_new(false, false, sizeof(struct plan_step))};
    struct edit_record *record = plan->record;
    record->start = layout->detours - EDIT_DETOURS_OFFSET;
    record->address = subject->code->address;
    record->barrier = find_barrier(layout);
    record->name = g_strdup(subject->code->function.name);
    record->linkage_name = g_strdup(subject->code->function.linkage_name ?: "");
    record->file = g_strdup(subject->code->function.file ?: "");
    if (!layout_emit(layout, record, error))
        return NULL;
    for (size_t i = 0; record->changes->len && i < layout->regions->len; i++) {
        const struct region *region = layout_region(layout, i);
        struct plan_step step = {rows_at(layout->rows, region->first)->line, region->offset,
                                 region->room, region->size, region->is_detoured};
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
                    strlen(function->file ?: "") + layout->rows->len * bytes_for_each_row;
    return size + -size % sysconf(_SC_PAGESIZE);
}

struct patch_plan *patch_plan_create(const struct patch_file *file, const struct subject *subject,
                                     bool is_control, GError **error)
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
    if (!rules_check_pins(file, edit.rows, error) ||
        !link_new_rows(file, subject, edit.rows, linked, error) ||
        !rules_check_frame(file, subject->pins, edit.rows, error))
        return NULL;
    uint64_t size = mapping_size(&edit, subject);
    uint64_t start = room_find(&subject->process->target, subject->code->address, size);
    edit.detours = start + EDIT_DETOURS_OFFSET;
    if (!layout_solve(&edit, error))
        return NULL;
    AUTO_CLEAR(layout)
    control = {file, subject->pins, file->original,
               .rows = is_control ? rows_of_control(&edit) : NULL, .detours = edit.detours};
    if (is_control && !layout_solve(&control, error))
        return NULL;
    struct patch_plan *plan = write_down(is_control ? &control : &edit, subject, error);
    if (plan && plan->record)
        plan->record->end = start + size;
    return plan;
}

void patch_plan_destroy(struct patch_plan *plan)
{
    g_clear_pointer(&plan->record, edit_record_destroy);
    g_array_unref(plan->steps);
    g_free(plan);
}
