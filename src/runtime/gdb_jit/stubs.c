#include "runtime/gdb_jit/stubs.h"

#include "runtime/gdb_jit/functions.h"

enum {
    STUB_SIZE = 6
};

static const char stub_tier[] = "call stub";

void gdb_jit_stub_publish(struct runtime_process *process, uint64_t address)
{
    uint8_t bytes[STUB_SIZE];
    uint64_t slot, destination;
    if (!target_read(&process->target, address, bytes, sizeof bytes) ||
        !(slot = arch_host()->plt_slot(bytes, sizeof bytes, address)) ||
        !target_read(&process->target, slot, &destination, sizeof destination) ||
        !address_space_mapping(&process->space, destination))
        return;
    const struct code *callee = address_space_code(&process->space, destination);
    g_autofree char *name = callee && callee->address == destination
                                ? g_strconcat(callee->function.name, "@stub", NULL)
                                : g_strdup("[call stub]");
    AUTO(code) stub = code_create(CODE_STUB, address, sizeof bytes);
    code_set_function(stub, (struct function_name){.name = name});
    stub->module = GDB_JIT_MODULE;
    stub->tier = stub_tier;
    stub->load_time = process->time;
    stub->bytes = g_bytes_new(bytes, sizeof bytes);
    runtime_publish(process, stub);
}

enum unwind_step gdb_jit_stub_step(struct unwind_walk *walk)
{
    struct registers caller;
    if (code_of(unwind_current(walk)->image)->tier != stub_tier ||
        !unwind_apply_rule(walk, &walk->arch->entry_rule, &caller) ||
        !unwind_follows_call(walk, caller.pc))
        return UNWIND_DECLINED;
    return unwind_return_to(walk, &caller);
}
