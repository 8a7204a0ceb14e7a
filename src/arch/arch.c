#include "arch/arch.h"

#include <glib.h>

#include "arch/aarch64/aarch64.h"
#include "arch/x86_64/x86_64.h"

static const struct arch *const architectures[] = {&x86_64_arch, &aarch64_arch};

const struct arch *arch_named(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(architectures); i++)
        if (g_str_equal(name, architectures[i]->name))
            return architectures[i];
    return NULL;
}

const struct arch *arch_for_elf_machine(unsigned machine)
{
    for (size_t i = 0; i < G_N_ELEMENTS(architectures); i++)
        if (machine == architectures[i]->elf_machine)
            return architectures[i];
    return NULL;
}

const struct arch *arch_host(void)
{
#if defined(__x86_64__)
    return &x86_64_arch;
#elif defined(__aarch64__)
    return &aarch64_arch;
#else
#error "jitscope has no port to this architecture; docs/architecture.md lists what one needs"
#endif
}
