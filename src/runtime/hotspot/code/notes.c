#include "runtime/hotspot/code/notes.h"

#include "arch/instruction.h"
#include "base/binary/bytes.h"
#include "base/remarks.h"
#include "disasm/disasm.h"
#include "runtime/hotspot/code/relocations.h"
#include "runtime/hotspot/vm/names.h"

#define CLASS_PREFIX "class "

enum {
    MOST_NAMES = 1 << 16,
    CACHE_STUB_SIZE = 16,
};

struct writer {
    const struct hotspot_annotator *annotator;
    const struct hotspot_vm *vm;
    const struct hotspot_header *header;
    uint64_t seen; /* when the code was last seen */
    struct code *code;
    GHashTable *remarks; /* by address: code refers to the same few constants again and again */
};

static void note(const struct writer *writer, enum note_kind kind, uint64_t address,
                 const char *text)
{
    uint64_t offset = address - writer->code->address;
    if (text && offset < writer->code->size)
        code_add_note(writer->code, kind, offset, 0, text);
}

static bool decode(const struct writer *writer, uint64_t address, struct instruction *instruction)
{
    struct cursor bytes = cursor_of(writer->code->bytes);
    cursor_bytes(&bytes, address - writer->code->address);
    const struct instruction_set *set = writer->annotator->frames->arch->instruction_set;
    return set->decode(bytes.next, cursor_left(&bytes), address, instruction);
}

static uint64_t operand_at(const struct writer *writer, uint64_t address, enum operand_kind kind)
{
    struct instruction instruction;
    const struct instruction_operand *operand =
        decode(writer, address, &instruction) ? instruction_operand(&instruction, kind) : NULL;
    return operand ? operand->value : 0;
}

static char *name_class(const struct hotspot_vm *vm, uint64_t class)
{
    bool is_array = (int32_t)hotspot_read(vm, class, vm->layout.class_shape) < 0;
    if (!is_array && hotspot_read(vm, hotspot_read(vm, class, vm->layout.class_pool),
                                  vm->layout.pool_class) != class)
        return NULL;
    g_autofree char *name = hotspot_read_symbol(vm, hotspot_read(vm, class, vm->layout.class_name));
    return name && is_array == (name[0] == '[') ? hotspot_class_name(name) : NULL;
}

/* Nothing says which sort of metadata it is, but each sort has pointers that the others lack. */
static char *read_metadata_name(const struct writer *writer, uint64_t address)
{
    const struct hotspot_vm *vm = writer->vm;
    struct hotspot_methods *methods = writer->annotator->methods;
    const struct hotspot_method *method = hotspot_methods_find_referenced(
        methods, hotspot_read(vm, address, vm->layout.profile_method), writer->seen);
    if (method)
        return g_strconcat("profile of ", method->function.name, NULL);
    method = hotspot_methods_find_referenced(methods, address, writer->seen);
    if (method)
        return g_strconcat("method ", method->function.name, NULL);
    g_autofree char *class = name_class(vm, address);
    return class ? g_strconcat(CLASS_PREFIX, class, NULL) : NULL;
}

static const char *name_metadata(const struct writer *writer, uint64_t address)
{
    GHashTable *names = writer->annotator->names->by_address;
    char *name = g_hash_table_lookup(names, (void *)address);
    if (!name && (name = read_metadata_name(writer, address)))
        g_hash_table_insert(names, (void *)address, name);
    return name;
}

/* NULL unless a class is at the address. */
static const char *known_class(const struct writer *writer, uint64_t address)
{
    const char *name = address ? name_metadata(writer, address) : NULL;
    return name && g_str_has_prefix(name, CLASS_PREFIX) ? name + strlen(CLASS_PREFIX) : NULL;
}

static uint64_t slot_of(struct extent table, uint32_t index)
{
    uint64_t slot = table.start + (index - UINT64_C(1)) * sizeof slot;
    return index && slot < table.end ? slot : 0;
}

/* An object is named by its class alone: its content is the program's data. */
static char *name_object(const struct writer *writer, uint64_t object)
{
    const struct hotspot_vm *vm = writer->vm;
    const char *class =
        known_class(writer, hotspot_object_class(writer->annotator->objects, object));
    const char *mirrored = NULL;
    if (g_strcmp0(class, "java.lang.Class") == 0) {
        uint64_t slot = object + hotspot_read_static(vm, vm->layout.mirror_class);
        mirrored = known_class(writer, hotspot_read_word(vm, slot));
    }
    if (mirrored)
        return g_strconcat("object ", mirrored, ".class", NULL);
    return class ? g_strconcat("object of ", class, NULL) : g_strdup("object");
}

