#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "record/unwind/lost_exits.h"
#include "unit.h"

struct scene {
    struct runtime_host *host;
    struct process_table table;
    struct lost_exits exits;
    pid_t child;
};

static void adopt(struct scene *scene, pid_t pid)
{
    struct target target;
    assert_true(target_find(&target, pid, NULL));
    process_table_adopt(&scene->table, &target);
}

/* The table has us and a child, which has ended without an event. */
static int set_up(void **state)
{
    static const struct runtime_options options = {.is_snapshot = true};
    struct scene *scene = *state = g_new0(struct scene, 1);
    scene->host = runtime_host_create(&options, (struct runtime_listener){0}, NULL);
    static const struct sink no_sinks[1];
    process_table_init(&scene->table, scene->host, no_sinks);
    scene->child = fork();
    while (scene->child == 0)
        pause();
    adopt(scene, getpid());
    adopt(scene, scene->child);
    kill(scene->child, SIGKILL);
    return waitpid(scene->child, NULL, 0) != scene->child;
}

static int tear_down(void **state)
{
    struct scene *scene = *state;
    lost_exits_clear(&scene->exits);
    process_table_clear(&scene->table);
    runtime_host_destroy(scene->host);
    g_free(scene);
    return 0;
}

static void pass_batch(struct scene *scene, uint64_t time)
{
    lost_exits_check(&scene->exits, &scene->table, &(struct batch){.time = time});
}

static void a_process_ends_once_its_last_samples_cannot_be_on_their_way(void **state)
{
    struct scene *scene = *state;
    uint64_t before = clock_now();
    pass_batch(scene, before);
    pass_batch(scene, before);
    assert_non_null(process_table_find_thread(&scene->table, scene->child));

    pass_batch(scene, clock_now() + SECOND);
    assert_null(process_table_find_thread(&scene->table, scene->child));
    assert_non_null(process_table_find_thread(&scene->table, getpid()));
    assert_int_equal(g_hash_table_size(scene->table.processes), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_process_ends_once_its_last_samples_cannot_be_on_their_way,
                                        set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
