/*
 * One ELF object that a JIT has registered, copied out of the process together with the code that
 * it describes, so that both outlast the JIT's own.
 */
#pragma once

#include "arch/arch.h"
#include "base/auto.h"
#include "runtime/gdb_jit/relocation.h"
#include "target/target.h"

/* A section of instructions that has been loaded. */
struct gdb_jit_text {
    const char *name;
    uint32_t section;
    uint64_t address, size;
    const uint8_t *unlinked; /* its bytes in the object; NULL if that has none */
    GArray *relocations;     /* of struct gdb_jit_relocation, by ascending offset */
    GBytes *loaded;          /* its bytes in the process; under the lock */
};

struct gdb_jit_object {
    struct target target;
    GBytes *image;
    Elf *elf;
    const struct arch *arch;
    GArray *texts;

    GMutex lock; /* of what follows, and of `elf` once the object is shared */
    bool is_linked;
    struct gdb_jit_tables *tables;
};

/*
 * NULL unless the image is ELF for this machine. Text that cannot be read from the process is left
 * out. The object is counted by references, and any thread may release it.
 */
struct gdb_jit_object *gdb_jit_object_create(const struct target *target, GBytes *image);
struct gdb_jit_object *gdb_jit_object_retain(struct gdb_jit_object *object);
void gdb_jit_object_release(void *object);

/*
 * MCJIT registers an object before it relocates the code. Until that is seen done, this reads the
 * code again, and keeps it if it is still this object's. Returns whether it is now linked.
 */
bool gdb_jit_object_refresh(struct gdb_jit_object *object);

/* The text that is the section with this index, or NULL. */
struct gdb_jit_text *gdb_jit_object_find_text(const struct gdb_jit_object *object, size_t section);

/* Whether the field still holds what the compiler left in it. The lock must be held. */
bool gdb_jit_text_is_pending(const struct gdb_jit_text *text,
                             const struct gdb_jit_relocation *relocation);

static inline struct gdb_jit_text *gdb_jit_object_text(const struct gdb_jit_object *object,
                                                       size_t index)
{
    return &g_array_index(object->texts, struct gdb_jit_text, index);
}

static inline const struct gdb_jit_relocation *
gdb_jit_text_relocation(const struct gdb_jit_text *text, size_t index)
{
    return &g_array_index(text->relocations, struct gdb_jit_relocation, index);
}

DEFINE_AUTO(gdb_jit_object, gdb_jit_object_release)
