/*
 * The thread's area has the names that its calls need, and then room for two plans, so that the
 * next can be written while the last is in force.
 */
#include "patch/apply/guard.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "arch/editing.h"
#include "base/error.h"
#include "patch/apply/guard_plan.h"
#include "patch/apply/inject.h"
#include "patch/apply/resume.h"
#include "patch/apply/room.h"
#include "runtime/edits/edit_record.h"

#define MEMORY_PATH "/proc/thread-self/mem"

struct area_head {
    char memory_path[32], record_name[24], counters_name[24];
    uint64_t unused_result;
};

static size_t stub_size(void)
{
    return stub_end - stub_start;
}

static bool is_in_stub(const struct guard *guard, const struct stopper *thread)
{
    return thread->words[arch_host()->ptrace_program_counter] - guard->stub <= stub_size();
}

static enum guard_result place_stub(struct guard *guard, GError **error)
{
    const struct freeze *freeze = guard->freeze;
    guard->stub = room_find_padding(freeze->target, stub_size());
    /* The work of a jitscope that was killed is not finished. */
    FOR_EACH_IN (freeze->threads, struct stopper, thread)
        if (is_in_stub(guard, thread))
            return GUARD_AGAIN;
    g_autofree uint8_t *padding = g_malloc(stub_size());
    if (!guard->stub || !target_read(freeze->target, guard->stub, padding, stub_size()) ||
        !freeze_write(freeze, guard->stub, stub_start, stub_size())) {
        error_set(error, "process %d has no padding after its code that can hold %zu bytes of ours",
                  freeze->target->pid, stub_size());
        return GUARD_FAILED;
    }
    guard->padding = g_bytes_new(padding, stub_size());
    return GUARD_DONE;
}

/* A thread that was in a call of its own has to take that up again, so any other is better. */
static int start_thread(struct guard *guard)
{
    int result = -EINTR;
    for (int takes_any = 0; takes_any < 2; takes_any++)
        FOR_EACH_IN (guard->freeze->threads, struct stopper, thread)
            if (result == -EINTR && !thread->signal &&
                (takes_any ? resume_prepare_for_loan(thread) : !resume_is_in_call(thread)))
                result = inject_thread(guard->freeze, guard->stub, thread, &guard->thread);
    return result;
}

static bool set_list(struct guard *guard, uint64_t list)
{
    guard->thread.words[arch_editing(arch_host())->stack_word] = list;
    return inject_resume_at(&guard->thread, guard->stub, stub_run_list);
}

/* The plan finds the result at `slot`. If we are killed before we store it, the thread does. */
static int64_t call(struct guard *guard, uint64_t slot, struct injected_call call)
{
    guard->thread.words[arch_editing(arch_host())->slot_word] = slot;
    int64_t result = inject_call(&guard->thread, guard->stub, call);
    freeze_write(guard->freeze, slot, &result, sizeof result);
    return result;
}

#define CALL(guard, slot, number, ...) \
    call(guard, slot, (struct injected_call){stub_call, number, {__VA_ARGS__}})
#define IN_HEAD(guard, field) ((guard)->area.start + offsetof(struct area_head, field))

static uint64_t cleanup_slot(const struct guard *guard, enum guard_cleanup step, size_t argument)
{
    return guard->cleanup + step * sizeof(struct stub_list_entry) +
           offsetof(struct stub_list_entry, arguments) + argument * sizeof(uint64_t);
}

/* It asks for low addresses, away from the room that was found for the record. */
static int64_t map_area(struct guard *guard)
{
    uint64_t size = sizeof(struct area_head) + 2 * guard_plan_size(guard->capacity);
    int64_t start =
        inject_call(&guard->thread, guard->stub,
                    (struct injected_call){stub_map,
                                           SYS_mmap,
                                           {ROOM_LOWEST_ADDRESS, size, PROT_READ | PROT_WRITE,
                                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1}});
    if (start < 0)
        return start;
    guard->area = (struct extent){start, start + size};
    struct area_head head = {MEMORY_PATH, EDIT_RECORD_NAME, "jitscope-counts", 0};
    bool is_ready = freeze_write(guard->freeze, start, &head, sizeof head) &&
                    guard_set_plan(guard, NULL, (struct extent){0});
    return is_ready ? 0 : -ENOMEM;
}

static enum guard_result refuse(const struct guard *guard, const char *deed, int64_t result,
                                GError **error)
{
    error_set(error, "process %d cannot %s for the edit: %s", guard->freeze->target->pid, deed,
              g_strerror(-result));
    return GUARD_FAILED;
}

bool guard_check_sandbox(pid_t pid, GError **error)
{
    return !freeze_is_sandboxed(pid) ||
           error_set(error,
                     "process %d has a seccomp filter that may kill it for mapping an edit; run "
                     "jitscope in the same container, or the program without its sandbox",
                     pid);
}

