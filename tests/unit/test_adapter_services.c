#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "record/unwind/process_table.h"
#include "unit.h"

enum {
    CODE_SIZE = 16,
    CODE_COUNT = 4096,
};

struct scene {
    struct runtime_host *host;
    struct process_table table;
    struct runtime_process *process;
    pid_t child;
};

static int set_up(void **state)
{
    static const struct runtime_options options = {.is_snapshot = true};
    static const struct sink no_sinks[1];
    struct scene *scene = *state = g_new0(struct scene, 1);
    scene->child = fork();
    while (scene->child == 0)
        pause();

    scene->host = runtime_host_create(&options, (struct runtime_listener){0}, NULL);
    process_table_init(&scene->table, scene->host, no_sinks);
    struct target target;
    assert_true(target_find(&target, scene->child, NULL));
    process_table_adopt(&scene->table, &target);
    scene->process = process_table_find_thread(&scene->table, scene->child)->process->runtime;
    return 0;
}

static int tear_down(void **state)
{
    struct scene *scene = *state;
    process_table_clear(&scene->table);
    runtime_host_destroy(scene->host);
    kill(scene->child, SIGKILL);
    waitpid(scene->child, NULL, 0);
    g_free(scene);
    return 0;
}

static bool has_code_at(const struct scene *scene, uint64_t address)
{
    const struct range *range = range_map_next(scene->process->space.codes->map, address);
    return range && range->start <= address;
}

static void publish(struct scene *scene, uint64_t address)
{
    AUTO(code) code = code_create(CODE_OPTIMIZED, address, CODE_SIZE);
    runtime_publish(scene->process, code);
}

static void code_is_let_go_once_its_memory_is_gone(void **state)
{
    struct scene *scene = *state;
    const uint64_t unmapped = 1 << 16, mapped = (uintptr_t)&environ;
    publish(scene, mapped);
    for (size_t i = 0; i < CODE_COUNT; i++)
        publish(scene, unmapped + i * CODE_SIZE);
    runtime_process_advance(scene->process, clock_now());
    assert_true(has_code_at(scene, unmapped));

    process_table_catch_up(&scene->table, clock_now());
    process_table_catch_up(&scene->table, clock_now());
    assert_false(has_code_at(scene, unmapped));
    assert_true(has_code_at(scene, mapped));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(code_is_let_go_once_its_memory_is_gone, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
