/*
 * What is in the code cache, read when first asked for and then kept. The VM frees and reuses its
 * blocks, so what we keep is read again when its history allows that it has gone.
 */
#pragma once

#include "runtime/hotspot/code/blob.h"
#include "runtime/hotspot/code/inventory.h"
#include "runtime/runtime.h"

/* Gives a blob's code its details. It is called when they are first needed, if ever. */
struct hotspot_describer {
    void (*describe)(void *context, struct hotspot_blob *blob);
    void *context;
};

/* NULL if the VM has no code cache yet. */
struct hotspot_code_cache *hotspot_code_cache_create(const struct hotspot_vm *vm,
                                                     struct hotspot_history *history,
                                                     struct hotspot_methods *methods,
                                                     struct runtime_process *process,
                                                     struct hotspot_describer describer);
void hotspot_code_cache_destroy(struct hotspot_code_cache *cache);

void hotspot_code_cache_poll(struct hotspot_code_cache *cache,
                             struct hotspot_inventory_listener listener);

bool hotspot_code_cache_would_displace(const struct hotspot_code_cache *cache,
                                       const struct hotspot_header *header);

/* The blob with this header, which was read at `time`, or NULL. It is published if it was not. */
struct hotspot_blob *hotspot_code_cache_adopt(struct hotspot_code_cache *cache,
                                              const struct hotspot_header *header, uint64_t time,
                                              uint64_t load_time);

/* The VM had freed this compilation's block by `time`. No earlier sample may still be to come. */
void hotspot_code_cache_release(struct hotspot_code_cache *cache, uint64_t block,
                                uint32_t compile_id, uint64_t time);

/* Whether blocks may have been taken or freed since the last call. */
bool hotspot_code_cache_has_changed(struct hotspot_code_cache *cache);

bool hotspot_code_cache_holds(const struct hotspot_code_cache *cache, uint64_t address);

/* The blob likeliest to have had the address at the process's time, or NULL. */
struct hotspot_blob *hotspot_code_cache_find(struct hotspot_code_cache *cache, uint64_t address);

/* The same, with its details. */
static inline struct hotspot_blob *
hotspot_code_cache_find_complete(struct hotspot_code_cache *cache, uint64_t address)
{
    struct hotspot_blob *blob = hotspot_code_cache_find(cache, address);
    if (blob && !blob->code->is_complete)
        code_complete(blob->code, (struct memory){0});
    return blob;
}

/* Whether a frame that was in the blob's range at this time was certainly in this blob. */
bool hotspot_code_cache_proves(struct hotspot_code_cache *cache, const struct hotspot_blob *blob,
                               uint64_t time);

/* Tells the process of a blob, once. */
void hotspot_code_cache_publish(struct hotspot_code_cache *cache, struct hotspot_blob *blob,
                                uint64_t load_time);

enum hotspot_scan {
    HOTSPOT_SCAN_NEW_METHODS, /* in blocks that we do not know yet */
    HOTSPOT_SCAN_METHODS,     /* in every block, so it also retires those that are gone */
    HOTSPOT_SCAN_EVERYTHING,  /* stubs too */
};

/* Publishes code whether it was sampled or not. */
void hotspot_code_cache_scan(struct hotspot_code_cache *cache, enum hotspot_scan scan,
                             uint64_t load_time);
