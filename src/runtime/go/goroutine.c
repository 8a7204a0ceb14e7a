#include "runtime/go/goroutine.h"

#include <elf.h>

#include "base/lock.h"
#include "runtime/script/objects.h"
#include "target/status.h"

enum {
    WORD = sizeof(uint64_t),
    /* Of the runtime's `g`. */
    STACK_LOW = 0,
    STACK_HIGH = 8,
    THREAD = 48,
    SAVED_SP = 56,
    SAVED_PC = 64,
    GOROUTINE_SIZE = 72,
    /* Of its `m`. The kernel's id is a word earlier from Go 1.25 on, and what follows it too. */
    SYSTEM_GOROUTINE = 0,
    LATEST_ID = 72,
    ID_TO_CURRENT = 120,
    THREAD_SIZE = LATEST_ID + ID_TO_CURRENT + WORD,

    SEARCHED_WORDS = 2048,
    USUAL_COPY = 32 << 10,
    LARGEST_COPY = 4 << 20,
    MOST_THREADS = 1 << 14,
};

struct go_reader {
    struct script_reader reader;
    struct target target;
    GMutex lock;
    GHashTable *threads; /* the address of each one's `m` */
};

struct goroutines {
    uint64_t system, current;
};

/* Zeros unless the `m` is this thread's. */
static struct goroutines read_thread(const struct go_reader *reader, uint64_t address,
                                     pid_t own_tid)
{
    uint8_t bytes[THREAD_SIZE];
    if (!address || !target_read(&reader->target, address, bytes, sizeof bytes))
        return (struct goroutines){0};
    struct cursor thread = cursor_over(bytes, sizeof bytes);
    for (int32_t id = LATEST_ID - WORD; id <= LATEST_ID; id += WORD)
        if (object_word(thread, id) == (uint64_t)own_tid)
            return (struct goroutines){object_word(thread, SYSTEM_GOROUTINE),
                                       object_word(thread, id + ID_TO_CURRENT)};
    return (struct goroutines){0};
}

/* Go's own code has the `g` in a register, and a call of C keeps it on the stack. */
static uint64_t search_thread(const struct go_reader *reader, const struct script_stack *stack,
                              pid_t own_tid)
{
    AUTO_CLEAR(object_set) candidates = {0};
    object_set_add(&candidates,
                   stack->registers->value[arch_host()->elf_machine == EM_X86_64 ? 14 : 28]);
    struct cursor words =
        cursor_over(stack->bytes, MIN(stack->size, (size_t)SEARCHED_WORDS * WORD));
    while (cursor_left(&words)) {
        uint64_t word = cursor_u64(&words);
        if (word % WORD == 0 && word > UINT16_MAX && word - stack->start >= stack->size)
            object_set_add(&candidates, word);
    }
    object_set_read(&candidates, &reader->target, GOROUTINE_SIZE);
    for (size_t i = 0; i < object_set_count(&candidates); i++) {
        struct cursor goroutine = object_set_copy(&candidates, i);
        uint64_t thread = object_word(goroutine, THREAD);
        if (object_word(goroutine, STACK_LOW) < object_word(goroutine, STACK_HIGH) &&
            read_thread(reader, thread, own_tid).system)
            return thread;
    }
    return 0;
}

static struct goroutines find_goroutines(struct go_reader *reader, const struct script_stack *stack)
{
    const struct target *target = &reader->target;
    void *key = GINT_TO_POINTER(stack->tid);
    pid_t own_tid = target->own_pid == target->pid ? stack->tid
                                                   : (pid_t)status_read_number(stack->tid, "NSpid");
    g_mutex_lock(&reader->lock);
    uint64_t thread = (uint64_t)g_hash_table_lookup(reader->threads, key);
    g_mutex_unlock(&reader->lock);
    struct goroutines found = read_thread(reader, thread, own_tid);
    if (found.system)
        return found;
    thread = search_thread(reader, stack, own_tid);
    AUTO_LOCK(&reader->lock);
    if (g_hash_table_size(reader->threads) >= MOST_THREADS)
        g_hash_table_remove_all(reader->threads);
    g_hash_table_insert(reader->threads, key, (void *)thread);
    return read_thread(reader, thread, own_tid);
}

static struct cursor read_goroutine(const struct go_reader *reader, uint64_t address,
                                    uint8_t bytes[GOROUTINE_SIZE])
{
    return cursor_over(
        bytes, address ? target_read_some(&reader->target, address, bytes, GOROUTINE_SIZE) : 0);
}

/* How far the stack pointer is from the goroutine's root, or 0 if it is on another stack. */
static uint64_t depth_in(struct cursor goroutine, uint64_t sp)
{
    uint64_t high = object_word(goroutine, STACK_HIGH);
    return sp >= object_word(goroutine, STACK_LOW) && sp < high ? high - sp : 0;
}

static size_t measure(struct script_reader *base, const struct script_stack *stack)
{
    struct go_reader *reader = (struct go_reader *)base;
    struct goroutines goroutines = find_goroutines(reader, stack);
    uint8_t bytes[GOROUTINE_SIZE];
    uint64_t depth =
        depth_in(read_goroutine(reader, goroutines.current, bytes), stack->start)
            ?: depth_in(read_goroutine(reader, goroutines.system, bytes), stack->start);
    return depth ? MIN(depth, LARGEST_COPY) : USUAL_COPY;
}

static bool read_callers(struct script_reader *base, const struct script_stack *stack,
                         GByteArray *script)
{
    struct go_reader *reader = (struct go_reader *)base;
    uint8_t bytes[GOROUTINE_SIZE];
    struct cursor current = read_goroutine(reader, find_goroutines(reader, stack).current, bytes);
    uint64_t low = object_word(current, STACK_LOW), high = object_word(current, STACK_HIGH);
    if (low >= high || depth_in(current, stack->start))
        return false;
    /* A call of the vDSO saves nothing there, and leaves the way back in the frame pointer. */
    struct go_goroutine goroutine = {object_word(current, SAVED_PC),
                                     .sp = object_word(current, SAVED_SP)};
    goroutine.size =
        MIN(high - low, CLAMP(depth_in(current, goroutine.sp), USUAL_COPY, LARGEST_COPY));
    goroutine.start = high - goroutine.size;
    g_byte_array_append(script, (const uint8_t *)&goroutine, sizeof goroutine);
    g_byte_array_set_size(script, script->len + goroutine.size);
    return target_read(&reader->target, goroutine.start,
                       script->data + script->len - goroutine.size, goroutine.size);
}

static void clear(void *state)
{
    struct go_reader *reader = state;
    g_hash_table_unref(reader->threads);
    g_mutex_clear(&reader->lock);
}

struct script_reader *go_goroutine_reader_create(const struct target *target)
{
    struct go_reader *reader = g_atomic_rc_box_new0(struct go_reader);
    *reader = (struct go_reader){{.read = read_callers, .clear = clear, .measure = measure},
                                 *target,
                                 .threads = g_hash_table_new(NULL, NULL)};
    g_mutex_init(&reader->lock);
    return &reader->reader;
}
