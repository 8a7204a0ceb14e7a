#include "base/thread.h"

#include <signal.h>

struct work {
    GThreadFunc run;
    void *context;
};

static void *begin(void *pointer)
{
    g_autofree struct work *work = pointer;
    char room[THREAD_SIGNAL_STACK_SIZE];
    stack_t before;
    sigaltstack(&(stack_t){room, .ss_size = sizeof room}, &before);
    void *result = work->run(work->context);
    sigaltstack(&before, NULL);
    return result;
}

static struct work *create_work(GThreadFunc run, void *context)
{
    return g_memdup2(&(struct work){run, context}, sizeof(struct work));
}

GThread *thread_start(const char *name, GThreadFunc run, void *context)
{
    return g_thread_new(name, begin, create_work(run, context));
}

GThread *thread_try_start(const char *name, GThreadFunc run, void *context)
{
    struct work *work = create_work(run, context);
    GThread *thread = g_thread_try_new(name, begin, work, NULL);
    if (!thread)
        g_free(work);
    return thread;
}
