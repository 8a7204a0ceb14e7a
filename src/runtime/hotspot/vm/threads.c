#include "runtime/hotspot/vm/threads.h"

enum {
    MAX_THREADS = 1 << 20,
    MAX_CHAINED_THREADS = 1 << 14,
    MAX_NAME = 1024,
    LATIN_1 = 0
};

struct hotspot_threads {
    const struct hotspot_objects *objects;
    GHashTable *by_id; /* of JavaThread pointers */
    GBytes *list;      /* the VM's array of those, when `by_id` last had them all */
    uint64_t string_class;
    struct {
        uint32_t name, value, coder; /* JDK 8 has no coder */
    } offsets;
};

struct hotspot_threads *hotspot_threads_create(const struct hotspot_objects *objects)
{
    struct hotspot_threads *threads = g_new(struct hotspot_threads, 1);
    *threads = (struct hotspot_threads){
        .objects = objects,
        .by_id = g_hash_table_new(NULL, NULL),
    };
    return threads;
}

void hotspot_threads_destroy(struct hotspot_threads *threads)
{
    g_clear_pointer(&threads->list, g_bytes_unref);
    g_hash_table_unref(threads->by_id);
    g_free(threads);
}

/* What the thread calls itself, which differs in a container. */
static pid_t own_id(const struct target *process, pid_t tid)
{
    struct target thread = {.pid = tid, .own_pid = tid};
    if (process->own_pid != process->pid)
        target_refresh(&thread);
    return thread.own_pid;
}

pid_t hotspot_thread_id(const struct hotspot_vm *vm, uint64_t thread)
{
    return hotspot_read(vm, hotspot_read(vm, thread, vm->layout.thread_os), vm->layout.thread_id);
}

GBytes *hotspot_threads_list(const struct hotspot_vm *vm)
{
    if (vm->layout.threads.size) {
        uint64_t list = hotspot_read_static(vm, vm->layout.threads);
        uint64_t data = hotspot_read(vm, list, vm->layout.threads_data);
        uint64_t count = MIN(hotspot_read(vm, list, vm->layout.threads_length), MAX_THREADS);
        return hotspot_copy_extent(vm, (struct extent){data, data + count * sizeof data});
    }
    GByteArray *all = g_byte_array_new();
    for (uint64_t thread = hotspot_read_static(vm, vm->layout.first_thread);
         thread && all->len < MAX_CHAINED_THREADS * sizeof thread;
         thread = hotspot_read(vm, thread, vm->layout.next_thread))
        g_byte_array_prepend(all, (const uint8_t *)&thread, sizeof thread);
    return g_byte_array_free_to_bytes(all);
}

static uint64_t find_thread(struct hotspot_threads *threads, pid_t id)
{
    const struct hotspot_vm *vm = threads->objects->vm;
    uint64_t known = (uint64_t)g_hash_table_lookup(threads->by_id, GINT_TO_POINTER(id));
    if (known && hotspot_thread_id(vm, known) == id)
        return known;

    g_autoptr(GBytes) copy = hotspot_threads_list(vm);
    if (!copy || (!known && threads->list && g_bytes_equal(copy, threads->list)))
        return 0;

    const uint64_t *all = g_bytes_get_data(copy, NULL);
    for (size_t i = g_bytes_get_size(copy) / sizeof *all; i-- > 0;) {
        pid_t other = hotspot_thread_id(vm, all[i]);
        g_hash_table_insert(threads->by_id, GINT_TO_POINTER(other), (void *)all[i]);
        if (other == id)
            return all[i];
    }
    g_hash_table_remove(threads->by_id, GINT_TO_POINTER(id));
    g_clear_pointer(&threads->list, g_bytes_unref);
    threads->list = g_steal_pointer(&copy);
    return 0;
}

static bool find_offsets(struct hotspot_threads *threads)
{
    const struct hotspot_vm *vm = threads->objects->vm;
    if (!threads->offsets.name || !threads->offsets.value) {
        uint64_t thread = hotspot_read_static(vm, vm->layout.thread_class);
        threads->string_class = hotspot_read_static(vm, vm->layout.string_class);
        threads->offsets.name = hotspot_field_offset(vm, thread, "name");
        threads->offsets.value = hotspot_field_offset(vm, threads->string_class, "value");
        threads->offsets.coder = hotspot_field_offset(vm, threads->string_class, "coder");
    }
    return threads->offsets.name && threads->offsets.value;
}

static char *read_string(const struct hotspot_threads *threads, uint64_t string)
{
    const struct hotspot_objects *objects = threads->objects;
    if (hotspot_object_class(objects, string) != threads->string_class)
        return NULL;
    uint64_t array = hotspot_object_in_field(objects, string, threads->offsets.value);
    g_autoptr(GBytes) content = hotspot_object_bytes(objects, array, MAX_NAME);
    if (!content)
        return NULL;
    size_t size;
    const uint8_t *bytes = g_bytes_get_data(content, &size);
    if (!threads->offsets.coder ||
        hotspot_read_number(objects->vm, string + threads->offsets.coder, 1) != LATIN_1)
        return g_utf16_to_utf8((const gunichar2 *)bytes, size / 2, NULL, NULL, NULL);
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < size; i++)
        g_string_append_unichar(text, bytes[i]);
    return g_string_free(text, false);
}

uint64_t hotspot_threads_root(struct hotspot_threads *threads, pid_t tid)
{
    const struct hotspot_vm *vm = threads->objects->vm;
    uint64_t thread = find_thread(threads, own_id(vm->target, tid));
    return hotspot_root_of(vm, thread, vm->layout.thread_object);
}

char *hotspot_threads_name(struct hotspot_threads *threads, pid_t tid)
{
    const struct hotspot_objects *objects = threads->objects;
    uint64_t root = hotspot_threads_root(threads, tid);
    if (!root || !find_offsets(threads))
        return NULL;
    uint64_t object = hotspot_object_in_root(objects, root);
    char *name =
        read_string(threads, hotspot_object_in_field(objects, object, threads->offsets.name));

    /* When main() returns, the launcher ends the VM on the same thread, under this name. */
    if (g_strcmp0(name, "DestroyJavaVM") != 0)
        return name;
    g_free(name);
    return g_strdup("main");
}
