#include "base/thread.h"

#include <signal.h>

struct work {
    GThreadFunc run;
    void *context;
    /* On the thread's own stack it would put the root out of a profiler's reach. */
    char signal_stack[THREAD_SIGNAL_STACK_SIZE];
};

static void *begin(void *pointer)
{
    g_autofree struct work *work = pointer;
    stack_t before;
    sigaltstack(&(stack_t){work->signal_stack, .ss_size = sizeof work->signal_stack}, &before);
    void *result = work->run(work->context);
    sigaltstack(&before, NULL);
    return result;
}

static struct work *create_work(GThreadFunc run, void *context)
{
    struct work *work = g_new(struct work, 1);
    work->run = run;
    work->context = context;
    return work;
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
