/* libjitscope's answers to good and bad descriptions. The code is never run, so need not exist. */
#include <errno.h>
#include <glib.h>
#include <stdbool.h>

#include "../programs/library/thunk.h"
#include "unit.h"

#define AT(address) ((const void *)(uintptr_t)(address))

static char reason[200]; /* for the last description that was tried */

/* Registers, and takes back what succeeded. */
static int try_desc(const struct jitscope_code_desc *desc)
{
    jitscope_code *code;
    errno = EDOM;
    int result = jitscope_register(desc, &code);
    assert_int_equal(jitscope_check(desc, reason, sizeof reason), result == -EEXIST ? 0 : result);
    assert_int_equal(*reason != '\0', result != 0 && result != -EEXIST);
    assert_int_equal(errno, EDOM);
    if (result == 0)
        assert_int_equal(jitscope_unregister(code), 0);
    else
        assert_null(code);
    return result;
}

#define TRY(...) \
    try_desc(&(struct jitscope_code_desc){sizeof(struct jitscope_code_desc), "f", __VA_ARGS__})
#define TRY_STEPS(...) \
    TRY(AT(4096), 16, .frame_steps = (struct jitscope_frame_step[]){__VA_ARGS__}, \
        .frame_step_count = G_N_ELEMENTS(((struct jitscope_frame_step[]){__VA_ARGS__})))

static jitscope_code *add(uint64_t address, size_t size, const char *name)
{
    struct jitscope_code_desc desc = {sizeof desc, name, AT(address), .code_size = size};
    jitscope_code *code;
    jitscope_register(&desc, &code);
    return code;
}

UNIT_TEST(refuses_bad_ranges)
{
    assert_int_equal(try_desc(NULL), -EINVAL);
    assert_int_equal(TRY(NULL, .code_size = 16), -EINVAL);
    assert_int_equal(TRY(AT(4096), .code_size = 0), -EINVAL);
    assert_int_equal(TRY(AT(-8), .code_size = 16), -EINVAL);
    assert_int_equal(jitscope_unregister(NULL), -EINVAL);
    assert_int_equal(jitscope_move(NULL, AT(4096)), -EINVAL);

    jitscope_code *code = add(4096, 16, NULL), *other = add(8192, 16, NULL);
    assert_int_equal(TRY(AT(4111), .code_size = 1), -EEXIST);
    assert_int_equal(TRY(AT(1), .code_size = 4096), -EEXIST);
    assert_int_equal(TRY(AT(1), .code_size = 4095), 0);
    assert_int_equal(TRY(AT(4112), .code_size = 1), 0);
    assert_int_equal(jitscope_move(code, AT(8180)), -EEXIST);
    assert_int_equal(jitscope_move(code, AT(4100)), 0);
    assert_int_equal(jitscope_lookup(AT(4099), NULL, NULL, 0), -ENOENT);
    assert_int_equal(jitscope_lookup(AT(4115), NULL, NULL, 0), 0);
    assert_int_equal(jitscope_unregister(code), 0);
    assert_int_equal(jitscope_unregister(other), 0);
}

UNIT_TEST(reads_older_and_newer_descriptions)
{
    struct {
        struct jitscope_code_desc desc;
        uint64_t future;
    } newer = {{sizeof newer, "f", AT(4096), .code_size = 16}, 0};
    assert_int_equal(try_desc(&newer.desc), 0);
    newer.future = 1;
    assert_int_equal(try_desc(&newer.desc), -E2BIG);

    newer.desc.line_count = 99; /* beyond the older struct */
    newer.desc.struct_size = offsetof(struct jitscope_code_desc, frame_steps);
    assert_int_equal(try_desc(&newer.desc), 0);
    newer.desc.struct_size = 0;
    assert_int_equal(try_desc(&newer.desc), -EINVAL);
    assert_int_equal(TRY(AT(4096), 16, .flags = 2), -E2BIG);
}

UNIT_TEST(refuses_impossible_steps_and_tables)
{
    assert_int_equal(TRY_STEPS({4, JITSCOPE_STEP_ADJUST_STACK, 0, -16}), 0);
    assert_int_equal(TRY_STEPS({4, JITSCOPE_STEP_ADJUST_STACK, 0, 16}), -EINVAL);
    assert_string_equal(
        reason,
        "frame_steps[0]: the stack pointer leaves the frame; in a prologue, value is negative");
    assert_int_equal(TRY_STEPS({17, JITSCOPE_STEP_PUSH, 3, 0}), -EINVAL);
    assert_int_equal(TRY_STEPS({2, JITSCOPE_STEP_PUSH, 3, 0}, {1, JITSCOPE_STEP_POP, 3, 0}),
                     -EINVAL);
    assert_int_equal(TRY_STEPS({1, JITSCOPE_STEP_PUSH, 999, 0}), -EINVAL);
    assert_int_equal(TRY_STEPS({1, JITSCOPE_STEP_RECALL, 0, 0}), -EINVAL);
    assert_int_equal(TRY_STEPS({1, JITSCOPE_STEP_LEAVE_FRAME, 0, 0}), -EINVAL);
    assert_int_equal(TRY_STEPS({1, 99, 0, 0}), -EINVAL);

    assert_int_equal(TRY(AT(4096), 16, .frame_steps = thunk_steps, 1, JITSCOPE_FRAMELESS), -EINVAL);
    assert_int_equal(TRY(AT(4096), 16, .line_count = 1), -EINVAL);
    assert_int_equal(TRY(AT(4096), 16, .lines = &(struct jitscope_line){.inlined_call = 1}, 1),
                     -EINVAL);
    assert_int_equal(
        TRY(AT(4096), 16, .inlined_calls = &(struct jitscope_inlined_call){.caller = 1}, 1),
        -EINVAL);
    struct jitscope_relocation beyond = {12, 8, JITSCOPE_RELOCATION_DATA, NULL, NULL};
    assert_int_equal(TRY(AT(4096), 16, .relocations = &beyond, 1), -EINVAL);
}

