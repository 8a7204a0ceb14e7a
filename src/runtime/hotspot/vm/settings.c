#include "runtime/hotspot/vm/settings.h"

#include <sys/uio.h>

#include "target/remote_memory.h"

enum {
    MAX_FLAGS = 8192,
    MAX_COUNTERS = 4096,
    ORIGIN_MASK = 15
};

GHashTable *hotspot_flags_read(const struct hotspot_vm *vm)
{
    const struct hotspot_layout *layout = &vm->layout;
    GHashTable *flags = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct remote_memory *memory = vm->memory;
    remote_memory_forget(memory);
    uint64_t flag = hotspot_read_static(vm, layout->flags);
    uint64_t count = hotspot_read_static(vm, layout->flag_count);
    for (size_t i = 0; i < MIN(count, MAX_FLAGS); i++, flag += layout->size_of.flag) {
        char *name = remote_memory_follow(memory, flag + layout->flag_name.offset);
        if (name)
            g_hash_table_insert(flags, name, (void *)flag);
    }
    return flags;
}

static uint64_t flag_named(const struct hotspot_vm *vm, const char *name)
{
    return (uint64_t)g_hash_table_lookup(vm->flags, name);
}

bool hotspot_flag_is_on(const struct hotspot_vm *vm, const char *name)
{
    uint64_t value = hotspot_read(vm, flag_named(vm, name), vm->layout.flag_value);
    return hotspot_read_number(vm, value, 1);
}

uint32_t hotspot_flag_number(const struct hotspot_vm *vm, const char *name)
{
    uint64_t value = hotspot_read(vm, flag_named(vm, name), vm->layout.flag_value);
    return hotspot_read_number(vm, value, sizeof(uint32_t));
}

bool hotspot_flag_was_chosen(const struct hotspot_vm *vm, const char *name)
{
    return hotspot_read(vm, flag_named(vm, name), vm->layout.flag_origin) & ORIGIN_MASK;
}

static bool is_variable_of_library(const struct hotspot_vm *vm, uint64_t address)
{
    for (size_t i = 0; i < vm->library->loads->len; i++) {
        const GElf_Phdr *load = &g_array_index(vm->library->loads, GElf_Phdr, i);
        if (load->p_flags & PF_W && address - vm->bias - load->p_vaddr < load->p_memsz)
            return true;
    }
    return false;
}

bool hotspot_flag_set(const struct hotspot_vm *vm, const char *name, bool value)
{
    /* The process may have become another program since we read its flags. */
    uint64_t flag = flag_named(vm, name);
    g_autofree char *found = hotspot_read_label(vm, hotspot_read(vm, flag, vm->layout.flag_name));
    uint64_t address = hotspot_read(vm, flag, vm->layout.flag_value);
    if (g_strcmp0(found, name) != 0 || !is_variable_of_library(vm, address) ||
        hotspot_read_number(vm, address, 1) != !value)
        return false;
    struct iovec ours = {&value, 1}, theirs = {(void *)address, 1};
    return process_vm_writev(vm->target->pid, &ours, 1, &theirs, 1, 0) == 1;
}

void hotspot_jstat_find(const struct hotspot_vm *vm, const char *const *names, size_t count,
                        uint64_t *addresses)
{
    const struct hotspot_layout *layout = &vm->layout;
    struct remote_memory *memory = vm->memory;
    remote_memory_forget(memory);
    uint64_t start = hotspot_read_static(vm, layout->counters_start);
    uint64_t end = hotspot_read_static(vm, layout->counters_end);
    uint64_t counter = start + hotspot_read(vm, start, layout->counters_first);
    for (int i = 0; i < MAX_COUNTERS && counter < end; i++) {
        uint64_t name_at = remote_memory_number(memory, counter + layout->counter_name.offset, 4);
        g_autofree char *found = remote_memory_string(memory, counter + name_at);
        uint64_t value =
            counter + remote_memory_number(memory, counter + layout->counter_value.offset, 4);
        for (size_t j = 0; found && value < end && j < count; j++)
            if (g_str_equal(found, names[j]))
                addresses[j] = value;
        counter += remote_memory_number(memory, counter + layout->counter_size.offset, 4);
    }
}
