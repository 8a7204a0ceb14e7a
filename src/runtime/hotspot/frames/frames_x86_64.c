/*
 * Compiled methods have frames of a fixed size and use rbp like any register. The interpreter and
 * most stubs chain theirs through rbp. The rest of this file is about the few instructions on the
 * way into and out of a frame, which it knows by their bytes.
 */
#include "arch/instruction.h"
#include "arch/x86_64/x86_64.h"
#include "base/binary/bytes.h"
#include "runtime/hotspot/frames/frames.h"

#define PUSH_RBP "\x55"
#define POP_RBP "\x5d"
#define MOV_RBP_RSP "\x48\x8b\xec"
#define ENTER PUSH_RBP MOV_RBP_RSP
#define LEAVE "\xc9"
#define RET "\xc3"
#define JA "\x0f\x87"
#define SUB_RSP_8 "\x48\x83\xec"        /* with one byte of immediate */
#define SUB_RSP_32 "\x48\x81\xec"       /* with four */
#define STORE_RBP_8 "\x48\x89\x6c\x24"  /* mov [rsp + one byte], rbp */
#define STORE_RBP_32 "\x48\x89\xac\x24" /* likewise */
#define BANG_STACK "\x89\x84\x24"       /* mov [rsp - far], eax */
#define POLL_ON_RETURN "\x49\x3b"       /* cmp rsp, [r15 + ...] */
#define PUSH_RAX "\x50"
#define PUSH_MINUS_ONE "\x68\xff\xff\xff\xff"
#define POP_RAX_LEA_R14 "\x58\x4c\x8d\x74"

enum {
    SENDER_SP = -8,
    METHOD = -24,
    BYTECODE = -64,
    LONGEST_EXIT = 160, /* from the interpreter's `leave` to its jump, when it throws */
};

/* The blob's bytes from one address up to another. */
static struct cursor code_between(const struct hotspot_search *search, uint64_t start, uint64_t end)
{
    const struct code *code = search->blob->code;
    struct cursor bytes = cursor_of(code->bytes);
    cursor_bytes(&bytes, start - code->address);
    return cursor_slice(&bytes, MIN(end - start, cursor_left(&bytes)));
}

static struct cursor code_at(const struct hotspot_search *search, uint64_t address)
{
    return code_between(search, address, UINT64_MAX);
}

/* Steps over the pattern if it comes next. */
static bool take(struct cursor *code, const char *pattern)
{
    size_t length = strlen(pattern);
    return cursor_left(code) >= length && memcmp(code->next, pattern, length) == 0 &&
           cursor_bytes(code, length);
}

static bool is_at(const struct hotspot_search *search, uint64_t address, const char *pattern)
{
    struct cursor code = code_at(search, address);
    return take(&code, pattern);
}

/* The address of the first match, or 0. */
static uint64_t find(const struct hotspot_search *search, uint64_t start, uint64_t end,
                     const char *pattern)
{
    struct cursor code = code_between(search, start, end);
    const uint8_t *match = memmem(code.next, cursor_left(&code), pattern, strlen(pattern));
    return match ? start + (match - code.next) : 0;
}

/* The number that follows the short or the long form of an instruction, or 0. */
static uint32_t operand_of(struct cursor code, const char *short_form, const char *long_form)
{
    return take(&code, short_form)  ? cursor_u8(&code)
           : take(&code, long_form) ? cursor_u32(&code)
                                    : 0;
}

/* The return address is `depth` bytes up the stack, and rbp is the caller's. */
static bool propose_bare(struct hotspot_search *search, uint64_t depth)
{
    uint64_t slot = search->sp + depth;
    return search->propose(search, (struct hotspot_link){.pc_slot = slot, .sp = slot + 8});
}

static bool has_popped_frame(const struct hotspot_search *search)
{
    uint64_t pc = search->pc;
    return is_at(search, pc, RET) || (is_at(search, pc, JA) && is_at(search, pc + 6, RET)) ||
           (is_at(search, pc, POLL_ON_RETURN) && is_at(search, pc - 1, POP_RBP));
}

static bool has_no_frame_yet(const struct hotspot_search *search)
{
    const struct hotspot_header *header = &search->blob->header;
    uint64_t pc = search->pc, end = header->frame_complete;
    bool is_in_call_stub = header->stubs && pc >= header->stubs &&
                           pc < (header->exception_handler ?: header->deopt_handler);
    return is_in_call_stub || is_at(search, pc, PUSH_RBP) ||
           (is_at(search, pc, BANG_STACK) && is_at(search, pc + 6, "\xff")) ||
           (pc < end && (find(search, pc, end, SUB_RSP_8) || find(search, pc, end, SUB_RSP_32)));
}

