#include "code/image.h"

void image_init(struct image *image, enum image_type type, void (*destroy)(struct image *image))
{
    *image = (struct image){.type = type, .destroy = destroy};
    g_atomic_ref_count_init(&image->references);
}

void *image_retain(void *image)
{
    if (image)
        g_atomic_ref_count_inc(&((struct image *)image)->references);
    return image;
}

void image_release(void *pointer)
{
    struct image *image = pointer;
    if (!image || !g_atomic_ref_count_dec(&image->references))
        return;
    id_table_clear(&image->site_ids);
    g_clear_pointer(&image->sites, g_array_unref);
    image->destroy(image);
}

uint32_t image_next_serial(void)
{
    static _Atomic uint32_t last;
    return ++last;
}

struct image_site *image_site(struct image *image, uint64_t address, bool is_return)
{
    uint32_t *id = id_table_slot(&image->site_ids, address, is_return);
    if (!*id) {
        if (!image->sites)
            image->sites = g_array_new(false, true, sizeof(struct image_site));
        *id = g_array_set_size(image->sites, image->sites->len + 1)->len;
    }
    return &g_array_index(image->sites, struct image_site, *id - 1);
}
