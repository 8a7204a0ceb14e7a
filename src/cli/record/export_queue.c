#include "cli/record/export_queue.h"

#include <stdatomic.h>

enum {
    MAX_WAITING = 16 /* each holds a descriptor */
};

struct export_job {
    struct record_output output;
    struct finished_file *file;
};

struct export_queue {
    GAsyncQueue *jobs; /* the queue itself marks the end */
    GAsyncQueue *finished;
    GThread *thread;
    GError *_Atomic error;
};

static void finish_job(struct export_queue *queue, struct export_job *job, bool is_exported)
{
    if (!is_exported) {
        g_free(job->file->path);
        job->file->path = g_strdup(job->output.recording->path);
        job->file->lacks_export = true;
    }
    g_async_queue_push(queue->finished, job->file);
    record_output_clear(&job->output);
    g_free(job);
}

static void *run_jobs(void *context)
{
    struct export_queue *queue = context;
    bool has_failed = false;
    for (void *next; (next = g_async_queue_pop(queue->jobs)) != queue;) {
        struct export_job *job = next;
        GError *error = NULL;
        has_failed = has_failed || !record_output_close(&job->output, &error);
        if (error) {
            record_output_say_kept(&job->output, &error);
            queue->error = error;
        }
        finish_job(queue, job, !has_failed);
    }
    return NULL;
}

struct export_queue *export_queue_start(GAsyncQueue *finished)
{
    struct export_queue *queue = g_new(struct export_queue, 1);
    *queue = (struct export_queue){g_async_queue_new(), .finished = finished};
    queue->thread = g_thread_new("export", run_jobs, queue);
    return queue;
}

static bool check(struct export_queue *queue, GError **error)
{
    GError *failure = atomic_exchange(&queue->error, NULL);
    if (failure)
        g_propagate_error(error, failure);
    return !failure;
}

bool export_queue_add(struct export_queue *queue, struct record_output *output,
                      struct finished_file *file, GError **error)
{
    if (!check(queue, error))
        return false;
    struct export_job *job = g_new(struct export_job, 1);
    *job = (struct export_job){*output, file};
    *output = (struct record_output){.options = output->options};
    if (job->output.format && g_async_queue_length(queue->jobs) >= MAX_WAITING)
        finish_job(queue, job, false);
    else
        g_async_queue_push(queue->jobs, job);
    return true;
}

bool export_queue_finish(struct export_queue *queue, GError **error)
{
    g_async_queue_push(queue->jobs, queue);
    g_thread_join(queue->thread);
    bool has_succeeded = check(queue, error);
    g_async_queue_unref(queue->jobs);
    g_free(queue);
    return has_succeeded;
}
