#include <unistd.h>

#include "base/clock.h"
#include "base/containers/each.h"
#include "import/import.h"
#include "record/file/file_sink.h"
#include "unit.h"
#include "unwind/unwind.h"

enum {
    DEPTH = 4096,
    /* With a new outermost frame each, so many stacks make the sink's numbers start again. */
    ROUNDS = 1100,
};

struct scene {
    char *path;
    FILE *stream;
    struct file_sink *file;
    struct target target;
    struct address_space space;
    struct code *code;
    GArray *frames;
};

static int set_up(void **state)
{
    struct scene *scene = *state = g_new0(struct scene, 1);
    scene->stream = fdopen(g_file_open_tmp(NULL, &scene->path, NULL), "w");
    scene->file = file_sink_create(scene->stream, scene->path, NULL);
    assert_true(target_find(&scene->target, getpid(), NULL));
    address_space_init(&scene->space, &scene->target);
    scene->code = code_create(CODE_INTERPRETED, 0, 0);
    code_set_function(scene->code, (struct function_name){.name = "script"});
    scene->frames = g_array_new(false, true, sizeof(struct unwind_frame));
    struct sink_header header = {
        {"test", .engine = "perf", .architecture = arch_host()->name, .has_times = true},
        .streams = {{"locks", "nanoseconds"}},
        .stream_count = 1,
    };
    return !file_sink_type.begin(scene->file, &header, NULL);
}

static int tear_down(void **state)
{
    struct scene *scene = *state;
    file_sink_destroy(scene->file);
    fclose(scene->stream);
    unlink(scene->path);
    g_free(scene->path);
    address_space_clear(&scene->space);
    image_release(scene->code);
    g_array_unref(scene->frames);
    g_free(scene);
    return 0;
}

static void send(struct scene *scene, struct sink_sample sample, size_t depth, uint64_t outermost)
{
    g_array_set_size(scene->frames, depth);
    FOR_EACH_IN (scene->frames, struct unwind_frame, frame)
        frame->image = &scene->code->image;
    g_array_index(scene->frames, struct unwind_frame, depth - 1).address = outermost;
    sample.thread = (struct sink_thread){getpid(), getpid(), "main", .process_name = "test"};
    sample.stack = (struct sink_stack){scene->frames, .is_whole = true, .space = &scene->space};
    file_sink_type.sample(scene->file, &sample);
    file_sink_type.end_round(scene->file);
}

static struct profile *read_back(struct scene *scene)
{
    assert_true(file_sink_finish(scene->file, NULL));
    fflush(scene->stream);
    struct profile *profile = import_open(scene->path, NULL);
    assert_non_null(profile);
    return profile;
}

static void a_second_stream_keeps_its_unit_and_labels(void **state)
{
    const char *const labels[] = {"class", "Queue", "owner", "main", NULL};
    send(*state, (struct sink_sample){SECOND, .weight = 2}, 1, 0);
    send(*state, (struct sink_sample){SECOND, 9 * SECOND, .stream = 1, .labels = labels}, 1, 0);
    AUTO(profile) profile = read_back(*state);
    assert_string_equal(profile_stream(profile, 1)->unit, "nanoseconds");
    assert_int_equal(profile_sums(profile)->by_stream[1], 9 * SECOND);

    samples_choose_stream(profile->samples, 1);
    g_autoptr(GString) found = g_string_new(NULL);
    FOR_EACH_SAMPLE (profile, sample)
        for (uint32_t id = sample->labels; id; id = profile_sample_label(profile, id)->next)
            g_string_append_printf(found, "%s=%s ", profile_sample_label(profile, id)->key,
                                   profile_sample_label(profile, id)->value);
    assert_non_null(strstr(found->str, "class=Queue "));
    assert_non_null(strstr(found->str, "owner=main "));
}

static void stacks_stay_right_when_numbers_start_again(void **state)
{
    for (uint64_t round = 0; round < ROUNDS; round++)
        send(*state, (struct sink_sample){round * SECOND, .weight = 1}, DEPTH, round + 1);
    AUTO(profile) profile = read_back(*state);
    uint64_t round = 0;
    FOR_EACH_SAMPLE (profile, sample) {
        size_t depth = 1;
        const struct profile_stack *stack = profile_stack(profile, sample->stack);
        for (; stack->caller; depth++)
            stack = profile_stack(profile, stack->caller);
        assert_int_equal(depth, DEPTH);
        assert_int_equal(profile_location(profile, stack->location)->offset, ++round);
    }
    assert_int_equal(round, ROUNDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_second_stream_keeps_its_unit_and_labels, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(stacks_stay_right_when_numbers_start_again, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
