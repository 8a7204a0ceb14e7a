/* A plug-in whose version is VERSION, and whose claims miss the address that they are about. */
#include <jitscope/plugin.h>

#ifndef VERSION
#define VERSION JITSCOPE_PLUGIN_VERSION
#endif

static void *recognize(const struct jitscope_process *process)
{
    return (void *)process;
}

static bool claim(void *state, uint64_t address, struct jitscope_claim *claim)
{
    (void)state;
    claim->start = address + 1;
    claim->size = UINT64_MAX;
    claim->name = "wrong";
    return true;
}

const struct jitscope_plugin jitscope_plugin = {VERSION, "odd", recognize, .claim = claim};