/* For an interrupted method, at the instructions where its frame is not at its full size. */
static bool propose_partial(struct hotspot_search *search)
{
    uint32_t size = search->blob->header.frame_size;
    struct cursor code = code_at(search, search->pc);
    uint32_t growth = operand_of(code, SUB_RSP_8, SUB_RSP_32);
    uint32_t rbp_slot = operand_of(code, STORE_RBP_8, STORE_RBP_32);
    if (is_at(search, search->pc, POP_RBP))
        return search->propose(search, hotspot_link_at(search->sp + 16));
    if (is_at(search, search->pc, MOV_RBP_RSP) || (growth && growth == size - 16))
        return propose_bare(search, 8);
    if (rbp_slot && rbp_slot == size - 16)
        return propose_bare(search, size - 8);
    return (size == 0 || growth == size - 8 || has_popped_frame(search) ||
            has_no_frame_yet(search)) &&
           propose_bare(search, 0);
}

static bool leave_method(struct hotspot_search *search)
{
    return (!search->walk->is_return && propose_partial(search)) ||
           hotspot_propose_sized(search, search->has_called_java) ||
           hotspot_propose_traced(search) || propose_bare(search, 0);
}

static bool propose_chained(struct hotspot_search *search)
{
    uint64_t start = search->blob->code->address;
    bool is_chained = is_at(search, start, ENTER) && search->pc >= start + strlen(ENTER) &&
                      !is_at(search, search->pc, RET);
    return is_chained && search->propose(search, hotspot_link_at(search->fp + 16));
}

/* It pushes a word of its own between the return address and rbp. */
static bool propose_entry_barrier(struct hotspot_search *search)
{
    uint64_t fp = search->fp;
    return is_at(search, search->blob->code->address, PUSH_MINUS_ONE) &&
           search->propose(search,
                           (struct hotspot_link){.pc_slot = fp + 16, .sp = fp + 24, .fp_slot = fp});
}

static bool leave_stub(struct hotspot_search *search)
{
    const struct hotspot_blob *blob = search->blob;
    if (search->walk->is_return && search->pc == search->call_stub_return) {
        struct hotspot_link link = hotspot_link_at(search->fp + 16);
        link.is_certain = true;
        return search->propose(search, link);
    }
    if (search->walk->is_return && hotspot_propose_sized(search, false))
        return true;
    return (blob->type == HOTSPOT_DISPATCH && propose_bare(search, 0)) || propose_chained(search) ||
           propose_entry_barrier(search) || hotspot_propose_traced(search) ||
           hotspot_propose_sized(search, false) || propose_bare(search, 0) ||
           propose_bare(search, 8);
}

/* It lifts the return address into rax to move the arguments, and keeps the caller's rsp in r13. */
static bool leave_adapter(struct hotspot_search *search)
{
    uint64_t sp = search->sp, rax = hotspot_register(search, X86_64_RAX),
             r13 = hotspot_register(search, X86_64_R13);
    const struct hotspot_link links[] = {
        {.pc_slot = sp, .sp = sp + 8}, {.pc_slot = sp, .sp = r13},      {.pc = rax, .sp = r13},
        {.pc = rax, .sp = sp},         {.pc_slot = r13, .sp = r13 + 8},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(links); i++)
        if (search->propose(search, links[i]))
            return true;
    return hotspot_propose_traced(search);
}

/* Interpreted methods end in `leave; pop RETURN; mov rsp, SENDER; ...; jmp`. */
struct exit {
    uint64_t pop, move; /* addresses */
    unsigned return_register, sender_register;
};

static unsigned register_numbered(unsigned encoding)
{
    static const uint8_t first_eight[] = {X86_64_RAX, X86_64_RCX, X86_64_RDX, X86_64_RBX,
                                          X86_64_RSP, X86_64_RBP, X86_64_RSI, X86_64_RDI};
    return encoding < 8 ? first_eight[encoding] : encoding;
}

static bool parse_exit(const struct hotspot_search *search, uint64_t after_leave, struct exit *exit)
{
    const char *const clear_flag = "\x41\xc6\x87"; /* mov byte [r15 + ...], 0, from JDK 25 on */
    exit->pop = after_leave + (is_at(search, after_leave, clear_flag) ? 8 : 0);
    struct cursor code = code_at(search, exit->pop);
    bool is_high = take(&code, "\x41");
    uint8_t pop = cursor_u8(&code), prefix = cursor_u8(&code);
    uint8_t move = cursor_u8(&code), operands = cursor_u8(&code);
    exit->move = exit->pop + is_high + 1;
    exit->return_register = register_numbered(is_high * 8 + (pop & 7));
    exit->sender_register = register_numbered((prefix & 1) * 8 + (operands & 7));
    return (pop & ~7) == 0x58 && (prefix & ~1) == 0x48 && move == 0x8b && (operands & ~7) == 0xe0;
}

