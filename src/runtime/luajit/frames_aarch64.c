/*
 *     CFA -  8  return address            CFA - 96  x28 to x19
 *         - 16  x29, which points here        - 208 the interpreter's sp; a trace's is lower
 *
 * Neither the interpreter nor a trace touches x29, so one rule serves everywhere but in the
 * interpreter's prologues and epilogues, and in its helpers, which have no frame.
 */
#include <elf.h>

#include "arch/aarch64/aarch64.h"
#include "arch/aarch64/encoding.h"
#include "runtime/luajit/frames.h"

#define OPEN_FRAME 0xd10343ffU  /* sub sp, sp, #208 */
#define SET_FP 0x910303fdU      /* add x29, sp, #192 */
#define CLOSE_FRAME 0x910343ffU /* add sp, sp, #208 */
#define OPEN_EXIT 0xd10803ffU   /* sub sp, sp, #512 */
#define SAVE_LINK 0xf90003feU   /* str x30, [sp] */

enum {
    FRAME_SIZE = 208,
    FIRST_SAVED = 19,
    LAST_SAVED = 28,
    SAVES = 9, /* instructions, after SET_FP */
    LONGEST_HELPER = 64 * A64_SIZE,
    STUBS_HEAD = 3, /* SAVE_LINK; bl handler; mov w0, trace */
    MAX_EXITS = 1024,
};

static struct frame_rule frame_rule(void)
{
    struct frame_rule rule = aarch64_arch.frame_pointer_rule;
    rule.cfa_is_loose = false;
    for (int number = FIRST_SAVED; number <= LAST_SAVED; number++)
        frame_rule_save(&rule, number, -24 - 8 * (number - FIRST_SAVED));
    return rule;
}

static bool is_interpreter_rule(const struct frame_rule *rule)
{
    struct frame_rule own = frame_rule();
    return luajit_is_same_rule(rule, &own);
}

/* Outside the code it is 0. */
static uint32_t word_at(const struct code *code, uint64_t address)
{
    size_t size = 0;
    const uint8_t *bytes = code->bytes ? g_bytes_get_data(code->bytes, &size) : NULL;
    uint64_t offset = address - code->address;
    return offset < size && size - offset >= A64_SIZE ? a64_word(bytes + offset) : 0;
}

static bool find_exit_handler(const struct code *interpreter, struct luajit_extent *handler)
{
    *handler = (struct luajit_extent){0};
    for (uint64_t at = interpreter->address; at - interpreter->address < interpreter->size;
         at += A64_SIZE) {
        uint32_t word = word_at(interpreter, at);
        if (handler->start && a64_written_registers(word) >> AARCH64_SP) {
            handler->size = at + A64_SIZE - handler->start;
            return true;
        }
        if (word == OPEN_EXIT)
            handler->start = at;
    }
    return false;
}

/* Where the bl before this address goes, or 0. */
static uint64_t called_before(const struct target *target, uint64_t address)
{
    uint8_t bytes[ARCH_LONGEST_CALL];
    return target_read(target, address - sizeof bytes, bytes, sizeof bytes)
               ? aarch64_arch.call_target(bytes, address)
               : 0;
}

/* Each trace is followed by a head, and a bl to that head for each of its exits. */
static bool find_exit_stubs(const struct target *target, uint64_t address, uint64_t handler,
                            struct luajit_extent *stubs)
{
    address -= address % A64_SIZE;
    const uint64_t guesses[] = {called_before(target, address + A64_SIZE), address, address - 4,
                                address - 8};
    for (size_t i = 0; i < G_N_ELEMENTS(guesses); i++) {
        uint64_t head = guesses[i], count = STUBS_HEAD;
        uint32_t first;
        if (!target_read(target, head, &first, sizeof first) || first != SAVE_LINK ||
            called_before(target, head + 8) != handler)
            continue;
        while (count < MAX_EXITS && called_before(target, head + (count + 1) * A64_SIZE) == head)
            count++;
        *stubs = (struct luajit_extent){head, count * A64_SIZE};
        return address - head < stubs->size;
    }
    return false;
}

/* The link register is stale, unless its call went to the very routine that the pc is in. */
static bool is_in_helper(const struct unwind_walk *walk, const struct code *interpreter)
{
    uint64_t link, pc = unwind_current(walk)->pc;
    uint8_t call[ARCH_LONGEST_CALL];
    if (!registers_get(&walk->registers, AARCH64_LR, &link) ||
        memory_read(address_space_instructions(walk->space), link - sizeof call, call,
                    sizeof call) != sizeof call)
        return false;
    uint64_t at = aarch64_arch.call_target(call, link);
    if (at < interpreter->address || pc - at > LONGEST_HELPER)
        return false;
    /* What opens a frame is no helper, but the way in from C. */
    while (at < pc && word_at(interpreter, at) != OPEN_FRAME &&
           !a64_is(word_at(interpreter, at), 0xfe000000, 0xd6000000))
        at += A64_SIZE;
    return at == pc;
}

/* The rule at an instruction that builds or leaves the frame. */
static bool find_transition(const struct code *interpreter, uint64_t pc, struct frame_rule *rule)
{
    uint32_t last = word_at(interpreter, pc - A64_SIZE), word = word_at(interpreter, pc);
    *rule = aarch64_arch.entry_rule;
    if (word == OPEN_FRAME || last == CLOSE_FRAME ||
        (a64_is_landing(word) && word_at(interpreter, pc + A64_SIZE) == OPEN_FRAME))
        return true;
    rule->cfa_offset = FRAME_SIZE;
    if (last == OPEN_FRAME || word == SET_FP || word == CLOSE_FRAME)
        return true;
    frame_rule_save(rule, AARCH64_FP, -16);
    for (uint64_t done = 1; done <= SAVES; done++)
        if (word_at(interpreter, pc - done * A64_SIZE) == SET_FP)
            return true;
    return false;
}

static enum unwind_step step_interpreter(struct unwind_walk *walk, bool *in_frame, bool *in_helper)
{
    const struct code *interpreter = code_of(unwind_current(walk)->image);
    struct frame_rule rule;
    if (!walk->is_return && find_transition(interpreter, unwind_current(walk)->pc, &rule))
        return luajit_step_by(walk, rule);
    *in_helper = !walk->is_return && is_in_helper(walk, interpreter);
    *in_frame = !*in_helper;
    return luajit_step_by(walk, *in_frame ? frame_rule() : aarch64_arch.entry_rule);
}

static enum unwind_step step_exit(struct unwind_walk *walk)
{
    return luajit_step_by(walk, frame_rule());
}

static enum unwind_step step_trace(struct unwind_walk *walk,
                                   G_GNUC_UNUSED const struct luajit_trace *trace)
{
    return luajit_step_by(walk, frame_rule());
}

static enum unwind_step step_callback_stub(struct unwind_walk *walk)
{
    return luajit_step_by(walk, aarch64_arch.entry_rule);
}

const struct luajit_frames luajit_frames_aarch64 = {
    .elf_machine = EM_AARCH64,
    .dispatch_register = 22,
    .dispatch_distance = 4000, /* it holds the global state */
    .bytecode_register = 21,
    .base_register = 19,
    .frame_size = FRAME_SIZE,
    .previous_slot = 0,
    .results_slot = 40,
    .callback_entry_offset = 16,
    .is_interpreter_rule = is_interpreter_rule,
    .find_exit_handler = find_exit_handler,
    .find_exit_stubs = find_exit_stubs,
    .step_interpreter = step_interpreter,
    .step_trace = step_trace,
    .step_exit = step_exit,
    .step_callback_stub = step_callback_stub,
};
