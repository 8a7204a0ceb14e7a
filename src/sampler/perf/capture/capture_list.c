#include "sampler/perf/capture/capture_list.h"

#include "arch/arch.h"
#include "base/files/file.h"
#include "base/lock.h"

struct captured_thread *captured_thread_create(pid_t tid, size_t fd_count)
{
    struct captured_thread *thread =
        g_atomic_rc_box_alloc0(sizeof *thread + fd_count * sizeof(int));
    thread->tid = tid;
    g_mutex_init(&thread->lock);
    for (; thread->fd_count < fd_count; thread->fd_count++)
        thread->fds[thread->fd_count] = -1;
    return thread;
}

static void clear_thread(void *pointer)
{
    struct captured_thread *thread = pointer;
    for (size_t i = 0; i < thread->fd_count; i++)
        file_close(&thread->fds[i]);
    g_mutex_clear(&thread->lock);
}

void captured_thread_release(void *thread)
{
    g_atomic_rc_box_release_full(thread, clear_thread);
}

struct captured_thread *capture_list_find(struct capture_list *list, pid_t tid)
{
    AUTO_LOCK(&list->lock);
    struct captured_thread *thread = g_hash_table_lookup(list->threads, GINT_TO_POINTER(tid));
    return thread ? g_atomic_rc_box_acquire(thread) : NULL;
}

bool capture_list_is_deep(const struct capture_list *list, const struct event *event,
                          struct stack_extent *extent)
{
    uint64_t sp;
    return registers_get(&event->sample.registers, arch_host()->stack_pointer, &sp) &&
           deep_threads_find(list->deep_threads, event->tid, extent) &&
           stack_extent_exceeds(*extent, sp, *list->usual_copy);
}
