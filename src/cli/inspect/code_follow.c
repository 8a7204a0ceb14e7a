#include "cli/inspect/code_follow.h"

#include "base/clock.h"
#include "base/containers/each.h"
#include "base/files/user.h"
#include "base/text.h"
#include "cli/process/supervise.h"

/* Code that waits for a slow reader of the list. */
enum {
    MOST_QUEUED_BYTES = 256 << 20,
    BYTES_BESIDE_CODE = 1024,
};

/* Code must be read before it is freed, so the slow work of listing it has a thread of its own. */
struct follower {
    struct code_log *log;
    struct code_list *list; /* NULL to print nothing */
    GArray *arrivals;       /* since the last round; the unwinding thread's */
    GAsyncQueue *rounds;    /* of such arrays; an empty one is the last */
    GThread *printer;
    _Atomic size_t queued_bytes;
    uint64_t dropped;
    _Atomic uid_t user; /* of the processes so far */
};

static void clear_arrival(void *element)
{
    struct code_arrival *arrival = element;
    image_release(arrival->code);
    shared_ranges_release(arrival->mappings);
}

static size_t size_of(const struct code *code)
{
    return BYTES_BESIDE_CODE + (code->bytes ? g_bytes_get_size(code->bytes) : 0);
}

static void take_code(void *context, struct runtime_process *process, struct code *code,
                      G_GNUC_UNUSED bool is_late)
{
    struct follower *follower = context;
    if (follower->queued_bytes > MOST_QUEUED_BYTES) {
        follower->dropped++;
        return;
    }
    follower->queued_bytes += size_of(code);
    follower->user = user_narrow(follower->user, process->target.uid);
    if (!follower->arrivals) {
        follower->arrivals = g_array_new(false, false, sizeof(struct code_arrival));
        g_array_set_clear_func(follower->arrivals, clear_arrival);
    }
    struct code_arrival arrival = {image_retain(code), process->target.pid,
                                   .mappings = address_space_share_mappings(&process->space)};
    g_array_append_val(follower->arrivals, arrival);
}

/* All are added before any is printed, because they may call each other. */
static void print_round(const struct follower *follower, const GArray *arrivals)
{
    struct profile *profile = follower->log->profile;
    profile->info.user = follower->user;
    struct code_list *list = follower->list;
    uint32_t first = profile->codes->len;
    for (size_t i = 0; i < arrivals->len; i++)
        code_log_add(follower->log, &g_array_index(arrivals, struct code_arrival, i));
    if (!list || ferror(list->printer.stream))
        return;
    listing_index_update(list->index);
    for (uint32_t code = first; code < profile->codes->len; code++)
        if (code_list_matches(profile, code, follower->log->choice))
            code_list_add(list, code);
    fflush(list->printer.stream);
}

static void *print_rounds(void *context)
{
    struct follower *follower = context;
    for (;;) {
        g_autoptr(GArray) arrivals = g_async_queue_pop(follower->rounds);
        if (arrivals->len == 0)
            return NULL;
        print_round(follower, arrivals);
        FOR_EACH_IN (arrivals, struct code_arrival, arrival)
            follower->queued_bytes -= size_of(arrival->code);
    }
}

static void end_round(void *context)
{
    struct follower *follower = context;
    if (!follower->arrivals)
        return;
    /* Not sooner: the program must be forked before any thread starts. */
    if (!follower->printer)
        follower->printer = g_thread_new("list", print_rounds, follower);
    g_async_queue_push(follower->rounds, g_steal_pointer(&follower->arrivals));
}

bool code_follow(char **command, struct runtime_options runtimes, struct code_log *log,
                 struct code_list *list, int *status, GError **error)
{
    static const struct sink_type sink_type = {.load = take_code, .end_round = end_round};
    g_autoptr(GAsyncQueue) rounds = g_async_queue_new();
    struct follower follower = {.log = log, .list = list, .rounds = rounds};
    struct supervision supervision = {.is_launched = true};
    runtimes.wants_all_code = true;
    /* The sampler is there for its news of mappings and processes. */
    struct recorder_options options = {
        .command = command,
        .signal_mask = &supervision.original_mask,
        .hz = 1,
        .is_paused = true,
        .runtimes = runtimes,
        .sinks = (const struct sink[]){{&sink_type, &follower}, {0}},
    };
    g_autofree char *directory = g_get_current_dir();
    log->profile->info.directory = profile_string(log->profile, directory, strlen(directory));
    log->start_time = clock_now();
    supervision_begin(&supervision);
    AUTO(recorder) recorder = recorder_start(&options, error);
    if (!recorder)
        return false;
    supervision_run(&supervision, recorder);
    recorder_finish(recorder);
    if (follower.printer) {
        g_async_queue_push(rounds, g_array_new(false, false, sizeof(struct code_arrival)));
        g_thread_join(follower.printer);
    }
    if (follower.dropped)
        profile_warn(log->profile,
                     "functions that were left out, because the list was read too slowly: %s; "
                     "write it to a file with -o",
                     TEXT_COUNT(follower.dropped));
    const GPtrArray *warnings = recorder_warnings(recorder);
    for (size_t i = 0; i < warnings->len; i++)
        profile_warn(log->profile, "%s", (const char *)warnings->pdata[i]);
    *status = supervision_end(&supervision, recorder);
    return true;
}
