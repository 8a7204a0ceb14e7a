#include "runtime/hotspot/vm/unloading.h"

static bool is_built_in(const struct hotspot_objects *objects, uint64_t loader_data)
{
    const struct hotspot_vm *vm = objects->vm;
    uint64_t handle;
    uint8_t is_for_one_class;
    if (!vm->layout.loader_handle.size || !vm->layout.loader_is_single.size ||
        !hotspot_copy(vm, loader_data + vm->layout.loader_handle.offset, &handle, sizeof handle) ||
        !hotspot_copy(vm, loader_data + vm->layout.loader_is_single.offset, &is_for_one_class,
                      sizeof is_for_one_class) ||
        is_for_one_class)
        return false;
    if (!handle)
        return true; /* the boot loader has no object */
    uint64_t class = hotspot_object_class(objects, hotspot_object_in_root(objects, handle));
    g_autofree char *name = hotspot_read_symbol(vm, hotspot_read(vm, class, vm->layout.class_name));
    return name && g_str_has_prefix(name, "jdk/internal/loader/ClassLoaders$");
}

bool hotspot_unloading_may_take(struct hotspot_unloading *unloading, uint64_t class)
{
    const struct hotspot_vm *vm = unloading->objects->vm;
    uint64_t loader_data = hotspot_read(vm, class, vm->layout.class_loader_data);
    for (size_t i = 0; loader_data && i < HOTSPOT_BUILT_IN_LOADERS; i++) {
        uint64_t *known = &unloading->built_in_loaders[i];
        if (!*known && is_built_in(unloading->objects, loader_data))
            *known = loader_data;
        if (!*known || *known == loader_data)
            return !*known;
    }
    return true;
}
