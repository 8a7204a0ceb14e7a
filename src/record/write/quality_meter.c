#include "record/write/quality_meter.h"

#include "base/containers/range_map.h"
#include "code/elf/image.h"

enum {
    MAX_PENDING = 1 << 18 /* of each kind; beyond it, unknown code counts as unknown for good */
};

/* A site in unknown code, which late code may yet name. */
struct pending_site {
    uint64_t address;
    pid_t pid;
    uint32_t id;
};

/* A stack through such a site, or one that awaits a symbol. Its samples are counted when the file
 * ends. */
struct pending_stack {
    uint32_t id, caller, site;
    uint64_t weight;
};

struct quality_meter {
    GArray *sites, *stacks; /* a struct quality for each id */
    GArray *pending_sites, *pending_stacks;
    struct id_table pending_index; /* from a stack to its place there, counted from 1 */
    GHashTable *late_code;         /* from a pid to a range map of struct quality */
    struct quality_counts counts;
    uint8_t may_change; /* the flags that make a stack pending */
};

static struct quality *quality_at(GArray *table, uint32_t id)
{
    return &g_array_index(table, struct quality, id);
}

static void restart(struct quality_meter *meter)
{
    g_array_set_size(meter->sites, 1);
    g_array_set_size(meter->stacks, PROFILE_TRUNCATED_STACK + 1);
    quality_at(meter->stacks, PROFILE_TRUNCATED_STACK)->flags = QUALITY_TRUNCATED;
    g_array_set_size(meter->pending_sites, 0);
    g_array_set_size(meter->pending_stacks, 0);
    id_table_clear(&meter->pending_index);
    g_hash_table_remove_all(meter->late_code);
}

struct quality_meter *quality_meter_create(void)
{
    struct quality_meter *meter = g_new(struct quality_meter, 1);
    *meter = (struct quality_meter){
        .sites = g_array_new(false, true, sizeof(struct quality)),
        .stacks = g_array_new(false, true, sizeof(struct quality)),
        .pending_sites = g_array_new(false, false, sizeof(struct pending_site)),
        .pending_stacks = g_array_new(false, false, sizeof(struct pending_stack)),
        .late_code = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)range_map_destroy),
        .may_change = QUALITY_UNKNOWN,
    };
    restart(meter);
    return meter;
}

void quality_meter_destroy(struct quality_meter *meter)
{
    g_array_unref(meter->sites);
    g_array_unref(meter->stacks);
    g_array_unref(meter->pending_sites);
    g_array_unref(meter->pending_stacks);
    id_table_clear(&meter->pending_index);
    g_hash_table_unref(meter->late_code);
    g_free(meter);
}

static struct quality quality_of_code(const struct code *code, const char *module)
{
    return quality_of_frame(&(struct quality_frame){code->kind, module, code->function.name,
                                                    code->function.is_script, code->is_ambiguous});
}

static struct quality rate_site(const struct item *site, const struct code *code)
{
    const struct elf_image *file = elf_image_of(site->image);
    struct quality quality = quality_of_code(code, file ? file->path : code->module);
    quality.flags |= site->site.guessed ? QUALITY_GUESSED : 0;
    return quality;
}

void quality_meter_add_site(struct quality_meter *meter, const struct item *site,
                            const struct code *code)
{
    const struct elf_image *file = elf_image_of(site->image);
    meter->may_change |= file && file->awaited_id ? QUALITY_NO_SYMBOL : 0;
    struct quality quality = rate_site(site, code);
    if (quality.flags & QUALITY_UNKNOWN && meter->pending_sites->len < MAX_PENDING) {
        struct pending_site pending = {site->site.address, site->pid, meter->sites->len};
        g_array_append_val(meter->pending_sites, pending);
    }
    g_array_append_val(meter->sites, quality);
}

void quality_meter_rename_site(struct quality_meter *meter, uint32_t id, const struct item *site,
                               const struct code *code)
{
    *quality_at(meter->sites, id) = rate_site(site, code);
}

static struct quality rate_stack(const struct quality_meter *meter, uint32_t caller, uint32_t site)
{
    return quality_of_call(*quality_at(meter->stacks, caller), *quality_at(meter->sites, site));
}

void quality_meter_add_stack(struct quality_meter *meter, uint32_t caller, uint32_t site)
{
    struct quality quality = rate_stack(meter, caller, site);
    if (quality.flags & meter->may_change && meter->pending_stacks->len < MAX_PENDING) {
        struct pending_stack pending = {meter->stacks->len, caller, site, .weight = 0};
        g_array_append_val(meter->pending_stacks, pending);
        *id_table_slot(&meter->pending_index, pending.id, 0) = meter->pending_stacks->len;
    }
    g_array_append_val(meter->stacks, quality);
}

void quality_meter_add_late_code(struct quality_meter *meter, pid_t pid, const struct code *code)
{
    struct range_map *map = g_hash_table_lookup(meter->late_code, GINT_TO_POINTER(pid));
    if (!map) {
        map = range_map_create(g_rc_box_acquire, g_rc_box_release);
        g_hash_table_insert(meter->late_code, GINT_TO_POINTER(pid), map);
    }
    struct quality *quality = g_rc_box_new(struct quality);
    *quality = quality_of_code(code, code->module);
    range_map_insert(map, code->address, code->address + code->size, quality);
    g_rc_box_release(quality);
}

void quality_meter_add_sample(struct quality_meter *meter, uint32_t stack, uint64_t weight)
{
    struct quality quality = *quality_at(meter->stacks, stack);
    uint32_t place =
        quality.flags & meter->may_change ? id_table_get(&meter->pending_index, stack, 0) : 0;
    if (place)
        g_array_index(meter->pending_stacks, struct pending_stack, place - 1).weight += weight;
    else
        quality_count(&meter->counts, quality, weight);
}

static void name_late(struct quality_meter *meter, const struct pending_site *site)
{
    const struct range_map *map = g_hash_table_lookup(meter->late_code, GINT_TO_POINTER(site->pid));
    const struct range *range = map ? range_map_find(map, site->address) : NULL;
    if (!range)
        return;
    struct quality *quality = quality_at(meter->sites, site->id);
    uint8_t guessed = quality->flags & QUALITY_GUESSED;
    *quality = *(const struct quality *)range->value;
    quality->flags |= guessed;
}

struct quality_counts quality_meter_restart(struct quality_meter *meter)
{
    for (size_t i = 0; i < meter->pending_sites->len; i++)
        name_late(meter, &g_array_index(meter->pending_sites, struct pending_site, i));
    for (size_t i = 0; i < meter->pending_stacks->len; i++) {
        const struct pending_stack *stack =
            &g_array_index(meter->pending_stacks, struct pending_stack, i);
        struct quality quality = rate_stack(meter, stack->caller, stack->site);
        *quality_at(meter->stacks, stack->id) = quality;
        quality_count(&meter->counts, quality, stack->weight);
    }
    restart(meter);
    return meter->counts;
}
