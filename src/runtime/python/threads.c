#include "runtime/python/threads.h"

#include "base/binary/cursor.h"
#include "base/lock.h"
#include "target/status.h"

enum {
    STATE_SIZE = 256, /* has the fields that we read */
    MOST_STATES = 1 << 14,
    PTHREAD_SEARCH = 1024, /* of the C library's struct, which holds the kernel's id */
};

/* States come and go, as when a C library's thread calls back, so this is checked at each use. */
struct known_state {
    uint64_t address, id;
};

struct python_threads {
    const struct python *python;
    GMutex lock;
    GHashTable *states; /* by thread id */
};

struct state {
    uint64_t next, id, frame;
};

struct python_threads *python_threads_create(const struct python *python)
{
    struct python_threads *threads = g_new(struct python_threads, 1);
    *threads =
        (struct python_threads){python, .states = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    g_mutex_init(&threads->lock);
    return threads;
}

void python_threads_destroy(struct python_threads *threads)
{
    g_hash_table_unref(threads->states);
    g_mutex_clear(&threads->lock);
    g_free(threads);
}

static uint64_t word_at(struct cursor copy, int32_t offset)
{
    cursor_bytes(&copy, offset);
    return cursor_u64(&copy);
}

static struct state read_state(const struct python *python, uint64_t address)
{
    const struct python_offsets *offsets = &python->layout.offsets;
    uint8_t bytes[STATE_SIZE];
    struct cursor copy = cursor_over(
        bytes, address ? target_read_some(&python->target, address, bytes, sizeof bytes) : 0);
    return (struct state){word_at(copy, offsets->next_thread), word_at(copy, offsets->thread_id),
                          word_at(copy, offsets->thread_frame)};
}

/* Before 3.11 a state has only its pthread_t. */
static bool is_thread(const struct python *python, uint64_t id, pid_t own_tid)
{
    if (python->layout.minor > 10)
        return id == (uint64_t)own_tid;
    pid_t numbers[PTHREAD_SEARCH / sizeof(pid_t)];
    size_t count = target_read_some(&python->target, id, numbers, sizeof numbers) / sizeof *numbers;
    for (size_t i = 0; i < count; i++)
        if (numbers[i] == own_tid)
            return true;
    return false;
}

/* In 3.11 and 3.12 a state without frames points at a _PyCFrame within itself. */
static bool has_frames(uint64_t address, struct state state)
{
    const uint64_t largest_state = 1024;
    return state.frame && state.frame - address > largest_state;
}

/* A thread has one for each interpreter that it has entered, the newest first. */
static struct known_state search(const struct python *python, pid_t tid)
{
    const struct target *target = &python->target;
    const struct python_offsets *offsets = &python->layout.offsets;
    pid_t own_tid = target->own_pid == target->pid ? tid : (pid_t)status_read_number(tid, "NSpid");
    uint64_t slot = python->bias + python->layout.runtime + offsets->first_interpreter, interpreter,
             address;
    for (int left = MOST_STATES;
         left-- > 0 && target_read(target, slot, &interpreter, sizeof interpreter) &&
         target_read(target, interpreter + offsets->first_thread, &address, sizeof address);
         slot = interpreter + offsets->next_interpreter) {
        for (struct state state; address && left-- > 0; address = state.next) {
            state = read_state(python, address);
            if (has_frames(address, state) && is_thread(python, state.id, own_tid))
                return (struct known_state){address, state.id};
        }
    }
    return (struct known_state){0};
}

static struct known_state recall(struct python_threads *threads, pid_t tid)
{
    AUTO_LOCK(&threads->lock);
    const struct known_state *known = g_hash_table_lookup(threads->states, GINT_TO_POINTER(tid));
    return known ? *known : (struct known_state){0};
}

static void remember(struct python_threads *threads, pid_t tid, struct known_state known)
{
    AUTO_LOCK(&threads->lock);
    if (g_hash_table_size(threads->states) >= MOST_STATES)
        g_hash_table_remove_all(threads->states);
    g_hash_table_insert(threads->states, GINT_TO_POINTER(tid), g_memdup2(&known, sizeof known));
}

uint64_t python_threads_frame(struct python_threads *threads, pid_t tid)
{
    struct known_state known = recall(threads, tid);
    struct state state = read_state(threads->python, known.address);
    if (state.id == known.id && has_frames(known.address, state))
        return state.frame;
    known = search(threads->python, tid);
    remember(threads, tid, known);
    return read_state(threads->python, known.address).frame;
}