enum guard_result guard_begin(struct guard *guard, GError **error)
{
    guard->memory_fd = guard->file_fd = -1;
    enum guard_result placed = place_stub(guard, error);
    if (placed != GUARD_DONE)
        return placed;
    int64_t result = start_thread(guard);
    if (result < 0)
        return result == -EINTR ? GUARD_AGAIN : refuse(guard, "start a thread", result, error);
    if ((result = map_area(guard)) < 0)
        return refuse(guard, "map memory", result, error);
    guard->memory_fd = CALL(guard, cleanup_slot(guard, GUARD_CLOSE_MEMORY, 0), SYS_openat, AT_FDCWD,
                            IN_HEAD(guard, memory_path), O_WRONLY | O_CLOEXEC);
    return GUARD_DONE;
}

bool guard_set_plan(struct guard *guard, GArray *writes, struct extent unwanted)
{
    uint64_t room = guard_plan_size(guard->capacity), cleanup;
    uint64_t address = guard->area.start + sizeof(struct area_head) + guard->plan_count % 2 * room;
    g_autoptr(GByteArray) plan = guard_plan_encode(guard, writes, unwanted, address, &cleanup);
    if (plan->len > room || !freeze_write(guard->freeze, address, plan->data, plan->len) ||
        !set_list(guard, address))
        return false;
    guard->plan_count++;
    guard->cleanup = cleanup;
    guard->unwanted = unwanted;
    g_clear_pointer(&guard->writes, g_array_unref);
    guard->writes = writes ? g_array_ref(writes) : NULL;
    return true;
}

void guard_make_writes(struct guard *guard)
{
    g_autoptr(GArray) writes = g_steal_pointer(&guard->writes);
    if (!writes)
        return;
    FOR_EACH_IN (writes, struct guard_write, write)
        freeze_write(guard->freeze, write->address, write->bytes, write->size);
    guard_set_plan(guard, NULL, guard->unwanted);
}

static enum guard_result map_file(struct guard *guard, uint64_t name, struct extent range,
                                  int protection, int sharing, GError **error)
{
    uint64_t size = range.end - range.start;
    int64_t result = guard->file_fd =
        CALL(guard, cleanup_slot(guard, GUARD_CLOSE_FILE, 0), SYS_memfd_create, name, MFD_CLOEXEC);
    if (result >= 0)
        result = CALL(guard, IN_HEAD(guard, unused_result), SYS_ftruncate, guard->file_fd, size);
    if (result >= 0 &&
        !freeze_write(guard->freeze, cleanup_slot(guard, GUARD_UNMAP, 1), &size, sizeof size))
        result = -errno;
    if (result >= 0)
        result = CALL(guard, cleanup_slot(guard, GUARD_UNMAP, 0), SYS_mmap, range.start, size,
                      protection, sharing | MAP_FIXED_NOREPLACE, guard->file_fd);
    if (result == (int64_t)range.start) {
        guard->unwanted = range;
        return GUARD_DONE;
    }
    /* An old kernel takes the address for a hint. */
    return result >= 0 || result == -EEXIST ? GUARD_AGAIN
                                            : refuse(guard, "map memory", result, error);
}

enum guard_result guard_map_record(struct guard *guard, struct extent range, GError **error)
{
    return map_file(guard, IN_HEAD(guard, record_name), range, PROT_READ | PROT_EXEC, MAP_PRIVATE,
                    error);
}

enum guard_result guard_map_counters(struct guard *guard, struct extent range, int *fd,
                                     GError **error)
{
    enum guard_result mapped = map_file(guard, IN_HEAD(guard, counters_name), range,
                                        PROT_READ | PROT_WRITE, MAP_SHARED, error);
    if (mapped != GUARD_DONE)
        return mapped;
    /* A core dump would fill in every page. */
    int64_t result = CALL(guard, IN_HEAD(guard, unused_result), SYS_madvise, range.start,
                          range.end - range.start, MADV_DONTDUMP);
    g_autofree char *path =
        g_strdup_printf("/proc/%d/fd/%d", guard->thread.tid, (int)guard->file_fd);
    if (result == 0 && (*fd = open(path, O_RDONLY | O_CLOEXEC)) < 0)
        result = -errno;
    return result == 0 ? GUARD_DONE : refuse(guard, "share memory", result, error);
}

void guard_clear(struct guard *guard)
{
    guard_make_writes(guard);
    if (guard->thread.tid)
        inject_run_to_end(&guard->thread);
    if (guard->padding)
        freeze_write(guard->freeze, guard->stub, g_bytes_get_data(guard->padding, NULL),
                     stub_size());
    g_clear_pointer(&guard->padding, g_bytes_unref);
}