static void note_reference(const struct writer *writer, const struct hotspot_relocation *relocation)
{
    bool is_object = relocation->type == HOTSPOT_OBJECT;
    uint64_t slot =
        slot_of(is_object ? writer->header->oops : writer->header->metadata, relocation->index);
    uint64_t key = slot ? slot : operand_at(writer, relocation->address, OPERAND_IMMEDIATE);
    void *remark = NULL;
    if (key && !g_hash_table_lookup_extended(writer->remarks, (void *)key, NULL, &remark)) {
        if (is_object)
            remark = name_object(
                writer, slot ? hotspot_object_in_root(writer->annotator->objects, slot) : key);
        else
            remark =
                g_strdup(name_metadata(writer, slot ? hotspot_read_word(writer->vm, slot) : key));
        g_hash_table_insert(writer->remarks, (void *)key, remark);
    }
    note(writer, relocation->type == HOTSPOT_OBJECT ? NOTE_PINNED : NOTE_COMMENT,
         relocation->address, remark);
}

static void note_constant(const struct writer *writer, uint64_t address)
{
    struct instruction instruction;
    const struct instruction_operand *operand =
        decode(writer, address, &instruction) ? instruction_operand(&instruction, OPERAND_MEMORY)
                                              : NULL;
    if (!operand || !operand->is_float)
        return;
    uint64_t bits = hotspot_read_number(writer->vm, operand->value, operand->access_size);
    g_autofree char *text = disasm_float_text(bits, operand->access_size);
    note(writer, NOTE_COMMENT, address, text);
}

static void note_trap(const struct writer *writer, uint64_t call)
{
    const struct hotspot_layout *layout = &writer->vm->layout;
    struct cursor bytes = cursor_of(writer->code->bytes);
    struct cursor before = cursor_slice(&bytes, call - writer->code->address);
    int32_t request = writer->annotator->frames->trap_request(before);
    uint32_t bits = ~request;
    uint32_t action = bits % (1U << layout->trap_action_bits);
    uint32_t reason = (bits >> layout->trap_action_bits) % (1U << layout->trap_reason_bits);
    bool is_known = request < 0 && reason < HOTSPOT_TRAP_REASONS && action < HOTSPOT_TRAP_ACTIONS &&
                    layout->trap_reasons[reason] && layout->trap_actions[action];
    g_autofree char *text =
        is_known ? g_strdup_printf("uncommon trap: %s, %s", layout->trap_reasons[reason],
                                   layout->trap_actions[action])
                 : g_strdup("uncommon trap");
    note(writer, NOTE_COMMENT, call, text);
}

/* Before JDK 23, an inline cache that has changed leads through a stub until the next safepoint. */
static uint64_t follow_cache_stub(const struct writer *writer, uint64_t address)
{
    const struct instruction_set *set = writer->annotator->frames->arch->instruction_set;
    uint8_t bytes[CACHE_STUB_SIZE];
    struct instruction each;
    if (!hotspot_copy(writer->vm, address, bytes, sizeof bytes))
        return 0;
    for (size_t i = 0; set->decode(bytes + i, sizeof bytes - i, address + i, &each);
         i += each.length)
        if (each.flow == FLOW_JUMP && instruction_operand(&each, OPERAND_TARGET))
            return instruction_operand(&each, OPERAND_TARGET)->value;
    return 0;
}

static const char *meet_callee(const struct writer *writer, uint64_t target)
{
    const struct code *callee =
        target ? writer->annotator->meet_callee(writer->annotator->context, target) : NULL;
    return callee ? callee->function.name : "";
}

static void note_call(const struct writer *writer, uint64_t address)
{
    uint64_t target = operand_at(writer, address, OPERAND_TARGET);
    if (target - writer->code->address < writer->code->size)
        return;
    const char *callee = meet_callee(writer, target);
    if (g_str_equal(callee, "InlineCacheBuffer")) {
        target = follow_cache_stub(writer, target);
        callee = meet_callee(writer, target);
    }
    if (g_str_equal(callee, "UncommonTrapBlob"))
        note_trap(writer, address);
    if (!g_str_equal(callee, "vtable chunks"))
        return;
    /* Such a stub follows a struct that ends in which of the two it is. */
    bool is_vtable = hotspot_read_number(writer->vm, target - 2, 1);
    note(writer, NOTE_COMMENT, address,
         is_vtable ? REMARK_MEGAMORPHIC "through a vtable"
                   : REMARK_MEGAMORPHIC "through an itable");
}

