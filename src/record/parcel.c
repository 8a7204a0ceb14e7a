#include "record/parcel.h"

static void clear_item(void *pointer)
{
    struct item *item = pointer;
    image_release(item->image);
    shared_ranges_release(item->mappings);
    g_free(item->text);
}

struct parcel *parcel_create(void)
{
    struct parcel *parcel = g_new0(struct parcel, 1);
    parcel->items = g_array_new(false, false, sizeof(struct item));
    parcel->counts = g_array_new(false, false, sizeof(uint64_t));
    g_array_set_clear_func(parcel->items, clear_item);
    return parcel;
}

void parcel_destroy(struct parcel *parcel)
{
    if (!parcel)
        return;
    g_array_unref(parcel->items);
    g_array_unref(parcel->counts);
    g_free(parcel);
}
