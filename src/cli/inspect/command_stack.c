#include <inttypes.h>
#include <stdio.h>

#include "base/containers/each.h"
#include "cli/cli.h"
#include "cli/pids.h"
#include "inspect/snapshot.h"
#include "view/json_values.h"

static void print_frame(size_t number, const struct snapshot_frame *frame)
{
    printf("  #%-3zu 0x%012" PRIx64 "  %s", number, frame->address, frame->name);
    if (frame->file)
        printf(frame->line ? "  %s:%u" : "  %s", frame->file, frame->line);
    const char *module = frame->module ? basename(frame->module) : NULL;
    if (frame->inlined)
        printf("  [inlined]");
    else if (module && g_str_equal(frame->tier, code_kind_name(CODE_NATIVE)))
        printf(*module == '[' ? "  %s" : "  [%s]", module);
    else if (module)
        printf("  [%s, %s]", module, frame->tier);
    puts(frame->guessed ? "  [caller guessed]" : "");
}

static void print_wait(const struct snapshot *snapshot, const struct snapshot_wait *wait)
{
    const struct snapshot_thread *holder = snapshot_find_thread(snapshot, wait->holder);
    printf("waits for the %s at 0x%" PRIx64, wait->class, wait->address);
    if (wait->holder)
        printf(", held by thread %d \"%s\"", wait->holder, holder ? holder->name : "");
    putchar('\n');
}

static void print_deadlock(const struct snapshot *snapshot, const GArray *tids)
{
    puts("\nDeadlock:");
    FOR_EACH_IN (tids, pid_t, tid) {
        const struct snapshot_thread *thread = snapshot_find_thread(snapshot, *tid);
        if (!thread)
            continue;
        printf("  thread %d \"%s\" ", thread->tid, thread->name);
        print_wait(snapshot, &thread->wait);
    }
}

static void print_thread(const struct snapshot *snapshot, const struct snapshot_thread *thread)
{
    printf("Thread %d \"%s\", %s\n", thread->tid, thread->name, thread->state);
    if (thread->wait.class) {
        fputs("  ", stdout);
        print_wait(snapshot, &thread->wait);
    }
    for (size_t i = 0; i < thread->frames->len; i++)
        print_frame(i, &g_array_index(thread->frames, struct snapshot_frame, i));
    if (!thread->is_whole)
        printf("  [%s]\n", thread->problem ?: "truncated");
}

static json_t *frame_json(const struct snapshot_frame *frame)
{
    return json_pack("{so ss ss? ss ss? so sb sb}", "address", json_address(frame->address), "name",
                     frame->name, "module", frame->module, "tier", frame->tier, "file", frame->file,
                     "line", json_number_or_null(frame->line), "inlined", frame->inlined, "guessed",
                     frame->guessed);
}

static json_t *wait_json(const struct snapshot_wait *wait)
{
    return wait->class ? json_pack("{ss so so}", "class", wait->class, "address",
                                   json_address(wait->address), "holder",
                                   json_number_or_null(wait->holder))
                       : json_null();
}

static json_t *deadlocks_json(const GPtrArray *deadlocks)
{
    json_t *all = json_array();
    for (size_t i = 0; i < deadlocks->len; i++) {
        json_t *tids = json_array();
        FOR_EACH_IN ((const GArray *)deadlocks->pdata[i], pid_t, tid)
            json_array_append_new(tids, json_integer(*tid));
        json_array_append_new(all, tids);
    }
    return all;
}

static json_t *thread_json(const struct snapshot_thread *thread)
{
    json_t *frames = json_array();
    for (size_t i = 0; i < thread->frames->len; i++)
        json_array_append_new(frames,
                              frame_json(&g_array_index(thread->frames, struct snapshot_frame, i)));
    return json_pack("{si ss ss sb ss? so so}", "tid", thread->tid, "name", thread->name, "state",
                     thread->state, "complete", thread->is_whole, "error", thread->problem,
                     "waits_for", wait_json(&thread->wait), "frames", frames);
}

static void print_snapshot(const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->threads->len; i++) {
        if (i > 0)
            putchar('\n');
        print_thread(snapshot, &g_array_index(snapshot->threads, struct snapshot_thread, i));
    }
    for (size_t i = 0; i < snapshot->deadlocks->len; i++)
        print_deadlock(snapshot, snapshot->deadlocks->pdata[i]);
}

static json_t *snapshot_json(const struct snapshot *snapshot)
{
    json_t *threads = json_array();
    for (size_t i = 0; i < snapshot->threads->len; i++)
        json_array_append_new(
            threads, thread_json(&g_array_index(snapshot->threads, struct snapshot_thread, i)));
    return json_pack("{si so so}", "pid", snapshot->pid, "threads", threads, "deadlocks",
                     deadlocks_json(snapshot->deadlocks));
}

static int run(const struct command *command, int argc, char **argv)
{
    gboolean json = false;
    g_auto(GStrv) plugins = NULL;
    g_autofree char *process = NULL;
    const GOptionEntry options[] = {
        {"pid", 'p', 0, G_OPTION_ARG_FILENAME, &process, "The process, by its id or its name",
         "PID"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL},
        {"plugin", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &plugins, "Load a plug-in", "FILE"},
        {0},
    };
    AUTO_CLEAR(cli_arguments) arguments = {0};
    g_autoptr(GError) error = NULL;
    if (!cli_parse(command, argc, argv, options, NULL, &arguments, &error) ||
        !cli_limit_operands(&arguments, 1, &error))
        return cli_fail(error);
    if (arguments.operand_count + (process != NULL) != 1)
        return cli_usage(command, "give the number of a process");
    pid_t pid;
    if (!cli_parse_pid(process ?: arguments.operands[0], &pid, &error))
        return cli_fail(error);

    AUTO(snapshot) snapshot = snapshot_take(
        pid, (struct runtime_options){.plugins = (const char *const *)plugins}, &error);
    if (!snapshot)
        return cli_fail(error);
    cli_warn(snapshot->warnings);
    if (json)
        cli_print_json(snapshot_json(snapshot));
    else
        print_snapshot(snapshot);
    return EXIT_SUCCESS;
}

const struct command command_stack = {
    .name = "stack",
    .rank = 75,
    .operands = "[-p] PID",
    .summary = "Print every thread's stack, now",
    .examples = "  jitscope stack 1234\n"
                "  jitscope stack 1234 --plugin ./my_jit.so --json",
    .run = run,
};
