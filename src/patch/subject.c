#include "patch/subject.h"

#include "base/clock.h"
#include "code/elf/names.h"
#include "target/stop/blocked.h"
#include "target/stop/stopper.h"

enum {
    GLANCES = 16
};

static struct edit_record *find_edit(const struct target *target, const struct code *code)
{
    g_autoptr(GPtrArray) records = edit_records_list(target);
    for (size_t i = 0; i < records->len; i++) {
        const struct edit_record *record = records->pdata[i];
        if (record->address == code->address && record->original->len == code->size)
            return g_ptr_array_steal_index(records, i);
    }
    return NULL;
}

struct subject *subject_create(struct runtime_process *process, struct code *code)
{
    if (!code->address || !code->size || code->size > CODE_MAX_BYTES)
        return NULL;
    g_autofree uint8_t *live = g_malloc(code->size);
    if (!target_read(&process->target, code->address, live, code->size))
        return NULL;
    struct subject *subject = g_new(struct subject, 1);
    *subject =
        (struct subject){process, image_retain(code), .edit = find_edit(&process->target, code)};
    if (subject->edit)
        edit_record_overlay(subject->edit, subject->edit->original, live);
    code_complete(code, target_memory(&process->target));
    g_autoptr(GBytes) bytes = g_bytes_new_take(g_steal_pointer(&live), code->size);
    subject->pins = pins_find(process, arch_host(), code, bytes);
    return subject;
}

void subject_destroy(struct subject *subject)
{
    image_release(subject->code);
    pins_destroy(subject->pins);
    g_clear_pointer(&subject->edit, edit_record_destroy);
    g_free(subject);
}

static void destroy_subject(void *subject)
{
    subject_destroy(subject);
}

GPtrArray *subject_array_new(void)
{
    return g_ptr_array_new_with_free_func(destroy_subject);
}

const char *subject_tier(const struct code *code)
{
    return code->tier ?: code_kind_name(code->kind);
}

GPtrArray *subject_generated_code(const struct runtime_process *process)
{
    GPtrArray *codes = g_ptr_array_new_with_free_func(image_release);
    const struct range_map *map = process->space.codes->map;
    for (const struct range *range = range_map_next(map, 0); range;
         range = range_map_next(map, range->end)) {
        const struct code *code = range->value;
        /* What has lost some of its addresses is dead. */
        if (range->start == code->address && range->end - range->start == code->size)
            g_ptr_array_add(codes, image_retain(range->value));
    }
    return codes;
}

static struct code *place_native(const struct code *in_file, const struct mapping *mapping)
{
    struct code *code = code_create(CODE_NATIVE, in_file->address + mapping->bias, in_file->size);
    g_autofree char *file_name = g_path_get_basename(mapping->elf->path);
    code_set_function(code, in_file->function);
    code->module = g_intern_string(file_name);
    code->sources = source_table_copy_sources(in_file->sources);
    if (code->sources)
        g_array_append_vals(code->sources->positions, in_file->sources->positions->data,
                            in_file->sources->positions->len);
    return code;
}

GPtrArray *subject_native_code(const struct runtime_process *process, const char *pattern,
                               const char *file_name)
{
    GPtrArray *codes = g_ptr_array_new_with_free_func(image_release);
    const struct range_map *map = process->space.mappings->map;
    for (const struct range *range = range_map_next(map, 0); range;
         range = range_map_next(map, range->end)) {
        const struct mapping *mapping = range->value;
        g_autofree char *name = mapping->elf ? g_path_get_basename(mapping->elf->path) : NULL;
        if (!name || (file_name && !g_str_equal(name, file_name)))
            continue;
        g_autoptr(GArray) addresses = elf_names_search(mapping->elf, pattern);
        for (size_t i = 0; i < addresses->len; i++) {
            uint64_t address = g_array_index(addresses, uint64_t, i);
            if (address + mapping->bias - range->start < range->end - range->start &&
                !address_space_code(&process->space, address + mapping->bias))
                g_ptr_array_add(codes,
                                place_native(elf_names_function(mapping->elf, address), mapping));
        }
    }
    return codes;
}

/* 0 unless the thread is running. */
static uint64_t glance_at(pid_t pid, pid_t tid)
{
    struct stopper thread = {tid, .abi = arch_host()->call_abi};
    if (blocked_thread_state(pid, tid) != 'R' || stopper_interrupt(&thread, NULL) != STOPPER_DONE ||
        stopper_await(&thread, UINT64_MAX) != STOPPER_DONE)
        return 0;
    struct registers registers;
    arch_host()->registers_from_ptrace(thread.words, &registers);
    stopper_release(&thread);
    return registers.pc;
}

static void count_sightings(const GPtrArray *subjects, unsigned *sightings)
{
    pid_t pid = ((const struct subject *)subjects->pdata[0])->process->target.pid;
    g_autoptr(GArray) tids = target_threads(pid);
    for (size_t i = 0; i < tids->len; i++) {
        uint64_t pc = glance_at(pid, g_array_index(tids, pid_t, i));
        for (size_t j = 0; j < subjects->len; j++) {
            const struct subject *subject = subjects->pdata[j];
            sightings[j] += pc - subject->code->address < subject->code->size ||
                            (subject->edit && edit_record_has_detour_at(subject->edit, pc));
        }
    }
}

/* A version that was entered in the middle of a loop serves only that one call. */
static unsigned standing(const struct subject *subject)
{
    return !subject->pins->is_superseded << 3 | (subject->code->kind == CODE_OPTIMIZED) << 2 |
           !subject->pins->refusal << 1 | !strstr(subject_tier(subject->code), "OSR");
}

struct subject *subject_in_use(const GPtrArray *subjects)
{
    g_autofree unsigned *sightings = g_new0(unsigned, subjects->len);
    sigset_t mask = stopper_defer_suspension();
    for (int i = 0; i < GLANCES && subjects->len > 1; i++, g_usleep(MILLISECOND / MICROSECOND))
        count_sightings(subjects, sightings);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    size_t best = 0;
    for (size_t i = 1; i < subjects->len; i++) {
        const struct subject *subject = subjects->pdata[i], *rival = subjects->pdata[best];
        if (sightings[i] != sightings[best] ? sightings[i] > sightings[best]
            : standing(subject) != standing(rival)
                ? standing(subject) > standing(rival)
                : subject->code->load_time >= rival->code->load_time)
            best = i;
    }
    return subjects->pdata[best];
}
