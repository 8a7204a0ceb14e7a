#include "runtime/perf_files/untimed.h"

#include "base/containers/range_map.h"

static bool is_other_function(const struct code *old, const struct code *code)
{
    /* A block of stubs is announced before the stubs in it. */
    return old->kind != CODE_STUB && (g_strcmp0(old->function.name, code->function.name) != 0 ||
                                      g_strcmp0(old->function.file, code->function.file) != 0);
}

uint64_t untimed_mark_reuse(const GPtrArray *codes)
{
    if (codes->len < 2)
        return 0;
    AUTO(range_map) placed = range_map_create(NULL, NULL);
    uint64_t count = 0;
    for (size_t i = 0; i < codes->len; i++) {
        struct code *code = codes->pdata[i];
        uint64_t end = code->address + code->size;
        for (const struct range *held = range_map_next(placed, code->address);
             held && held->start < end; held = range_map_next(placed, held->end)) {
            struct code *old = held->value;
            if (is_other_function(old, code))
                old->is_ambiguous = code->is_ambiguous = true;
        }
        count += code->is_ambiguous;
        range_map_insert(placed, code->address, end, code);
    }
    return count;
}
