#include "record/write/late_names.h"

#include "base/containers/each.h"
#include "code/debug/debuginfod.h"
#include "code/elf/image.h"

struct late_site {
    uint32_t id;
    struct item item;
};

struct late_names {
    GHashTable *sites; /* from an image, which it holds, to an array of struct late_site */
};

struct late_names *late_names_create(void)
{
    struct late_names *late = g_new(struct late_names, 1);
    late->sites = g_hash_table_new_full(NULL, NULL, image_release, (GDestroyNotify)g_array_unref);
    return late;
}

void late_names_destroy(struct late_names *late)
{
    g_hash_table_unref(late->sites);
    g_free(late);
}

bool late_names_note(struct late_names *late, uint32_t id, const struct item *site)
{
    struct elf_image *image = elf_image_of(site->image);
    if (!image || !image->awaited_id)
        return false;
    GArray *sites = g_hash_table_lookup(late->sites, image);
    if (!sites) {
        sites = g_array_new(false, false, sizeof(struct late_site));
        g_hash_table_insert(late->sites, image_retain(image), sites);
    }
    struct late_site row = {id, {ITEM_SITE, site->pid, site->image, .site = site->site}};
    g_array_append_val(sites, row);
    return true;
}

static bool settle_image(struct late_names *late, struct elf_image *waiting,
                         late_names_renamer *rename, void *context)
{
    enum debuginfod_state state = debuginfod_check(waiting->awaited_id);
    if (state == DEBUGINFOD_PENDING)
        return false;
    AUTO(elf_image) image = NULL;
    g_autoptr(GArray) sites = NULL;
    g_hash_table_steal_extended(late->sites, waiting, (void **)&image, (void **)&sites);
    g_clear_pointer(&image->awaited_id, g_free);
    if (state == DEBUGINFOD_ARRIVED)
        elf_image_forget_names(image);
    FOR_EACH_IN (sites, struct late_site, site)
        rename(context, site->id, &site->item);
    return true;
}

bool late_names_settle(struct late_names *late, late_names_renamer *rename, void *context)
{
    g_autoptr(GList) images = g_hash_table_get_keys(late->sites);
    bool has_settled = false;
    for (const GList *link = images; link; link = link->next)
        has_settled |= settle_image(late, link->data, rename, context);
    return has_settled;
}
