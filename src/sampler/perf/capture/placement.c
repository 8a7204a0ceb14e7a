#include "sampler/perf/capture/placement.h"

#include <glib.h>

#include "base/clock.h"

#define SHORTEST_ABSENCE (250 * MILLISECOND)
#define LONGEST_ABSENCE (16 * SECOND)

enum {
    GROWTH = 4
};

void placement_init(struct placement *placement, int cpu)
{
    *placement = (struct placement){0};
    sched_getaffinity(0, sizeof placement->elsewhere, placement->elsewhere);
    CPU_CLR_S(cpu, sizeof placement->elsewhere, placement->elsewhere);
    CPU_SET_S(cpu, sizeof placement->home, placement->home);
    sched_setaffinity(0, sizeof placement->home, placement->home);
}

void placement_leave(struct placement *placement)
{
    uint64_t now = clock_now();
    bool was_brief = now - placement->return_time < SHORTEST_ABSENCE;
    placement->absence =
        was_brief ? MIN(GROWTH * placement->absence, LONGEST_ABSENCE) : SHORTEST_ABSENCE;
    placement->return_time = now + placement->absence;
    placement->is_away =
        sched_setaffinity(0, sizeof placement->elsewhere, placement->elsewhere) == 0;
}

void placement_return_if_due(struct placement *placement)
{
    if (placement->is_away && clock_now() >= placement->return_time) {
        placement->is_away = false;
        placement->return_time = clock_now();
        sched_setaffinity(0, sizeof placement->home, placement->home);
    }
}
