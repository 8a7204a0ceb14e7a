#include "record/write/write_batch.h"

static void clear_item(void *pointer)
{
    struct item *item = pointer;
    image_release(item->image);
    shared_ranges_release(item->mappings);
    if (item->type == ITEM_SAMPLE) {
        g_free(item->sample.counts);
        g_strfreev(item->labels);
    } else {
        g_free(item->text);
    }
}

struct write_batch *write_batch_create(void)
{
    struct write_batch *batch = g_new0(struct write_batch, 1);
    batch->items = g_array_new(false, false, sizeof(struct item));

    g_array_set_clear_func(batch->items, clear_item);
    return batch;
}

void write_batch_destroy(struct write_batch *batch)
{
    if (!batch)
        return;
    g_array_unref(batch->items);

    g_free(batch);
}
