#include "patch/apply/guard_plan.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "arch/stub.h"

enum {
    CLEANUP_CALLS = 4,
    PROTECTION_CALLS = 2,
    MOST_CALLS = CLEANUP_CALLS + PROTECTION_CALLS, /* beside one for each write */
    DATA_FOR_EACH_WRITE = 3 * sizeof(struct iovec),
};

struct encoder {
    const struct guard *guard;
    GByteArray *calls, *data;
    uint64_t data_address;
};

size_t guard_plan_size(size_t capacity)
{
    return (MOST_CALLS + capacity) * sizeof(struct stub_list_entry) +
           capacity * DATA_FOR_EACH_WRITE;
}

static void add_call(const struct encoder *encoder, struct stub_list_entry call)
{
    g_byte_array_append(encoder->calls, (const uint8_t *)&call, sizeof call);
}

#define ADD_CALL(encoder, number, ...) \
    add_call(encoder, (struct stub_list_entry){number, .arguments = {__VA_ARGS__}})

/* Returns its address. */
static uint64_t add_data(const struct encoder *encoder, const void *bytes, size_t size)
{
    uint64_t address = encoder->data_address + encoder->data->len;
    g_byte_array_append(encoder->data, bytes, size);
    return address;
}

/* This ignores the code's protection, and keeps the instruction caches in step. */
static void write_through_proc(const struct encoder *encoder, const GArray *writes)
{
    FOR_EACH_IN (writes, const struct guard_write, write)
        ADD_CALL(encoder, SYS_pwrite64, encoder->guard->memory_fd,
                 add_data(encoder, write->bytes, write->size), write->size, write->address);
}

static struct extent pages_of(const GArray *writes)
{
    struct extent pages = {UINT64_MAX, 0};
    FOR_EACH_IN (writes, const struct guard_write, write) {
        pages.start = MIN(pages.start, write->address - write->address % getpagesize());
        pages.end = MAX(pages.end, write->address + write->size);
    }
    return pages;
}

static bool is_writable(pid_t pid, uint64_t address)
{
    uint8_t byte;
    struct iovec ours = {&byte, 1}, theirs = {(void *)address, 1};
    return process_vm_readv(pid, &ours, 1, &theirs, 1, 0) == 1 &&
           process_vm_writev(pid, &ours, 1, &theirs, 1, 0) == 1;
}

/* A process that has changed its user, or has no /proc, cannot open its own memory. */
static void write_directly(const struct encoder *encoder, const GArray *writes)
{
    const struct target *target = encoder->guard->freeze->target;
    struct extent pages = pages_of(writes);
    bool is_protected = !is_writable(target->pid, pages.end - 1);
    if (is_protected)
        ADD_CALL(encoder, SYS_mprotect, pages.start, pages.end - pages.start,
                 PROT_READ | PROT_WRITE | PROT_EXEC);
    FOR_EACH_IN (writes, const struct guard_write, write) {
        const uint64_t from[] = {add_data(encoder, write->bytes, write->size), write->size};
        const uint64_t to[] = {write->address, write->size};
        uint64_t from_address = add_data(encoder, from, sizeof from);
        ADD_CALL(encoder, SYS_process_vm_writev, target->own_pid, from_address, 1,
                 add_data(encoder, to, sizeof to), 1);
    }
    if (is_protected)
        ADD_CALL(encoder, SYS_mprotect, pages.start, pages.end - pages.start,
                 PROT_READ | PROT_EXEC);
}

GByteArray *guard_plan_encode(const struct guard *guard, const GArray *writes,
                              struct extent unwanted, uint64_t address, uint64_t *cleanup)
{
    size_t count = writes ? writes->len : 0;
    size_t calls_size = (MOST_CALLS + count) * sizeof(struct stub_list_entry);
    g_autoptr(GByteArray) data = g_byte_array_new();
    struct encoder encoder = {guard, g_byte_array_new(), data, address + calls_size};
    if (count)
        (guard->memory_fd >= 0 ? write_through_proc : write_directly)(&encoder, writes);

    *cleanup = address + encoder.calls->len;
    ADD_CALL(&encoder, SYS_munmap, unwanted.start ?: UINT64_MAX, unwanted.end - unwanted.start);
    ADD_CALL(&encoder, SYS_close, guard->file_fd);
    ADD_CALL(&encoder, SYS_close, guard->memory_fd);
    ADD_CALL(&encoder, STUB_LAST_CALL, guard->area.start, guard->area.end - guard->area.start);
    while (encoder.calls->len < calls_size)
        add_call(&encoder, (struct stub_list_entry){0});
    return g_byte_array_append(encoder.calls, data->data, data->len);
}
