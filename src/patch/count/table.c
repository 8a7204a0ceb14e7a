#include "patch/count/table.h"

#include <unistd.h>

#include "base/files/file.h"
#include "patch/apply/room.h"
#include "target/status.h"

enum {
    PLACES_FOR_LANES = 2 /* a killed jitscope may have left its table in the first */
};

/* A process that locks its memory might have the whole table filled in. */
static bool suits_lanes(const struct hold *hold)
{
    const struct arch_counting *counting = arch_counting();
    const struct target *target = hold->freeze.target;
    if (!counting->lanes_size || status_read_number(target->pid, "VmLck") != 0)
        return false;
    FOR_EACH_IN (hold->freeze.threads, struct stopper, thread) {
        uint64_t pointer = thread->words[counting->thread_pointer_word], word;
        if (!target_read(target, pointer, &word, sizeof word) || word != pointer)
            return false;
    }
    return true;
}

static enum guard_result map_at(struct counter_table *table, struct hold *hold, uint64_t start,
                                uint64_t size, GError **error)
{
    AUTO_CLEAR(guard) guard = {.freeze = &hold->freeze};
    struct extent range = {start, start + size};
    int fd = -1;
    enum guard_result result =
        guard_begin(&guard, error) ?: guard_map_counters(&guard, range, &fd, error);
    if (result == GUARD_DONE && !guard_set_plan(&guard, NULL, (struct extent){0}))
        result = GUARD_AGAIN;
    if (result == GUARD_DONE)
        *table = (struct counter_table){range, size > COUNTER_LANE_SIZE, .fd = g_steal_fd(&fd)};
    file_close(&fd);
    return result;
}

enum guard_result counter_table_map(struct counter_table *table, struct hold *hold, GError **error)
{
    const struct arch_counting *counting = arch_counting();
    /* Limits on addresses or on the size of files rule lanes out too. */
    for (size_t i = 0; i < PLACES_FOR_LANES && suits_lanes(hold); i++)
        if (map_at(table, hold, counting->lanes_address + i * counting->lanes_size,
                   counting->lanes_size, NULL) == GUARD_DONE)
            return GUARD_DONE;
    uint64_t pc = freeze_thread(&hold->freeze, 0)->words[arch_host()->ptrace_program_counter];
    return map_at(table, hold, room_find(hold->freeze.target, pc, COUNTER_LANE_SIZE),
                  COUNTER_LANE_SIZE, error);
}

enum guard_result counter_table_unmap(struct counter_table *table, struct hold *hold,
                                      GError **error)
{
    AUTO_CLEAR(guard) guard = {.freeze = &hold->freeze};
    return guard_begin(&guard, error)
               ?: guard_set_plan(&guard, NULL, table->range) ? GUARD_DONE
                                                             : GUARD_AGAIN;
}

void counter_table_clear(struct counter_table *table)
{
    if (table->range.end)
        file_close(&table->fd);
    *table = (struct counter_table){0};
}

bool counter_table_take(struct counter_table *table, size_t count, struct counter_place *first)
{
    if (count > (COUNTER_LANE_SIZE - table->used) / sizeof(uint64_t))
        return false;
    *first = (struct counter_place){table->range.start, table->used, table->has_lanes};
    table->used += count * sizeof(uint64_t);
    return true;
}

void counter_table_read(const struct counter_table *table, struct counter_place first, size_t count,
                        uint64_t *sums)
{
    g_autofree uint64_t *counters = g_new(uint64_t, count + 1);
    memset(sums, 0, count * sizeof *sums);
    for (off_t lane = 0; (lane = lseek(table->fd, lane, SEEK_DATA)) >= 0;
         lane += COUNTER_LANE_SIZE) {
        lane -= lane % COUNTER_LANE_SIZE;
        size_t size =
            file_read_at(table->fd, counters, count * sizeof *counters, lane + first.offset);
        for (size_t i = 0; i < size / sizeof *counters; i++)
            sums[i] += counters[i];
    }
}
