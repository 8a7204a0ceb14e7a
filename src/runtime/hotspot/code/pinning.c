#include "runtime/hotspot/code/pinning.h"

#include "arch/editing.h"
#include "base/binary/bytes.h"
#include "runtime/hotspot/code/relocations.h"
#include "runtime/hotspot/vm/settings.h"

enum {
    OLDEST_VERSION = 8,
    NEWEST_VERSION = 27,
    LONGEST_RETURN_POLL = 3, /* instructions */
};

struct pinner {
    const struct hotspot_walker *walker;
    const struct hotspot_shapes *shapes;
    struct hotspot_header header;
    struct pins *pins;
};

static struct instruction decode(const struct pinner *pinner, uint64_t address)
{
    struct instruction instruction;
    if (!pins_decode(pinner->pins, address, &instruction))
        instruction = (struct instruction){.length = 1, .flow = FLOW_TRAP};
    return instruction;
}

static uint64_t target_of(const struct instruction *instruction)
{
    const struct instruction_operand *operand = instruction_operand(instruction, OPERAND_TARGET);
    return operand ? operand->value : 0;
}

static void pin_return_poll(const struct pinner *pinner, uint64_t start)
{
    uint64_t end = start;
    struct instruction step = {0};
    for (int i = 0; i < LONGEST_RETURN_POLL && step.flow == FLOW_NEXT; i++, end += step.length)
        step = decode(pinner, end);
    pins_add_role(pinner->pins, PIN_ROLE_POLL, start, end - start);
}

/*
 * Where C1 meets a class that is not loaded, it leaves a jump to a stub, which holds the real
 * instruction, then its size and place in the two bytes before a call, then a jump back.
 */
static void pin_patch_site(const struct pinner *pinner, const struct instruction *call)
{
    const struct hotspot_blob *callee =
        hotspot_code_cache_find(pinner->walker->cache, target_of(call));
    if (!callee || !strstr(callee->code->function.name, "_patching"))
        return;
    struct cursor record = cursor_of(pinner->pins->bytes);
    cursor_bytes(&record, call->address - pinner->pins->address - 2);
    unsigned skipped = cursor_u8(&record), size = cursor_u8(&record);
    struct instruction back = decode(pinner, call->address + call->length);
    const char *reason = "filled in when its class is loaded";
    pins_add(pinner->pins, PIN_CHANGING, call->address - skipped - size,
             skipped + size + call->length + back.length, reason);
    pins_add(pinner->pins, PIN_CHANGING, target_of(&back), size, reason);
    pins_add(pinner->pins, PIN_ENTRY, target_of(&back) + size, 0, "after a site to fill in");
}

static void pin_relocation(const struct pinner *pinner, const struct hotspot_relocation *relocation)
{
    struct pins *pins = pinner->pins;
    const struct hotspot_shapes *shapes = pinner->shapes;
    uint64_t at = relocation->address;
    struct instruction instruction = decode(pinner, at);
    uint64_t constant_size =
        shapes->constant_size ? shapes->constant_size(pins, at) : instruction.length;
    switch (relocation->type) {
    case HOTSPOT_OBJECT:
        pins_add(pins, PIN_CHANGING, at, constant_size, "the collector updates this object");
        break;
    case HOTSPOT_METADATA:
        pins_add(pins, relocation->index ? PIN_SYMBOL : PIN_CHANGING, at, constant_size,
                 "the VM reads this constant");
        break;
    case HOTSPOT_VIRTUAL_CALL:
        pins_add(pins, PIN_CHANGING, at - shapes->inline_cache, shapes->inline_cache,
                 "inline cache");
        G_GNUC_FALLTHROUGH;
    case HOTSPOT_BOUND_CALL:
    case HOTSPOT_STATIC_CALL:
        pins_add(pins, PIN_CHANGING, at, instruction.length, "call");
        break;
    case HOTSPOT_RUNTIME_CALL:
        if (instruction.flow == FLOW_CALL)
            pin_patch_site(pinner, &instruction);
        G_GNUC_FALLTHROUGH;
    case HOTSPOT_EXTERNAL_WORD:
        pins_add(pins, PIN_SYMBOL, at, constant_size, "address in the VM");
        break;
    case HOTSPOT_POLL:
        pins_add_role(pins, PIN_ROLE_POLL, at, instruction.length);
        break;
    case HOTSPOT_RETURN_POLL:
        pin_return_poll(pinner, at);
        break;
    case HOTSPOT_POST_CALL_NOP:
        pins_add(pins, PIN_CHANGING, at, shapes->post_call_nop, "mark after a call");
        break;
    case HOTSPOT_ENTRY_GUARD:
    case HOTSPOT_COLLECTOR_BARRIER:
        pins_add(pins, PIN_CHANGING, at, instruction.length, "collector's barrier");
        break;
    default:
        break;
    }
}

