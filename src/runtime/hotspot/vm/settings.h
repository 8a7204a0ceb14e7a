/* What a VM says of itself by name: its -XX flags and its jstat counters. */
#pragma once

#include "runtime/hotspot/vm/vm.h"

/* A table for `vm->flags`. It is empty if the flags cannot be read. */
GHashTable *hotspot_flags_read(const struct hotspot_vm *vm);

/* False too for a flag that the VM lacks. */
bool hotspot_flag_is_on(const struct hotspot_vm *vm, const char *name);

/* Of a flag that is a small number; 0 if the VM lacks it. */
uint32_t hotspot_flag_number(const struct hotspot_vm *vm, const char *name);

/* Whether the user, or the VM for reasons of its own, has given the flag a value. */
bool hotspot_flag_was_chosen(const struct hotspot_vm *vm, const char *name);

/* Writes a boolean flag. */
bool hotspot_flag_set(const struct hotspot_vm *vm, const char *name, bool value);

/* Sets the address of each of these 64-bit counters that the VM has. */
void hotspot_jstat_find(const struct hotspot_vm *vm, const char *const *names, size_t count,
                        uint64_t *addresses);
