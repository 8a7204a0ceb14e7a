#include "target/stop/call_stub.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>

#include "base/containers/each.h"
#include "base/files/file.h"
#include "target/maps.h"
#include "target/target.h"

#define MAGIC UINT64_C(0x65706f637374696a) /* "jitscope" */

enum {
    STACK_ALIGNMENT = 16,
    MAX_SEGMENTS = 64,
};

/* Slots are taken from the end of a mapping, and never freed: a thread may be in one for days. */
struct slot {
    uint8_t code[STUB_CODE_SIZE];
    uint64_t magic;
};

void stub_frame_init(struct stub_frame *frame, uint64_t sp)
{
    frame->origin = sp - STUB_RED_ZONE - sizeof(struct stub_origin);
    frame->step_count = frame->data_size = 0;
}

uint64_t stub_frame_add_data(struct stub_frame *frame, const void *data, size_t size)
{
    size_t room = (size + STACK_ALIGNMENT - 1) / STACK_ALIGNMENT * STACK_ALIGNMENT;
    frame->data_size += room;
    g_assert(frame->data_size <= STUB_MAX_DATA);
    uint8_t *place = frame->data + STUB_MAX_DATA - frame->data_size;
    memcpy(memset(place, 0, room), data, size);
    return frame->origin - frame->data_size;
}

struct stub_step *stub_frame_add_step(struct stub_frame *frame, struct system_call call,
                                      uint64_t done)
{
    g_assert(frame->step_count < STUB_MAX_STEPS);
    struct stub_step *step = &frame->steps[frame->step_count++];
    *step = (struct stub_step){call, STUB_LAST_STEP, done, done, .origin = frame->origin};
    return step;
}

/* Where the code in a file's mapping ends, or 0. `header` is the address of the file's start. */
static uint64_t find_code_end(const struct target *target, const struct map_entry *code,
                              uint64_t header)
{
    Elf64_Ehdr file;
    Elf64_Phdr segments[MAX_SEGMENTS];
    if (!target_read(target, header, &file, sizeof file) ||
        memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 || file.e_phnum > MAX_SEGMENTS ||
        !target_read(target, header + file.e_phoff, segments, file.e_phnum * sizeof *segments))
        return 0;
    bool is_vdso = !map_entry_is_file(code); /* which is mapped whole, with its section headers */
    uint64_t end = is_vdso ? file.e_shoff + (uint64_t)file.e_shnum * file.e_shentsize : 0;
    for (const Elf64_Phdr *segment = segments; segment < segments + file.e_phnum; segment++)
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
            end = MAX(end, segment->p_offset + segment->p_memsz);
    uint64_t size = code->end - code->start, offset = end - code->file_offset;
    return offset <= size && size - offset < (uint64_t)getpagesize() ? code->start + offset : 0;
}

static uint64_t find_header(const GArray *maps, const struct map_entry *code)
{
    uint64_t header = 0;
    FOR_EACH_IN (maps, struct map_entry, entry)
        if (entry->start <= code->start && entry->inode == code->inode && entry->file_offset == 0)
            header = entry->start;
    return header;
}

/* Returns the address of a stub that returns to `pc`, or 0. */
static uint64_t place_in(const struct call_abi *abi, pid_t tid, const GArray *maps,
                         const struct map_entry *code, uint64_t pc)
{
    uint64_t start = find_code_end(&(struct target){.pid = tid}, code, find_header(maps, code));
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", tid);
    AUTO_CLOSE int memory = open(path, O_RDWR | O_CLOEXEC);
    struct slot found, wanted = {.magic = MAGIC};
    for (uint64_t at = code->end - sizeof found; start && at >= start; at -= sizeof found) {
        if (!abi->encode_stub(wanted.code, at, pc) ||
            file_read_at(memory, &found, sizeof found, at) != sizeof found)
            break;
        if (memcmp(&found, &wanted, sizeof found) == 0)
            return at;
        if (found.magic != MAGIC)
            return pwrite(memory, &wanted, sizeof wanted, at) == sizeof wanted ? at : 0;
    }
    return 0;
}

/* Only the caller's own file and the vDSO are sure to stay mapped during the call. */
static uint64_t place_stub(const struct call_abi *abi, pid_t tid, uint64_t pc)
{
    g_autoptr(GArray) maps = maps_read(tid);
    uint64_t stub = 0;
    FOR_EACH_IN (maps, struct map_entry, entry)
        if (entry->start < pc && pc <= entry->end && map_entry_is_file(entry))
            stub = place_in(abi, tid, maps, entry, pc);
    FOR_EACH_IN (maps, struct map_entry, entry)
        if (!stub && g_strcmp0(entry->path, "[vdso]") == 0)
            stub = place_in(abi, tid, maps, entry, pc);
    return stub;
}

bool stub_enter(const struct call_abi *abi, pid_t tid, struct stub_frame *frame,
                struct call_exit *exit)
{
    struct stub_origin origin = {exit->flags, .pc = exit->pc, exit->call.number, MAGIC};
    memcpy(origin.arguments, exit->call.arguments, sizeof origin.arguments);
    const struct target target = {.pid = tid};
    size_t steps_size = frame->step_count * sizeof *frame->steps;
    uint64_t data = frame->origin - frame->data_size, sp = data - steps_size;
    uint64_t stub = place_stub(abi, tid, exit->pc);
    if (!stub || !target_write(&target, frame->origin, &origin, sizeof origin) ||
        !target_write(&target, data, frame->data + STUB_MAX_DATA - frame->data_size,
                      frame->data_size) ||
        !target_write(&target, sp, frame->steps, steps_size))
        return false;
    *exit = (struct call_exit){frame->steps[0].call, CALL_RESTARTS, stub + STUB_CALL_END, sp,
                               exit->flags};
    return true;
}

bool stub_leave(pid_t tid, struct call_exit *exit, struct stub_step *step)
{
    const struct target target = {.pid = tid};
    struct stub_origin origin;
    if (exit->pc % sizeof(struct slot) != STUB_CALL_END ||
        !target_read(&target, exit->sp, step, sizeof *step) ||
        step->origin - exit->sp > sizeof(struct stub_frame) ||
        !target_read(&target, step->origin, &origin, sizeof origin) || origin.magic != MAGIC)
        return false;
    *exit = (struct call_exit){{.number = origin.number},
                               exit->result,
                               origin.pc,
                               step->origin + sizeof origin + STUB_RED_ZONE,
                               origin.flags};
    memcpy(exit->call.arguments, origin.arguments, sizeof origin.arguments);
    return true;
}