static void note_relocation(const struct writer *writer,
                            const struct hotspot_relocation *relocation)
{
    static const char *const remarks[] = {
        [HOTSPOT_VIRTUAL_CALL] = "virtual call, through an inline cache",
        [HOTSPOT_BOUND_CALL] = "virtual call, with one target",
        [HOTSPOT_STATIC_CALL] = "static call",
        [HOTSPOT_STATIC_STUB] = "stub for a call into the interpreter",
        [HOTSPOT_POLL] = "safepoint poll",
        [HOTSPOT_RETURN_POLL] = "safepoint poll, on return",
        [HOTSPOT_COLLECTOR_BARRIER] = "collector's barrier",
    };
    if (relocation->type < G_N_ELEMENTS(remarks))
        note(writer, NOTE_PINNED, relocation->address, remarks[relocation->type]);
    if (relocation->type == HOTSPOT_OBJECT || relocation->type == HOTSPOT_METADATA)
        note_reference(writer, relocation);
    else if (relocation->type == HOTSPOT_SECTION_WORD)
        note_constant(writer, relocation->address);
    else if (relocation->type >= HOTSPOT_VIRTUAL_CALL && relocation->type <= HOTSPOT_RUNTIME_CALL)
        note_call(writer, relocation->address);
}

static void note_implicit_check(const struct writer *writer, uint64_t address)
{
    struct instruction instruction;
    bool is_division =
        decode(writer, address, &instruction) &&
        !(instruction.flags & (INSTRUCTION_READS_MEMORY | INSTRUCTION_WRITES_MEMORY));
    note(writer, NOTE_PINNED, address,
         is_division ? "implicit check for zero" : "implicit null check");
}

static void note_method(struct writer *writer)
{
    const struct hotspot_header *header = writer->header;
    if (header->verified_entry != header->code.start)
        note(writer, NOTE_LABEL, header->code.start, "entry that checks the receiver's class");
    if (header->is_osr)
        note(writer, NOTE_LABEL, header->osr_entry, "entry from a running loop (OSR)");
    else
        note(writer, NOTE_LABEL, header->verified_entry, "verified entry");
    note(writer, NOTE_LABEL, header->exception_handler, "exception handler");
    note(writer, NOTE_LABEL, header->deopt_handler, "deoptimisation handler");
    note(writer, NOTE_LABEL, header->handle_deopt_handler,
         "deoptimisation handler for method handles");

    g_autoptr(GHashTable) remarks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    writer->remarks = remarks;
    g_autoptr(GArray) relocations =
        hotspot_relocations_read(writer->vm, writer->annotator->frames, header);
    for (size_t i = 0; i < relocations->len; i++)
        note_relocation(writer, &g_array_index(relocations, struct hotspot_relocation, i));
    g_autoptr(GArray) checks = hotspot_null_checks_read(writer->vm, header);
    for (size_t i = 0; i < checks->len; i++) {
        uint32_t offset = g_array_index(checks, struct hotspot_null_check, i).instruction;
        note_implicit_check(writer, header->code.start + offset);
    }
}

/* A piece of the interpreter starts with a struct, and zeros up to its first instruction. */
static void note_codelet(const struct writer *writer)
{
    struct cursor bytes = cursor_of(writer->code->bytes);
    uint32_t size = writer->vm->layout.size_of.codelet;
    cursor_bytes(&bytes, size);
    while (cursor_u64(&bytes) == 0 && !bytes.failed)
        size += sizeof(uint64_t);
    code_add_note(writer->code, NOTE_DATA, 0, size, "codelet header");
}

static void drop_stale_names(const struct hotspot_annotator *annotator, uint64_t time)
{
    struct hotspot_metadata_names *names = annotator->names;
    if (names->by_address && g_hash_table_size(names->by_address) < MOST_NAMES &&
        !hotspot_history_may_free(annotator->history, HOTSPOT_UNTIL_UNLOADED, names->since, time))
        return;
    g_clear_pointer(&names->by_address, g_hash_table_unref);
    *names = (struct hotspot_metadata_names){g_hash_table_new_full(NULL, NULL, NULL, g_free), time};
}

void hotspot_notes_add(const struct hotspot_annotator *annotator, struct hotspot_blob *blob)
{
    struct writer writer = {annotator, annotator->vm, &blob->header, blob->presence.last_seen,
                            .code = blob->code};
    drop_stale_names(annotator, writer.seen);
    if (blob->header.compile_id)
        note_method(&writer);
    else if (hotspot_blob_is_interpreter(blob))
        note_codelet(&writer);
}