UNIT_TEST(survives_any_eh_frame)
{
    const size_t size = sizeof(struct thunk_eh_frame);
    g_autofree struct thunk_eh_frame *eh_frame = g_malloc(size);
    const char *code = (char *)eh_frame + 4096;
    thunk_write_eh_frame(eh_frame, code);
    assert_int_equal(TRY(code, 7, eh_frame, .eh_frame_size = size), 0);
    assert_int_equal(TRY(code + 64, 7, eh_frame, .eh_frame_size = size), -EBADMSG);
    for (size_t cut = 1; cut < offsetof(struct thunk_eh_frame, end); cut++)
        assert_int_equal(TRY(code, 7, eh_frame, .eh_frame_size = cut), -EBADMSG);
    eh_frame->program[1] = 0x0b; /* restores a state that was never remembered */
    assert_int_equal(TRY(code, 7, eh_frame, .eh_frame_size = size), -EBADMSG);

    for (size_t i = 0; i < size * 256; i++) {
        thunk_write_eh_frame(eh_frame, code);
        ((uint8_t *)eh_frame)[i / 256] = i;
        int result = TRY(code, 7, eh_frame, .eh_frame_size = size);
        assert_true(result == 0 || result == -EBADMSG);
    }
}

UNIT_TEST(cuts_names_to_fit)
{
    g_autofree char *long_name = g_strnfill(100000, 'x');
    jitscope_code *code = add(4096, 16, long_name);
    char name[4];
    struct jitscope_code_info info = {.struct_size = sizeof info};
    assert_int_equal(jitscope_lookup(AT(4100), &info, name, sizeof name), 0);
    assert_string_equal(name, "xxx");
    assert_true(info.code == AT(4096) && info.code_size == 16 && info.name_length == 100000);
    assert_int_equal(jitscope_unregister(code), 0);
    assert_int_equal(jitscope_lookup(AT(4100), &info, name, sizeof name), -ENOENT);
    assert_string_equal(name, "");
}

struct model {
    uint64_t start, size;
    jitscope_code *code;
};

static const struct model *model_find(const struct model *all, size_t count, uint64_t start,
                                      uint64_t size)
{
    for (const struct model *one = all; one < all + count; one++) {
        if (one->code && one->start < start + size && start < one->start + one->size)
            return one;
    }
    return NULL;
}

/* Addresses and sizes of every magnitude, so that every level of the index is used. */
static uint64_t random_number(GRand *random, int most_bits)
{
    uint64_t bits = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
    return 1 + (bits >> g_rand_int_range(random, 64 - most_bits, 64));
}

UNIT_TEST(agrees_with_a_plain_list)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct model all[300] = {0};
    for (int i = 0; i < 50000; i++) {
        struct model *one = &all[g_rand_int_range(random, 0, G_N_ELEMENTS(all))];
        if (one->code)
            assert_int_equal(jitscope_unregister(one->code), 0);
        *one = (struct model){random_number(random, 63), random_number(random, i % 2 ? 3 : 30), 0};
        bool is_free = !model_find(all, G_N_ELEMENTS(all), one->start, one->size);
        one->code = add(one->start, one->size, "f");
        assert_int_equal(one->code != NULL, is_free);

        uint64_t address = all[i % G_N_ELEMENTS(all)].start + random_number(random, 12) - 3;
        const struct model *holder = model_find(all, G_N_ELEMENTS(all), address, 1);
        struct jitscope_code_info info = {.struct_size = sizeof info};
        assert_int_equal(jitscope_lookup(AT(address), &info, NULL, 0), holder ? 0 : -ENOENT);
        assert_ptr_equal(info.code, AT(holder ? holder->start : 0));
    }
}

/* Two modules' functions alternate. Work that grew with their number would take many minutes. */
UNIT_TEST(many_functions_go_in_any_order)
{
    const size_t count = 200000, scattered = 7919;
    const size_t strides[] = {1, count - 1, scattered};
    g_autofree jitscope_code **codes = g_new(jitscope_code *, count);
    for (size_t order = 0; order < G_N_ELEMENTS(strides); order++) {
        for (size_t i = 0; i < count; i++)
            assert_non_null(codes[i] = add(((1 + i % 2) << 32) + 16 * i, 16, "f"));
        for (size_t i = 0; i < count; i++)
            assert_int_equal(jitscope_unregister(codes[i * strides[order] % count]), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(refuses_bad_ranges),
        cmocka_unit_test(reads_older_and_newer_descriptions),
        cmocka_unit_test(refuses_impossible_steps_and_tables),
        cmocka_unit_test(survives_any_eh_frame),
        cmocka_unit_test(cuts_names_to_fit),
        cmocka_unit_test(agrees_with_a_plain_list),
        cmocka_unit_test(many_functions_go_in_any_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
