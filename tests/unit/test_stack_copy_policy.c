#include "sampler/stack_copy_policy.h"
#include "unit.h"

enum {
    HZ = 8192,
    BATCH = 32,
    LARGEST = 65528,
    ENDLESS = 1 << 20 /* a copy from this stack runs on into other memory */
};

/* A thread that is `usual` bytes deep, but `rare` deep in the first `burst` of `period` samples. */
struct thread {
    uint32_t usual, rare;
    unsigned burst, period;
    uint32_t past_root; /* how much can be copied beyond what is needed */
};

struct outcome {
    double percent_cut, mean_copy;
};

static struct outcome sample(struct stack_copy_policy *policy, struct thread thread,
                             unsigned seconds)
{
    struct shared_stack_usage box = {0};
    struct outcome sums = {0};
    unsigned count = seconds * HZ;
    for (unsigned i = 1; i <= count; i++) {
        uint32_t depth =
            thread.period && i % thread.period < thread.burst ? thread.rare : thread.usual;
        uint32_t size = policy->sizes[policy->level], readable = depth + thread.past_root;
        uint32_t copied = size < readable ? size : readable;
        stack_usage_add(&box,
                        (struct stack_usage){1, depth > size ? STACK_USAGE_BEYOND_COPY : depth});
        sums.percent_cut += 100 * (depth > size);
        sums.mean_copy += copied;
        if (i % BATCH == 0)
            stack_copy_policy_update(policy, stack_usage_take(&box), false);
    }
    return (struct outcome){sums.percent_cut / count, sums.mean_copy / count};
}

static struct outcome sample_afresh(struct thread thread)
{
    struct stack_copy_policy policy;
    stack_copy_policy_init(&policy, LARGEST, STACK_COPY_MAX_LEVELS, HZ);
    return sample(&policy, thread, 30);
}

UNIT_TEST(shallow_stacks_get_small_copies)
{
    struct outcome outcome = sample_afresh((struct thread){2000, .past_root = ENDLESS});
    assert_true(outcome.percent_cut == 0);
    assert_true(outcome.mean_copy < 5000);
}

UNIT_TEST(a_rare_deep_stack_is_not_cut_to_save_copying)
{
    assert_true(sample_afresh((struct thread){20000, 50000, 1, 500, ENDLESS}).percent_cut == 0);
}

UNIT_TEST(a_shallow_program_keeps_room_for_a_call_into_libc)
{
    assert_true(sample_afresh((struct thread){800, 2600, 100, 10 * HZ, ENDLESS}).percent_cut == 0);
}

UNIT_TEST(bursts_of_deep_stacks_lose_only_their_start)
{
    const unsigned bursts[] = {1, 10, 100, 1000, 10000}, rarities[] = {2, 20, 100, 190, 400};
    for (size_t i = 0; i < 5; i++) {
        for (size_t j = 0; j < 5; j++) {
            struct thread thread = {20000, 50000, bursts[i], bursts[i] * rarities[j], ENDLESS};
            assert_true(sample_afresh(thread).percent_cut <= 0.1);
        }
    }
}

UNIT_TEST(a_program_that_goes_deep_gets_the_largest_copy)
{
    struct stack_copy_policy policy;
    stack_copy_policy_init(&policy, LARGEST, STACK_COPY_MAX_LEVELS, HZ);
    sample(&policy, (struct thread){20000, .past_root = ENDLESS}, 60);
    assert_int_equal(policy.sizes[policy.level], 32768);
    assert_true(sample(&policy, (struct thread){50000, .past_root = ENDLESS}, 1).percent_cut < 3);
    assert_int_equal(policy.sizes[policy.level], LARGEST);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shallow_stacks_get_small_copies),
        cmocka_unit_test(a_rare_deep_stack_is_not_cut_to_save_copying),
        cmocka_unit_test(a_shallow_program_keeps_room_for_a_call_into_libc),
        cmocka_unit_test(bursts_of_deep_stacks_lose_only_their_start),
        cmocka_unit_test(a_program_that_goes_deep_gets_the_largest_copy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
