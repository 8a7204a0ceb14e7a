#include "patch/plan/entry_probe.h"

#include "base/error.h"

#define ROW(index) rows_at(layout->rows, index)

/* The row after the run of free ones that starts at `first`. */
static uint32_t end_of_run(const struct layout *layout, uint32_t first)
{
    uint32_t end = first;
    while (end + 1 < layout->rows->len && !ROW(end)->is_fixed && (end == first || !ROW(end)->entry))
        end++;
    return end;
}

/* A pinned branch before it belongs to the runtime's entry, and leads to this place or away. */
static bool find_place(const struct layout *layout, uint32_t *first, uint32_t *end)
{
    for (*first = 0; *first + 1 < layout->rows->len; *first = MAX(*end, *first + 1)) {
        *end = end_of_run(layout, *first);
        if (ROW(*end)->offset - ROW(*first)->offset >= layout_jump_size(layout))
            return true;
        for (uint32_t i = *first; i < *end; i++)
            if (ROW(i)->original && ROW(i)->original->instruction.flow != FLOW_NEXT)
                return false;
    }
    return false;
}

/* What is free in the original and in the edit, so that the control gets the same probe. */
static struct scratch_state find_scratch(const struct layout *layout, uint32_t first, uint32_t end)
{
    size_t size, offset = ROW(first)->offset;
    const uint8_t *bytes = g_bytes_get_data(layout->pins->bytes, &size);
    while (first < end && !row_is_changed(ROW(first)))
        first++;
    size = first < end ? ROW(first)->offset : size;
    return counting_find_scratch(bytes + offset, size - offset, ROW(first)->offset - offset);
}

bool entry_probe_insert(struct entry_probe *probe, struct layout *layout,
                        struct counter_place place, GError **error)
{
    uint32_t first, end;
    if (!find_place(layout, &first, &end))
        return error_set(error, "%s has no room at its start for the probe that counts its calls",
                         layout->file->identity.function);
    if (!probe->code.size)
        probe->code = arch_counting()->make_probe(place, find_scratch(layout, first, end));
    probe->statement =
        (struct statement){STATEMENT_INSTRUCTION, .size = probe->code.size, .text = "the probe"};
    /* It goes before any label, so that a loop there does not run it. */
    struct row row = {.edited = &probe->statement,
                      .offset = ROW(first)->offset,
                      .line = ROW(first)->line,
                      .entry = g_steal_pointer(&ROW(first)->entry),
                      .probe = &probe->code,
                      .is_detoured = true};
    g_array_insert_val(layout->rows, first, row);
    return true;
}
