#include "code/debug/debuginfod.h"

#include <errno.h>
#include <signal.h>

#include "base/clock.h"
#include "base/containers/each.h"
#include "base/lock.h"
#include "code/debug/debuginfod_fetch.h"

#define DEFAULT_BUDGET (10 * SECOND)
#define HURRIED_BUDGET SECOND
#define POLL_INTERVAL (5 * MILLISECOND)

enum {
    MAX_RUNNING = 12,
    MAX_LISTED = 4,
};

struct request {
    char *build_id, *name;
    struct debuginfod_fetch fetch;
};

static struct {
    GMutex lock;
    GArray *requests; /* in the order of asking; NULL before the first */
    void (*listener)(const struct debuginfod_progress *progress);
    uint64_t budget, waited;
    bool has_complained;
} client = {.budget = DEFAULT_BUDGET};

static _Thread_local bool never_waits;

void debuginfod_listen(void (*listener)(const struct debuginfod_progress *progress))
{
    AUTO_LOCK(&client.lock);
    client.listener = listener;
}

void debuginfod_set_budget(uint64_t budget)
{
    AUTO_LOCK(&client.lock);
    client.budget = budget;
}

void debuginfod_hurry(void)
{
    AUTO_LOCK(&client.lock);
    client.budget = MIN(client.budget, client.waited + HURRIED_BUDGET);
}

void debuginfod_never_wait(void)
{
    never_waits = true;
}

static void clear_request(void *element)
{
    struct request *request = element;
    debuginfod_fetch_clear(&request->fetch);
    g_free(request->build_id);
    g_free(request->name);
}

static struct request *find_request(const char *build_id)
{
    FOR_EACH_IN (client.requests, struct request, request)
        if (g_str_equal(request->build_id, build_id))
            return request;
    return NULL;
}

/* Takes the news of the fetches that run, and starts those whose turn it is. */
static struct debuginfod_progress advance(void)
{
    struct debuginfod_progress progress = {0};
    FOR_EACH_IN (client.requests, struct request, request) {
        struct debuginfod_fetch *fetch = &request->fetch;
        if (!fetch->has_ended && !fetch->pid && progress.files < MAX_RUNNING)
            debuginfod_fetch_start(fetch, request->build_id);
        debuginfod_fetch_poll(fetch);
        progress.files += !fetch->has_ended;
        progress.bytes += fetch->has_ended ? 0 : fetch->bytes;
    }
    return progress;
}

static bool is_told_to_end(void)
{
    sigset_t pending;
    return sigpending(&pending) == 0 &&
           (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
            sigismember(&pending, SIGHUP) || sigismember(&pending, SIGQUIT));
}

/* For one file, or with NULL for all. The lock is held, except while it sleeps. */
static void await(const char *build_id)
{
    struct debuginfod_progress progress;
    bool has_waited = false;
    for (; (progress = advance()).files && client.waited < client.budget &&
           !(build_id && find_request(build_id)->fetch.has_ended);
         has_waited = true) {
        uint64_t start = clock_now();
        g_mutex_unlock(&client.lock);
        g_usleep(POLL_INTERVAL / MICROSECOND);
        g_mutex_lock(&client.lock);
        progress.waited_before = client.waited;
        progress.waited = client.waited += clock_now() - start;
        progress.budget = client.budget = is_told_to_end() ? 0 : client.budget;
        if (client.listener)
            client.listener(&progress);
    }
    if (has_waited && client.listener)
        client.listener(&(struct debuginfod_progress){.waited = client.waited});
}

char *debuginfod_ask(const char *build_id, const char *name, bool *is_pending)
{
    const char *servers = g_getenv("DEBUGINFOD_URLS");
    if (!servers || !servers[strspn(servers, " ")])
        return NULL;
    AUTO_LOCK(&client.lock);
    if (!client.requests) {
        client.requests = g_array_new(false, false, sizeof(struct request));
        g_array_set_clear_func(client.requests, clear_request);
    }
    if (!find_request(build_id)) {
        struct request request = {g_strdup(build_id), .name = g_path_get_basename(name)};
        g_array_append_val(client.requests, request);
    }
    if (never_waits)
        advance();
    else
        await(build_id);
    const struct debuginfod_fetch *fetch = &find_request(build_id)->fetch;
    *is_pending = !fetch->has_ended;
    return g_strdup(fetch->path);
}

enum debuginfod_state debuginfod_check(const char *build_id)
{
    AUTO_LOCK(&client.lock);
    advance();
    const struct debuginfod_fetch *fetch = &find_request(build_id)->fetch;
    return !fetch->has_ended ? DEBUGINFOD_PENDING
           : fetch->path     ? DEBUGINFOD_ARRIVED
                             : DEBUGINFOD_ABSENT;
}

bool debuginfod_is_busy(void)
{
    AUTO_LOCK(&client.lock);
    return client.requests && advance().files > 0;
}

void debuginfod_wait(void)
{
    AUTO_LOCK(&client.lock);
    if (client.requests)
        await(NULL);
}

static char *describe_missing(void)
{
    g_autoptr(GString) names = g_string_new(NULL);
    unsigned count = 0;
    int failure = 0;
    FOR_EACH_IN (client.requests, struct request, request) {
        const struct debuginfod_fetch *fetch = &request->fetch;
        if (fetch->has_ended && (fetch->path || fetch->failure == ENOENT))
            continue;
        failure = failure ?: fetch->failure;
        if (count++ < MAX_LISTED)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", request->name);
    }
    if (count == 0)
        return NULL;
    if (count > MAX_LISTED)
        g_string_append_printf(names, " and %u more", count - MAX_LISTED);
    g_autofree char *cause =
        failure == ELIBACC    ? g_strdup("its client is not installed; install libdebuginfod1")
        : failure == ELIBEXEC ? g_strdup("its client is not installed; install debuginfod-find")
        : failure ? g_strdup_printf("%s; check DEBUGINFOD_URLS, or unset it", g_strerror(failure))
                  : g_strdup("the wait ended first; set " DEBUGINFOD_WAIT_VARIABLE
                             " to more seconds, or unset DEBUGINFOD_URLS");
    return g_strdup_printf("debug files for %s were not fetched from debuginfod, so names and "
                           "lines may be missing there: %s",
                           names->str, cause);
}

char *debuginfod_complaint(void)
{
    AUTO_LOCK(&client.lock);
    client.has_complained = true;
    return client.requests ? describe_missing() : NULL;
}

char *debuginfod_finish(void)
{
    AUTO_LOCK(&client.lock);
    char *complaint = client.requests && !client.has_complained ? describe_missing() : NULL;
    g_clear_pointer(&client.requests, g_array_unref);
    return complaint;
}
