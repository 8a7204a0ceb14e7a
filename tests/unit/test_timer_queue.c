#include "base/clock.h"
#include "sampler/timer_queue.h"
#include "unit.h"

/* One that was due at once would be looked at for ever, and starve the other threads. */
UNIT_TEST(an_idle_thread_is_never_due_within_the_shortest_interval)
{
    for (uint64_t shortest = 125 * MICROSECOND; shortest <= 16 * MILLISECOND; shortest *= 2)
        for (uint64_t idle = 0; idle < 2 * SECOND; idle += MILLISECOND)
            for (uint64_t now = SECOND; now < SECOND + 2 * MILLISECOND; now += 50 * MICROSECOND)
                assert_true(timer_queue_after_idling(now, idle, shortest, SECOND) >=
                            now + shortest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_idle_thread_is_never_due_within_the_shortest_interval),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
