#include "patch/room.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "arch/editing.h"
#include "base/error.h"
#include "runtime/edits/edit_record.h"

/* We keep this far from what grows. */
#define GROWING_ROOM (UINT64_C(1) << 30)

enum {
    LOWEST_MAPPING = 1 << 20,
    SEARCHED_BYTES = 1 << 21,
    ARGUMENT_COUNT = 6,
};

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

uint64_t room_find(const struct target *target, uint64_t near, uint64_t size)
{
    g_autoptr(GArray) entries = maps_read(target->pid);
    uint64_t best = 0, low = LOWEST_MAPPING;
    for (size_t i = 0; i < entries->len; i++) {
        const struct map_entry *entry = &g_array_index(entries, struct map_entry, i);
        bool is_stack = g_strcmp0(entry->path, "[stack]") == 0;
        uint64_t high = entry->start - (is_stack ? MIN(GROWING_ROOM, entry->start) : 0);
        if (high >= low + size) {
            uint64_t start = high <= near ? high - size : low;
            if (!best || distance(start, near) < distance(best, near))
                best = start;
        }
        if (is_stack)
            break;
        low = MAX(low, entry->end + (g_strcmp0(entry->path, "[heap]") == 0 ? GROWING_ROOM : 0));
    }
    return best;
}

struct caller {
    struct stopper *thread;
    uint64_t instruction; /* the address of a system call */
};

/* A thread that was in a call of its own has to take that up again, so any other is better. */
static struct stopper *choose_thread(const struct freeze *freeze)
{
    int word = arch_editing(arch_host())->broken_call_word;
    struct stopper *chosen = NULL;
    for (size_t i = 0; i < freeze->threads->len; i++) {
        struct stopper *thread = freeze_thread(freeze, i);
        if (!thread->signal && (!chosen || (word >= 0 && (int64_t)thread->words[word] < 0)))
            chosen = thread;
    }
    return chosen;
}

bool room_has_caller(const struct freeze *freeze)
{
    return choose_thread(freeze);
}

/* The vDSO has one, and lies last; any file's code will do. */
static uint64_t find_call_instruction(const struct target *target)
{
    const struct arch_editing *editing = arch_editing(arch_host());
    g_autoptr(GArray) entries = maps_read(target->pid);
    g_autofree uint8_t *bytes = g_malloc(SEARCHED_BYTES);
    for (size_t i = entries->len; i-- > 0;) {
        const struct map_entry *entry = &g_array_index(entries, struct map_entry, i);
        if (!entry->executable || edit_record_is_in(entry))
            continue;
        size_t size = target_read_some(target, entry->start, bytes,
                                       MIN(entry->end - entry->start, SEARCHED_BYTES));
        for (size_t at = 0; at + editing->system_call_size <= size;
             at += arch_host()->instruction_set->alignment)
            if (memcmp(bytes + at, editing->system_call, editing->system_call_size) == 0)
                return entry->start + at;
    }
    return 0;
}

/* Returns what the kernel does: a negative errno on failure. */
static int64_t call(const struct caller *caller, long number,
                    const uint64_t arguments[ARGUMENT_COUNT])
{
    const struct arch_editing *editing = arch_editing(arch_host());
    if (!caller->thread || !caller->instruction)
        return -ESRCH;
    uint64_t words[STOPPER_MAX_WORDS];
    memcpy(words, caller->thread->words, sizeof words);
    for (size_t i = 0; i < ARGUMENT_COUNT; i++)
        words[editing->argument_words[i]] = arguments[i];
    words[editing->call_number_word] = number;
    words[arch_host()->ptrace_program_counter] = caller->instruction;
    if (editing->broken_call_word >= 0)
        words[editing->broken_call_word] = -1;
    return freeze_call(caller->thread, words) ? (int64_t)words[editing->result_word] : -ESRCH;
}

#define CALL(caller, number, ...) call(caller, number, (uint64_t[ARGUMENT_COUNT]){__VA_ARGS__})

/* The name borrows the top of the thread's stack for a moment. */
static int64_t create_file(const struct freeze *freeze, const struct caller *caller)
{
    struct registers registers;
    arch_host()->registers_from_ptrace(caller->thread->words, &registers);
    uint64_t top = registers.value[arch_host()->stack_pointer];
    char saved[sizeof EDIT_RECORD_NAME];
    if (!target_read(freeze->target, top, saved, sizeof saved) ||
        !freeze_write(freeze, top, EDIT_RECORD_NAME, sizeof saved))
        return -errno;
    int64_t fd = CALL(caller, SYS_memfd_create, top, MFD_CLOEXEC);
    freeze_write(freeze, top, saved, sizeof saved);
    return fd;
}

enum room_result room_map(const struct freeze *freeze, uint64_t start, uint64_t end, GError **error)
{
    struct caller caller = {choose_thread(freeze), find_call_instruction(freeze->target)};
    int64_t fd = create_file(freeze, &caller), result = fd;
    if (fd >= 0) {
        result = CALL(&caller, SYS_ftruncate, fd, end - start);
        if (result >= 0)
            result = CALL(&caller, SYS_mmap, start, end - start, PROT_READ | PROT_EXEC,
                          MAP_PRIVATE | MAP_FIXED_NOREPLACE, fd);
        CALL(&caller, SYS_close, fd);
    }
    if (result == (int64_t)start)
        return ROOM_DONE;
    /* An old kernel takes the address for a hint. */
    if (result >= 0)
        CALL(&caller, SYS_munmap, result, end - start);
    if (result >= 0 || result == -EEXIST)
        return ROOM_TAKEN;
    error_set(error, "process %d cannot map memory for the edit: %s", freeze->target->pid,
              g_strerror(-result));
    return ROOM_FAILED;
}

void room_unmap(const struct freeze *freeze, uint64_t start, uint64_t end)
{
    struct caller caller = {choose_thread(freeze), find_call_instruction(freeze->target)};
    CALL(&caller, SYS_munmap, start, end - start);
}
