/* Probes reach their thread's lane as gs:[rip+...]. See probe_layout.h. */
#include "cover/instrument/prober.h"

#include "arch/x86_64/decode.h"
#include "cover/instrument/jumps_x86_64.h"
#include "cover/instrument/probe_layout.h"

enum {
    RED_ZONE = 128,
};

static bool conflicts(const struct instruction *instruction, const uint8_t *bytes)
{
    const uint8_t gs_prefix = 0x65, segment_base_opcode = 0xae;
    struct x86_64_decoded decoded;
    if ((!memchr(bytes, gs_prefix, instruction->length) &&
         !memchr(bytes, segment_base_opcode, instruction->length)) ||
        !x86_64_decode_fully(bytes, instruction->length, &decoded))
        return false;
    return decoded.instruction.attributes & ZYDIS_ATTRIB_HAS_SEGMENT_GS ||
           decoded.instruction.mnemonic == ZYDIS_MNEMONIC_WRGSBASE;
}

#define INSERT(assembly, text) assembly_insert(assembly, text, sizeof(text) - 1)

/* `text` has a distance of four bytes at `offset`. */
#define REFER(assembly, text, offset, referent) \
    refer(assembly, (const uint8_t *)(text), sizeof(text) - 1, offset, referent)

static void refer(struct assembly *assembly, const uint8_t *bytes, size_t length, size_t offset,
                  struct referent referent)
{
    struct instruction_operand operand = {
        .kind = OPERAND_MEMORY, .is_relative = true, .offset = offset, .size = 4};
    assembly_insert_referring(assembly, (struct movable){bytes, length, &operand}, referent);
}

static void branch_if_unequal(struct assembly *assembly, struct referent target)
{
    struct instruction_operand operand = {
        .kind = OPERAND_TARGET, .is_relative = true, .offset = 1, .size = 1};
    assembly_insert_referring(assembly, (struct movable){(uint8_t[]){0x75, 0}, 2, &operand},
                              target);
}

static void mark(struct assembly *assembly, struct referent byte)
{
    REFER(assembly, "\x65\xc6\x05....\x01", 3, byte); /* mov byte ptr gs:[rip+byte], 1 */
}

static void count(struct assembly *assembly, struct referent counter, bool are_flags_live)
{
    if (are_flags_live) {
        INSERT(assembly, "\x48\x8d\x64\x24\x80"); /* lea rsp, [rsp-128] */
        assembly_shift_stack(assembly, RED_ZONE);
        INSERT(assembly, "\x50"); /* push rax */
        assembly_shift_stack(assembly, RED_ZONE + 8);
        INSERT(assembly, "\x9f\x0f\x90\xc0"); /* lahf; seto al */
    }
    REFER(assembly, PROBE_X86_64_INCREMENT "....", 5, counter);
    if (are_flags_live) {
        INSERT(assembly, "\x04\x7f\x9e\x58"); /* add al, 127; sahf; pop rax */
        assembly_shift_stack(assembly, RED_ZONE);
        INSERT(assembly, "\x48\x8d\xa4\x24\x80\0\0\0"); /* lea rsp, [rsp+128] */
        assembly_shift_stack(assembly, 0);
    }
}

/* The ABI leaves r11 free here, but a compiler that can see the callee does not keep to that. */
static void check_lane(struct assembly *assembly, struct referent lane, struct referent stranger)
{
    INSERT(assembly, "\x4c\x89\x5c\x24\xf8"           /* mov [rsp-8], r11 */
                     "\x64\x4c\x8b\x1c\x25\0\0\0\0"); /* mov r11, fs:0 */
    REFER(assembly, "\x65\x4c\x3b\x1d....", 4, lane); /* cmp r11, gs:[rip+lane] */
    INSERT(assembly, "\x4c\x8b\x5c\x24\xf8");         /* mov r11, [rsp-8] */
    branch_if_unequal(assembly, stranger);
}

static void check_binding(struct assembly *assembly, uint64_t slot, uint64_t function,
                          uint64_t stub)
{
    REFER(assembly, "\x4c\x8d\x1d....", 3, AT_ADDRESS(function)); /* lea r11, [rip+function] */
    REFER(assembly, "\x4c\x3b\x1d....", 3, AT_ADDRESS(slot));     /* cmp r11, [rip+slot] */
    branch_if_unequal(assembly, AT_ADDRESS(stub));
}

const struct prober x86_64_prober = {
    .segment_alignment = 4096,
    .fork_calls = {56, 57, 435},
    .landing = {0xf3, 0x0f, 0x1e, 0xfa}, /* endbr64 */
    .conflicts = conflicts,
    .trace_jump = x86_64_trace_jump,
    .redirect_load = x86_64_redirect_load,
    .mark = mark,
    .count = count,
    .check_lane = check_lane,
    .call_probe_code = assembly_call,
    .check_binding = check_binding,
};
