#include "runtime/node/compaction.h"

#include "base/clock.h"
#include "base/error.h"
#include "runtime/node/heap/statics.h"

#define PATIENCE (5 * SECOND)
#define CURE "start node with --no-compact-code-space"

/* V8 makes its flags read-only once it has started. A row of its table has a name, then a value. */
static bool clear_flag(const struct v8 *v8, const char *name, GError **error)
{
    uint64_t row = v8_find_pointer_to(v8, name), flag = row ? v8_word(v8, row + V8_WORD) : 0;
    const struct target *target = &v8->process->target;
    uint8_t value;
    if (!target_read(target, flag, &value, 1) || value > 1)
        return error_set(error,
                         "V8 may move the code, and its flag against that was not found; " CURE);
    if (!value)
        return true;
    if (!target_force_write(target, flag, "", 1))
        return error_set(
            error, "V8 may move the code, and we may not set its flag against that (%s); " CURE,
            g_strerror(errno));
    return true;
}

bool v8_stop_moving_code(struct v8_heap *heap, uint64_t address, GError **error)
{
    if (!clear_flag(heap->v8, "compact_code_space", error))
        return false;
    /* A collection chooses its pages just before it shows itself, so we look twice. */
    unsigned quiet = 0;
    for (uint64_t deadline = clock_now() + PATIENCE; quiet < 2 && clock_now() < deadline;
         g_usleep(MILLISECOND / MICROSECOND))
        quiet = v8_heap_is_collecting(heap, address) ? 0 : quiet + 1;
    return quiet == 2 ||
           error_set(error, "V8 is collecting garbage, and may move the code; try again");
}
