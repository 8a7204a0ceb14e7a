#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/containers/each.h"
#include "record/unwind/process_table.h"
#include "target/stop/stopper.h"
#include "unit.h"

enum {
    STACK_COPY = 64 << 10,
    CODE_SIZE = 16,
    CODE_COUNT = 4096,
};

/* What an interpreter keeps outside the stack. */
static uint64_t script_line;

struct scene {
    struct runtime_host *host;
    struct process_table table;
    struct runtime_process *process;
    pid_t child;
    uint64_t interpreter_pc; /* where the child's interpret() has made its call */
    struct code *script;
};

__attribute__((noinline)) static void spin(int ready)
{
    uint64_t caller = (uintptr_t)__builtin_return_address(0);
    volatile bool is_told = write(ready, &caller, sizeof caller) > 0;
    while (is_told)
        ;
}

__attribute__((noinline)) static void interpret(int ready)
{
    script_line = 7;
    spin(ready);
    _exit(1);
}

static int set_up(void **state)
{
    static const struct runtime_options options = {.is_snapshot = true};
    static const struct sink no_sinks[1];
    struct scene *scene = *state = g_new0(struct scene, 1);
    int ready[2];
    assert_int_equal(pipe(ready), 0);
    scene->child = fork();
    if (scene->child == 0)
        interpret(ready[1]);
    assert_true(read(ready[0], &scene->interpreter_pc, sizeof scene->interpreter_pc) > 0);
    close(ready[0]);
    close(ready[1]);

    scene->host = runtime_host_create(&options, (struct runtime_listener){0}, NULL);
    process_table_init(&scene->table, scene->host, no_sinks);
    struct target target;
    assert_true(target_find(&target, scene->child, NULL));
    process_table_adopt(&scene->table, &target);
    scene->process = process_table_find_thread(&scene->table, scene->child)->process->runtime;
    scene->script = code_create(CODE_INTERPRETED, 0, 0);
    return 0;
}

static int tear_down(void **state)
{
    struct scene *scene = *state;
    process_table_clear(&scene->table);
    runtime_host_destroy(scene->host);
    image_release(scene->script);
    kill(scene->child, SIGKILL);
    waitpid(scene->child, NULL, 0);
    g_free(scene);
    return 0;
}

static void splice_script(void *context, struct unwind_walk *walk)
{
    struct scene *scene = context;
    uint64_t line;
    if (unwind_current(walk)->pc == scene->interpreter_pc &&
        unwind_glance(walk, (uintptr_t)&script_line, &line))
        unwind_splice(walk, &scene->script->image, line);
}

static void a_frame_from_captured_memory_is_spliced_among_native_ones(void **state)
{
    struct scene *scene = *state;
    const struct target *target = &scene->process->target;
    runtime_process_advance(scene->process, clock_now());
    struct unwind_walk walk = runtime_process_walk(scene->process);
    struct stopper stopper = {scene->child, .abi = walk.arch->call_abi};
    assert_int_equal(stopper_interrupt(&stopper, NULL), STOPPER_DONE);
    assert_int_equal(stopper_await(&stopper, 60 * SECOND), STOPPER_DONE);
    walk.arch->registers_from_ptrace(stopper.words, &walk.registers);
    uint64_t sp = walk.registers.value[walk.arch->stack_pointer], line;
    g_autofree uint8_t *stack = g_malloc(STACK_COPY);
    walk.stack = (struct stack_copy){sp, stack, target_read_some(target, sp, stack, STACK_COPY)};
    assert_true(target_read(target, (uintptr_t)&script_line, &line, sizeof line));
    stopper_release(&stopper);

    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct unwind_frame));
    walk.frames = frames;
    walk.captured = &(struct stack_copy){(uintptr_t)&script_line, (uint8_t *)&line, sizeof line};
    walk.captured_count = 1;
    walk.hooks = (struct unwind_hooks){.context = scene, .splice = splice_script};
    assert_true(unwind_stack(&walk));
    size_t spliced = 0;
    FOR_EACH_IN (frames, struct unwind_frame, frame) {
        if (frame->image != &scene->script->image)
            continue;
        spliced++;
        assert_int_equal(frame->address, 7);
        assert_int_equal(frame[-1].image->type, IMAGE_ELF);
        assert_int_equal(frame[1].pc, scene->interpreter_pc);
    }
    assert_int_equal(spliced, 1);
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
    const uint64_t unmapped = 1 << 16, mapped = (uintptr_t)&script_line;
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
        cmocka_unit_test_setup_teardown(a_frame_from_captured_memory_is_spliced_among_native_ones,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(code_is_let_go_once_its_memory_is_gone, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
