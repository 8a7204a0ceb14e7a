#include "base/files/queued_stream.h"

#include <errno.h>
#include <stdatomic.h>

#include "base/byte_budget.h"
#include "base/error.h"
#include "base/files/file.h"

struct queued_stream {
    int fd;
    GAsyncQueue *blocks; /* of GBytes; the stream itself marks the end */
    struct byte_budget budget;
    GThread *thread;
    atomic_int failure; /* an errno */
};

static void *write_blocks(void *context)
{
    struct queued_stream *stream = context;
    for (void *next; (next = g_async_queue_pop(stream->blocks)) != stream;) {
        g_autoptr(GBytes) block = next;
        size_t size;
        const void *bytes = g_bytes_get_data(block, &size);
        if (!stream->failure && !file_write_all(stream->fd, bytes, size))
            stream->failure = errno;
        byte_budget_give_back(&stream->budget, size);
    }
    return NULL;
}

static ssize_t queue_block(void *context, const char *bytes, size_t size)
{
    struct queued_stream *stream = context;
    byte_budget_take(&stream->budget, size);
    g_async_queue_push(stream->blocks, g_bytes_new(bytes, size));
    errno = stream->failure;
    return errno ? 0 : (ssize_t)size;
}

static int finish(void *context)
{
    struct queued_stream *stream = context;
    g_async_queue_push(stream->blocks, stream);
    g_thread_join(stream->thread);
    int failure = stream->failure;
    g_async_queue_unref(stream->blocks);
    byte_budget_clear(&stream->budget);
    g_free(stream);
    errno = failure;
    return failure ? EOF : 0;
}

FILE *queued_stream_open(int fd, size_t limit)
{
    struct queued_stream *stream = g_new(struct queued_stream, 1);
    *stream = (struct queued_stream){fd, .blocks = g_async_queue_new()};
    byte_budget_init(&stream->budget, limit);
    stream->thread = g_thread_new("output", write_blocks, stream);
    return error_need_memory(
        fopencookie(stream, "w", (cookie_io_functions_t){.write = queue_block, .close = finish}));
}
