#include "runtime/hotspot/allocations/heap_sampler.h"

#include <errno.h>
#include <math.h>

#include "base/error.h"

#define AGENT_CURE "load any JVMTI agent into it first, as 'jcmd PID JFR.start' does"

enum {
    PHASE_LIVE = 4,
    LOGARITHMS = 1024,
    SAMPLED_OBJECT_ALLOC = 86, /* JVMTI's number for the event */
};

bool heap_sampler_find_symbols(struct elf_image *library, struct heap_sampler_symbols *symbols,
                               GError **error)
{
    const struct {
        uint64_t *address;
        const char *name;
    } wanted[] = {
        {&symbols->phase, "_ZN12JvmtiEnvBase6_phaseE"},
        {&symbols->agents, "_ZN12JvmtiEnvBase17_head_environmentE"},
        {&symbols->agents_events, "_ZN20JvmtiEventController31_universal_global_event_enabledE"},
        {&symbols->is_on, "_ZN11JvmtiExport33_should_post_sampled_object_allocE"},
        {&symbols->interval, "_ZN17ThreadHeapSampler18_sampling_intervalE"},
        {&symbols->post, "_ZN11JvmtiExport25post_sampled_object_allocEP10JavaThreadP7oopDesc"},
        {&symbols->allocate, "_ZNK12MemAllocator8allocateEv"},
    };
    if (!elf_section_named(library->elf, ".symtab", NULL))
        return error_set(error,
                         "%s is stripped of its symbols; use a JDK that keeps them, as "
                         "those of Debian and Temurin do",
                         library->path);
    for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++)
        if (!(*wanted[i].address = elf_image_locate(library, 0, wanted[i].name)))
            return error_set(error,
                             "%s has no heap sampler that jitscope knows; use JDK 11 or later",
                             library->path);
    if ((symbols->is_enabled = elf_image_locate(library, 0, "_ZN17ThreadHeapSampler8_enabledE"))) {
        symbols->logarithms = elf_image_locate(library, 0, "_ZL9log_table");
        symbols->has_logarithms = elf_image_locate(library, 0, "_ZL21log_table_initialized");
        if (!symbols->logarithms || !symbols->has_logarithms)
            return error_set(error,
                             "%s lacks its local symbols; use another build, or JDK 17 or later",
                             library->path);
    }
    if (!hotspot_exit_fix_find(library, &symbols->exit_fix))
        symbols->exit_fix.address = 0;
    return true;
}

static uint64_t read_variable(const struct heap_sampler *sampler, uint64_t address, size_t size)
{
    return hotspot_read_number(sampler->vm, sampler->vm->bias + address, size);
}

static bool write_variable(const struct heap_sampler *sampler, uint64_t address, uint32_t value,
                           size_t size)
{
    return target_write(sampler->vm->target, sampler->vm->bias + address, &value, size);
}

/* We run behind the process, whose id may by now be another program's. */
static bool is_live(const struct heap_sampler *sampler)
{
    const struct hotspot_vm *vm = sampler->vm;
    return vm->call_stub_return &&
           hotspot_read_static(vm, vm->layout.call_stub_return) == vm->call_stub_return &&
           read_variable(sampler, sampler->symbols.phase, sizeof(uint32_t)) == PHASE_LIVE;
}

/* The bits start at the VM's own events, of which virtual threads have brought two more. */
static bool is_wanted_by_agent(const struct heap_sampler *sampler)
{
    unsigned first_event = sampler->vm->version >= 19 ? 47 : 49;
    return read_variable(sampler, sampler->symbols.agents_events, sizeof(uint64_t)) >>
               (SAMPLED_OBJECT_ALLOC - first_event) &
           1;
}

static bool make_exits_safe(const struct heap_sampler *sampler, GError **error)
{
    const struct hotspot_vm *vm = sampler->vm;
    struct hotspot_exit_fix fix = sampler->symbols.exit_fix;
    if (read_variable(sampler, sampler->symbols.agents, sizeof(uint64_t)))
        return true;
    if (!fix.address)
        return error_set(error,
                         "this build of the JVM would leak a little for each thread; " AGENT_CURE);
    return target_force_write(vm->target, vm->bias + fix.address, &fix.byte, 1) ||
           (is_live(sampler) &&
            error_set(error, "we may not write to the JVM's code (%s); " AGENT_CURE,
                      g_strerror(errno)));
}

/*
 * JDK 11 has a second switch. An agent that may sample turns it on, after filling the table that
 * the random distances come from, and then both are that agent's.
 */
static void set_enabled(const struct heap_sampler *sampler, bool is_on)
{
    const struct heap_sampler_symbols *symbols = &sampler->symbols;
    if (!symbols->is_enabled ||
        read_variable(sampler, symbols->is_enabled, sizeof(uint32_t)) == is_on ||
        (!is_on && read_variable(sampler, symbols->has_logarithms, 1)))
        return;
    double table[LOGARITHMS];
    for (size_t i = 0; i < LOGARITHMS; i++)
        table[i] = log2(1 + ((double)i + 0.5) / LOGARITHMS);
    if (!is_on || target_write(sampler->vm->target, sampler->vm->bias + symbols->logarithms, table,
                               sizeof table))
        write_variable(sampler, symbols->is_enabled, is_on, sizeof(uint32_t));
}

static bool set_on(struct heap_sampler *sampler, bool is_on, GError **error)
{
    sampler->has_turned_on = is_on;
    set_enabled(sampler, is_on);
    return read_variable(sampler, sampler->symbols.is_on, 1) == is_on ||
           write_variable(sampler, sampler->symbols.is_on, is_on, 1) ||
           (errno != ESRCH && error_set_errno(error, "we may not write to the JVM's memory"));
}

uint64_t heap_sampler_set_interval(struct heap_sampler *sampler, uint64_t bytes, GError **error)
{
    if ((!bytes && !sampler->has_turned_on) || !is_live(sampler))
        return 0;
    uint32_t now = read_variable(sampler, sampler->symbols.interval, sizeof now);
    if (!sampler->has_begun) {
        if (!make_exits_safe(sampler, error))
            return 0;
        sampler->first_interval = sampler->last_interval = now;
        sampler->has_begun = true;
    }
    sampler->is_shared |= now != sampler->last_interval;
    /* An interval of 0 samples every object. */
    if (is_wanted_by_agent(sampler))
        return bytes ? MAX(now, 1) : 0;
    uint32_t wanted = bytes ? MIN(bytes, INT32_MAX) : sampler->first_interval;
    if (!sampler->is_shared && wanted != now &&
        write_variable(sampler, sampler->symbols.interval, wanted, sizeof wanted))
        now = sampler->last_interval = wanted;
    return set_on(sampler, bytes, error) && bytes ? MAX(now, 1) : 0;
}
