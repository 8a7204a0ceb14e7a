/*
 * HotSpot describes its own structs, for debuggers, in three tables that libjvm.so exports:
 * gHotSpotVMStructs, gHotSpotVMTypes and gHotSpotVMIntConstants. This is a copy of them.
 */
#pragma once

#include "base/auto.h"
#include "code/elf/image.h"
#include "target/remote_memory.h"
#include "target/target.h"

struct hotspot_field {
    uint64_t offset; /* of a static field: its address */
    uint8_t size;    /* 0: this VM lacks the field */
};

/* They are filled as the library loads, so an early copy may be partial. */
struct hotspot_tables *hotspot_tables_read(struct elf_image *library, uint64_t bias,
                                           struct remote_memory *memory);
void hotspot_tables_destroy(struct hotspot_tables *tables);

/* By a name such as "nmethod::_compile_id". A field that is no number has the size of a pointer. */
struct hotspot_field hotspot_tables_field(const struct hotspot_tables *tables, const char *name);

/* 0 if there is no such type. */
uint64_t hotspot_tables_size_of(const struct hotspot_tables *tables, const char *type);

int32_t hotspot_tables_constant(const struct hotspot_tables *tables, const char *name,
                                int32_t fallback);

/* Sets names[value], for each constant that has the prefix, to the interned rest of its name. */
void hotspot_tables_enumeration(const struct hotspot_tables *tables, const char *prefix,
                                const char **names, size_t count);

DEFINE_AUTO(hotspot_tables, hotspot_tables_destroy)
