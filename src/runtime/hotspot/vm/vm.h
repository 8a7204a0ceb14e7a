/*
 * A running HotSpot VM, read by its layout. It changes as we read, so any value may be garbage, and
 * a read that fails gives 0 or NULL.
 */
#pragma once

#include "base/binary/cursor.h"
#include "code/elf/image.h"
#include "code/elf/parts.h"
#include "runtime/hotspot/vm/layout.h"
#include "target/remote_memory.h"
#include "target/target.h"

struct hotspot_vm {
    const struct target *target;
    struct remote_memory *memory;
    struct elf_image *library; /* libjvm.so; not owned */
    uint64_t bias;
    struct hotspot_layout layout;
    unsigned version; /* 17 */
    uint64_t call_stub_return;
    GHashTable *flags; /* see settings.h */
    bool uses_jvmci;   /* its top tier is not C2 */
};

static inline bool hotspot_copy(const struct hotspot_vm *vm, uint64_t address, void *buffer,
                                size_t size)
{
    return address && target_read(vm->target, address, buffer, size);
}

/* The address of a symbol of libjvm.so, or 0. */
static inline uint64_t hotspot_locate(const struct hotspot_vm *vm, const char *name)
{
    return elf_image_locate(vm->library, vm->bias, name);
}

static inline bool hotspot_has_ended(const struct hotspot_vm *vm)
{
    uint8_t byte;
    return !hotspot_copy(vm, vm->bias, &byte, sizeof byte);
}

/* A copy of a range that is not empty nor absurdly large, else NULL. */
GBytes *hotspot_copy_extent(const struct hotspot_vm *vm, struct extent extent);

uint64_t hotspot_read_number(const struct hotspot_vm *vm, uint64_t address, size_t size);

static inline uint64_t hotspot_read_word(const struct hotspot_vm *vm, uint64_t address)
{
    return hotspot_read_number(vm, address, sizeof(uint64_t));
}

/* A field of the struct at `base`. It is 0 if `base` is, so reads can be chained. */
static inline uint64_t hotspot_read(const struct hotspot_vm *vm, uint64_t base,
                                    struct hotspot_field field)
{
    return base && field.size ? hotspot_read_number(vm, base + field.offset, field.size) : 0;
}

static inline uint64_t hotspot_read_static(const struct hotspot_vm *vm, struct hotspot_field field)
{
    return hotspot_read_number(vm, field.offset, field.size);
}

/* A C string of printable ASCII, as the VM's own names are. */
char *hotspot_read_label(const struct hotspot_vm *vm, uint64_t address);

/* The text of a Symbol, as UTF-8. */
char *hotspot_read_symbol(const struct hotspot_vm *vm, uint64_t symbol);

/* The text at an index of a class's constant pool. */
char *hotspot_read_constant(const struct hotspot_vm *vm, uint64_t pool, uint16_t index);

/* A field of a struct that has been copied. */
static inline uint64_t hotspot_get(struct cursor copy, struct hotspot_field field)
{
    cursor_bytes(&copy, field.offset);
    return cursor_unsigned(&copy, field.size);
}

static inline int64_t hotspot_get_signed(struct cursor copy, struct hotspot_field field)
{
    unsigned unused = 64 - 8 * MAX(field.size, 1);
    return (int64_t)(hotspot_get(copy, field) << unused) >> unused;
}

/* The next number of a compressed stream. */
uint32_t hotspot_next_number(const struct hotspot_vm *vm, struct cursor *stream);
