#include "runtime/hotspot/vm/chunks.h"

#include "base/lock.h"

enum {
    WORD = sizeof(uint64_t),
    LINK_WORDS = 2,
    MOST_CHUNKS = 256,
    MOST_BYTES = 4 << 20,
    MOST_CARRIERS = 1 << 14,
    LARGEST_HEAD = 128,
};

/* Of Thread.cont, Continuation.tail, and the fields of a StackChunk. */
struct offsets {
    uint32_t continuation, tail;
    uint64_t chunk_class;
    uint32_t parent, size, sp, bottom, arguments; /* it has one of the last two */
    uint32_t stack;
};

struct chunk_reader {
    struct script_reader reader;
    struct target target;
    struct hotspot_vm vm;
    struct hotspot_objects objects;

    GMutex lock;
    GHashTable *roots; /* by thread */
    struct offsets offsets;
};

static uint64_t follow(const struct hotspot_objects *objects, uint64_t object, uint32_t *offset,
                       const char *field)
{
    if (object && !*offset)
        *offset = hotspot_field_offset(objects->vm, hotspot_object_class(objects, object), field);
    return hotspot_object_in_field(objects, object, *offset);
}

static void learn_chunk_class(const struct hotspot_vm *vm, uint64_t class, struct offsets *offsets)
{
    offsets->parent = hotspot_field_offset(vm, class, "parent");
    offsets->size = hotspot_field_offset(vm, class, "size");
    offsets->sp = hotspot_field_offset(vm, class, "sp");
    offsets->bottom = hotspot_field_offset(vm, class, "bottom");
    offsets->arguments = hotspot_field_offset(vm, class, "argsize");
    offsets->stack = hotspot_read(vm, class, vm->layout.class_shape) / WORD * WORD;
    if (offsets->parent && offsets->size && offsets->sp && offsets->stack <= LARGEST_HEAD &&
        (offsets->bottom || offsets->arguments))
        offsets->chunk_class = class;
}

static uint32_t field_of(const uint8_t head[LARGEST_HEAD], uint32_t offset)
{
    return hotspot_get(cursor_over(head, LARGEST_HEAD),
                       (struct hotspot_field){offset, sizeof(uint32_t)});
}

static bool copy_chunk(const struct hotspot_vm *vm, const struct offsets *offsets, uint64_t object,
                       GByteArray *script)
{
    uint8_t head[LARGEST_HEAD] = {0};
    if (!hotspot_copy(vm, object, head, offsets->stack))
        return false;
    uint64_t size = field_of(head, offsets->size), sp = field_of(head, offsets->sp);
    uint64_t bottom = offsets->bottom ? field_of(head, offsets->bottom)
                                      : size - field_of(head, offsets->arguments);
    if (sp >= bottom)
        return true;
    if (sp < LINK_WORDS || bottom > size || script->len + (size - sp) * WORD > MOST_BYTES)
        return false;
    uint64_t stack = object + offsets->stack, first = sp - LINK_WORDS;
    struct hotspot_chunk chunk = {stack + first * WORD, (size - first) * WORD,
                                  stack + bottom * WORD};
    g_byte_array_append(script, (const uint8_t *)&chunk, sizeof chunk);
    g_byte_array_set_size(script, script->len + chunk.size);
    return hotspot_copy(vm, chunk.start, script->data + script->len - chunk.size, chunk.size);
}

static uint64_t find_tail(const struct hotspot_objects *objects, uint64_t root,
                          struct offsets *offsets)
{
    uint64_t thread = hotspot_object_in_root(objects, root);
    uint64_t continuation = follow(objects, thread, &offsets->continuation, "cont");
    uint64_t tail = follow(objects, continuation, &offsets->tail, "tail");
    if (tail && !offsets->chunk_class)
        learn_chunk_class(objects->vm, hotspot_object_class(objects, tail), offsets);
    return tail;
}

static bool read_chunks(struct script_reader *base, const struct script_stack *stack,
                        GByteArray *script)
{
    struct chunk_reader *reader = (struct chunk_reader *)base;
    const struct hotspot_objects *objects = &reader->objects;
    g_mutex_lock(&reader->lock);
    uint64_t root = (uint64_t)g_hash_table_lookup(reader->roots, GINT_TO_POINTER(stack->tid));
    struct offsets offsets = reader->offsets;
    g_mutex_unlock(&reader->lock);

    size_t length = script->len;
    uint64_t chunk = find_tail(objects, root, &offsets);
    for (int i = 0; chunk && i < MOST_CHUNKS; i++) {
        if (!offsets.chunk_class || hotspot_object_class(objects, chunk) != offsets.chunk_class ||
            !copy_chunk(&reader->vm, &offsets, chunk, script))
            return false;
        chunk = hotspot_object_in_field(objects, chunk, offsets.parent);
    }
    AUTO_LOCK(&reader->lock);
    if (offsets.chunk_class)
        reader->offsets = offsets;
    return !chunk && script->len > length;
}

static void clear(void *state)
{
    struct chunk_reader *reader = state;
    g_hash_table_unref(reader->roots);
    g_mutex_clear(&reader->lock);
}

struct script_reader *hotspot_chunks_create(const struct hotspot_objects *objects)
{
    const struct hotspot_vm *vm = objects->vm;
    struct chunk_reader *reader = g_atomic_rc_box_new0(struct chunk_reader);
    *reader = (struct chunk_reader){{.read = read_chunks, .clear = clear},
                                    *vm->target,
                                    {&reader->target, .layout = vm->layout, .version = vm->version},
                                    *objects,
                                    .roots = g_hash_table_new(NULL, NULL)};
    reader->objects.vm = &reader->vm;
    g_mutex_init(&reader->lock);
    return &reader->reader;
}

void hotspot_chunks_add_carrier(struct script_reader *base, pid_t tid, uint64_t root)
{
    struct chunk_reader *reader = (struct chunk_reader *)base;
    AUTO_LOCK(&reader->lock);
    if (g_hash_table_size(reader->roots) >= MOST_CARRIERS)
        g_hash_table_remove_all(reader->roots);
    g_hash_table_insert(reader->roots, GINT_TO_POINTER(tid), (void *)root);
}
