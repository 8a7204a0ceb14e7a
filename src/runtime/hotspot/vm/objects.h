/*
 * Objects in the Java heap. A collector may move one as we read it, so what is read here is checked
 * against its class, and serves only to describe.
 */
#pragma once

#include "runtime/hotspot/vm/vm.h"

/* How 32 bits become an address. */
struct hotspot_narrowing {
    uint64_t base;
    uint8_t shift;
};

/* How this VM's collector and flags shape objects and references. */
struct hotspot_objects {
    const struct hotspot_vm *vm;
    bool is_settled; /* the VM has made its heap, so the rest will not change */
    struct hotspot_narrowing references, classes;
    bool has_narrow_references, has_narrow_classes, has_compact_headers;
    bool has_shifted_references; /* generational ZGC's */
};

struct hotspot_objects hotspot_objects_of(const struct hotspot_vm *vm);

/* The object for the word that has been read from a root, or from where a field starts. */
uint64_t hotspot_decode_root(const struct hotspot_objects *objects, uint64_t word);
uint64_t hotspot_decode_field(const struct hotspot_objects *objects, uint64_t word);

/* The object that a root refers to: a handle, or a constant of compiled code. */
uint64_t hotspot_object_in_root(const struct hotspot_objects *objects, uint64_t slot);

uint64_t hotspot_object_in_field(const struct hotspot_objects *objects, uint64_t object,
                                 uint32_t offset);

/* Where the root is, for a field of the VM's that has held a handle to it since JDK 16. */
uint64_t hotspot_root_of(const struct hotspot_vm *vm, uint64_t base, struct hotspot_field field);

static inline bool hotspot_has_handles(const struct hotspot_vm *vm)
{
    return vm->version >= 16;
}

/* Its Klass. */
uint64_t hotspot_object_class(const struct hotspot_objects *objects, uint64_t object);

/* In Java's spelling, or NULL. */
char *hotspot_read_class_name(const struct hotspot_vm *vm, uint64_t class);

/* The offset of a field that a class declares or inherits, or 0. */
uint32_t hotspot_field_offset(const struct hotspot_vm *vm, uint64_t class, const char *name);

/* The content of a byte[], or NULL if it has more than `limit` bytes. */
GBytes *hotspot_object_bytes(const struct hotspot_objects *objects, uint64_t array, size_t limit);