static bool runs_on_to_pc(const struct hotspot_search *search, uint64_t address)
{
    struct instruction instruction;
    for (; address < search->pc; address += instruction.length) {
        struct cursor code = code_at(search, address);
        if (!x86_64_instruction_set.decode(code.next, cursor_left(&code), address, &instruction) ||
            (instruction.flow == FLOW_JUMP && !instruction_operand(&instruction, OPERAND_TARGET)))
            return false;
    }
    return true;
}

static bool find_exit(const struct hotspot_search *search, struct exit *exit)
{
    uint64_t at = MAX(search->blob->code->address, search->pc - LONGEST_EXIT);
    while ((at = find(search, at, search->pc, LEAVE)))
        if (parse_exit(search, ++at, exit) && runs_on_to_pc(search, exit->move))
            return true;
    return false;
}

static bool leave_after_exit(struct hotspot_search *search, const struct exit *exit)
{
    struct hotspot_link link = {.sp = hotspot_register(search, exit->sender_register)};
    if (search->pc <= exit->pop)
        link.pc_slot = search->sp;
    else
        link.pc = hotspot_register(search, exit->return_register);
    if (search->propose(search, link))
        return true;
    /* One that throws has pushed the exception, the return address, and perhaps a word to align. */
    for (uint64_t slot = search->sp; slot <= search->sp + 8; slot += 8)
        if (search->propose(search, (struct hotspot_link){.pc_slot = slot, .sp = slot + 16}))
            return true;
    return false;
}

/* The entry lifts the return address to make room for locals, and then pushes it back. */
static bool leave_before_entry(struct hotspot_search *search, uint64_t push)
{
    uint64_t pop = find(search, search->blob->code->address, push, POP_RAX_LEA_R14);
    struct hotspot_link link = {.sp = hotspot_register(search, X86_64_R13)};
    if (search->pc > pop && search->pc <= push)
        link.pc = hotspot_register(search, X86_64_RAX);
    else
        link.pc_slot = search->sp + (search->pc == push + strlen(PUSH_RAX PUSH_RBP) ? 8 : 0);
    search->activation = HOTSPOT_METHOD_IN_REGISTER;
    return search->propose(search, link);
}

static bool leave_interpreter(struct hotspot_search *search)
{
    const struct hotspot_blob *blob = search->blob;
    bool is_return = search->walk->is_return;
    if (blob->type == HOTSPOT_METHOD_ENTRY) {
        uint64_t push = find(search, blob->code->address, UINT64_MAX, PUSH_RAX ENTER);
        if (!push) /* an intrinsic, which needs no frame */
            return leave_adapter(search) || propose_bare(search, 16);
        if (search->pc < push + strlen(PUSH_RAX ENTER))
            return leave_before_entry(search, push);
    }
    struct exit exit;
    if ((!is_return || blob->type == HOTSPOT_THROWING) && find_exit(search, &exit))
        return leave_after_exit(search, &exit);

    struct hotspot_link link = hotspot_link_at(search->fp + 16);
    if (search->fp == search->sp)
        link.sp = hotspot_register(search, X86_64_R13);
    else if (search->fp < search->sp ||
             !unwind_read(search->walk, search->fp + SENDER_SP, &link.sp))
        return false;
    search->activation = search->fp + search->bytecode_offset >= search->sp ? HOTSPOT_FRAME_BUILT
                         : search->fp + METHOD >= search->sp ? HOTSPOT_METHOD_IN_FRAME
                                                             : HOTSPOT_METHOD_IN_REGISTER;
    link.is_certain = true;
    return search->propose(search, link);
}

static unsigned relocation_format_bits(unsigned version)
{
    return version >= 21 ? 3 : 2;
}

/* It is the last `mov esi, NEGATIVE`; spills and padding may come between that and the call. */
static int32_t trap_request(struct cursor before_call)
{
    const size_t length = 5, reach = 64, size = cursor_left(&before_call);
    for (size_t back = length; back <= MIN(size, reach); back++) {
        struct cursor code = cursor_over(before_call.end - back, length);
        int32_t request = take(&code, "\xbe") ? (int32_t)cursor_u32(&code) : 0;
        if (request < 0 && request >= INT16_MIN)
            return request;
    }
    return 0;
}

const struct hotspot_frames hotspot_frames_x86_64 = {
    .arch = &x86_64_arch,
    .shapes = &hotspot_shapes_x86_64,
    .leave_method = leave_method,
    .leave_interpreter = leave_interpreter,
    .leave_adapter = leave_adapter,
    .leave_stub = leave_stub,
    .method_register = X86_64_RBX,
    .bytecode_register = X86_64_R13,
    .sender_sp_offset = SENDER_SP,
    .method_offset = METHOD,
    .bytecode_offset = BYTECODE,
    .relocation_format_bits = relocation_format_bits,
    .trap_request = trap_request,
};
