#include "gdb.h"

#include <stdlib.h>

enum gdb_action {
    GDB_NO_ACTION,
    GDB_REGISTER,
    GDB_UNREGISTER,
};

struct gdb_entry {
    struct gdb_entry *next;
    struct gdb_entry *previous;
    const void *object;
    uint64_t object_size;
};

struct gdb_descriptor {
    uint32_t version;
    uint32_t action;
    struct gdb_entry *changed;
    struct gdb_entry *first;
};

/* Weak, so that the static library can be linked beside another JIT that defines them. */
#define FOR_DEBUGGERS __attribute__((weak, visibility("default")))

FOR_DEBUGGERS struct gdb_descriptor __jit_debug_descriptor = {.version = 1};
FOR_DEBUGGERS void __jit_debug_register_code(void);

__attribute__((noinline)) void __jit_debug_register_code(void)
{
    __asm__ volatile("" ::: "memory");
}

static void notify(enum gdb_action action, struct gdb_entry *changed)
{
    __jit_debug_descriptor.action = action;
    __jit_debug_descriptor.changed = changed;
    __jit_debug_register_code();
}

static struct gdb_entry *create_entry(const struct jitscope_entry *entry)
{
    struct buffer object;
    buffer_init(&object);
    gdb_write_object(&object, entry);
    struct gdb_entry *created = object.failed ? NULL : malloc(sizeof *created + object.size);
    if (created) {
        *created = (struct gdb_entry){.object = created + 1, .object_size = object.size};
        memcpy(created + 1, object.bytes, object.size);
    }
    buffer_deinit(&object);
    return created;
}

struct gdb_entry *gdb_announce(const struct jitscope_entry *entry)
{
    struct gdb_entry *announced = create_entry(entry);
    if (!announced)
        return NULL;
    announced->next = __jit_debug_descriptor.first;
    if (announced->next)
        announced->next->previous = announced;
    __jit_debug_descriptor.first = announced;
    notify(GDB_REGISTER, announced);
    return announced;
}

void gdb_withdraw(struct gdb_entry *announced)
{
    if (announced->next)
        announced->next->previous = announced->previous;
    if (announced->previous)
        announced->previous->next = announced->next;
    else
        __jit_debug_descriptor.first = announced->next;
    notify(GDB_UNREGISTER, announced);
    free(announced);
}