static void pin_tables(const struct pinner *pinner)
{
    const struct hotspot_vm *vm = pinner->walker->vm;
    const struct hotspot_header *header = &pinner->header;
    struct pins *pins = pinner->pins;
    g_autoptr(GArray) checks = hotspot_null_checks_read(vm, header);
    for (size_t i = 0; i < checks->len; i++) {
        struct hotspot_null_check check = g_array_index(checks, struct hotspot_null_check, i);
        uint64_t at = pins->address + check.instruction;
        pins_add_role(pins, PIN_ROLE_IMPLICIT_CHECK, at, decode(pinner, at).length);
        pins_add(pins, PIN_ENTRY, pins->address + check.handler, 0, "an implicit check failed");
    }

    /* Each row is a bytecode index, an offset and a depth. */
    g_autoptr(GBytes) handlers = hotspot_copy_extent(vm, header->handlers);
    for (struct cursor rows = cursor_of(handlers); cursor_left(&rows) >= 12;) {
        struct cursor count = cursor_slice(&rows, 12);
        for (uint32_t left = cursor_u32(&count); left > 0 && !rows.failed; left--) {
            struct cursor row = cursor_slice(&rows, 12);
            cursor_u32(&row);
            pins_add(pins, PIN_ENTRY, pins->address + cursor_u32(&row), 0, "catches exceptions");
        }
    }

    g_autoptr(GBytes) constants =
        hotspot_copy_extent(vm, (struct extent){header->content, header->code.start});
    for (struct cursor words = cursor_of(constants); cursor_left(&words) >= sizeof(uint64_t);)
        pins_add(pins, PIN_ENTRY, cursor_u64(&words), 0, "case of a jump table");
}

/* It is a store far below the stack pointer, before the frame is built. */
static void pin_stack_check(const struct pinner *pinner)
{
    struct pins *pins = pinner->pins;
    const uint8_t *bytes = g_bytes_get_data(pins->bytes, NULL);
    struct instruction step;
    for (uint64_t at = pinner->header.verified_entry;
         at < pinner->header.frame_complete && pins_decode(pins, at, &step); at += step.length) {
        struct register_effect effect =
            arch_editing(pins->arch)->effect(bytes + (at - pins->address), step.length);
        if (step.flow != FLOW_NEXT || effect.written & 1U << pins->arch->stack_pointer)
            return;
        if (step.flags & INSTRUCTION_WRITES_MEMORY)
            pins_add_role(pins, PIN_ROLE_STACK_CHECK, at, step.length);
    }
}

/* The VM rewrites the first bytes to retire a method, and finds its entry barrier by counting. */
static void pin_ends(const struct pinner *pinner)
{
    const struct hotspot_header *header = &pinner->header;
    struct pins *pins = pinner->pins;
    uint64_t entry = header->verified_entry, start = header->code.start;
    uint64_t end = MAX(header->frame_complete, entry + pinner->shapes->entry);
    pins_add(pins, PIN_FIXED, start, end - start, "method entry");
    pins_add(pins, PIN_CHANGING, entry, pinner->shapes->entry, "method entry");
    uint64_t guard = pinner->shapes->entry_guard(pins, header);
    pins_add(pins, PIN_CHANGING, guard, decode(pinner, guard).length, "entry barrier");
    if (header->stubs)
        pins_add(pins, PIN_CHANGING, header->stubs, header->code.end - header->stubs, "stub");
}

static void check_vm(const struct hotspot_vm *vm, const struct hotspot_header *header,
                     struct pins *pins)
{
    if (vm->version < OLDEST_VERSION || vm->version > NEWEST_VERSION)
        pins_refuse(pins, "jitscope knows what JDK %d to %d depend on, and this is %u",
                    OLDEST_VERSION, NEWEST_VERSION, vm->version);
    if (!hotspot_flag_is_on(vm, "UseG1GC") && !hotspot_flag_is_on(vm, "UseParallelGC") &&
        !hotspot_flag_is_on(vm, "UseSerialGC") && !hotspot_flag_is_on(vm, "UseEpsilonGC"))
        pins_refuse(pins, "this JVM's collector reads and rewrites code while it runs; start java "
                          "with -XX:+UseG1GC, -XX:+UseParallelGC or -XX:+UseSerialGC");
    if (vm->uses_jvmci)
        pins_refuse(pins, "a JVMCI compiler keeps its own account of its code; use C1 or C2");
    if (header->level == 0)
        pins_refuse(pins, "it is one of the VM's stubs, not a method that C1 or C2 compiled");
}

void hotspot_pin(const struct hotspot_walker *walker, const struct hotspot_blob *blob,
                 struct pins *pins)
{
    struct pinner pinner = {walker, walker->frames->shapes, .pins = pins};
    if (!hotspot_header_read(walker->vm, blob->header.block, &pinner.header) ||
        !hotspot_header_same(&pinner.header, &blob->header)) {
        pins->is_superseded = true;
        pins_refuse(pins, "the VM has freed it");
        return;
    }
    check_vm(walker->vm, &pinner.header, pins);
    if (!pinner.header.compile_id)
        return;
    pins->is_superseded = !pinner.header.is_in_use;
    pins->advice = ", and start java with -Xbatch each time, so that it compiles alike";
    pins->knows_entries = true;
    pins->reserved_registers = pinner.shapes->thread_register;
    if (hotspot_flag_is_on(walker->vm, "UseCompressedOops"))
        pins->reserved_registers |= pinner.shapes->heap_register;
    if (hotspot_flag_is_on(walker->vm, "PreserveFramePointer"))
        pins->reserved_registers |= 1U << pins->arch->frame_pointer;

    pin_stack_check(&pinner);
    pin_ends(&pinner);
    pin_tables(&pinner);
    g_autoptr(GArray) relocations =
        hotspot_relocations_read(walker->vm, walker->frames, &pinner.header);
    if (relocations->len == 0)
        pins_refuse(pins, "its relocations cannot be read");
    for (size_t i = 0; i < relocations->len; i++)
        pin_relocation(&pinner, &g_array_index(relocations, struct hotspot_relocation, i));
}
