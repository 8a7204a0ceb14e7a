#include "runtime/luajit/aborts.h"

#include "base/clock.h"
#include "runtime/luajit/layout.h"

#define INTERVAL (50 * MILLISECOND)

enum {
    SEARCHED_SIZE = 4096, /* the compiler's state ends with them, just below the dispatch table */
    SMALLEST_PENALTY = 72,
    MOST_MARKED = 1 << 14,
};

/* HotPenalty */
struct penalty {
    uint64_t bytecode;
    uint16_t value, reason;
    uint32_t padding;
};

/* LuaJIT's TraceError. */
static const char *const reasons[] = {
    "error thrown or hook called during recording",
    "trace too short",
    "trace too long",
    "trace too deep",
    "too many snapshots",
    "blacklisted",
    "retry recording",
    "NYI: bytecode",
    "leaving loop in root trace",
    "inner loop in root trace",
    "loop unroll limit reached",
    "bad argument type",
    "JIT compilation disabled for function",
    "call unroll limit reached",
    "down-recursion, restarting",
    "NYI: unsupported variant of FastFunc",
    "NYI: return to lower frame",
    "store with nil or NaN key",
    "missing metamethod",
    "looping index lookup",
    "NYI: mixed sparse/dense table",
    "symbol not in cache",
    "NYI: unsupported C type conversion",
    "NYI: unsupported C function type",
    "guard would always fail",
    "too many PHIs",
    "persistent type instability",
    "failed to allocate mcode memory",
    "machine code too long",
    "hit mcode limit",
    "too many spill slots",
    "inconsistent register allocation",
    "NYI: cannot assemble IR instruction",
    "NYI: PHI shuffling too complex",
    "NYI: register coalescing too complex",
};

/* FORL, ITERL, LOOP, FUNCF and FUNCV. The next opcode is the same without a hot counter. */
static const uint8_t counting_opcodes[] = {79, 82, 85, 89, 92};

void luajit_aborts_add(struct luajit_aborts *aborts, uint64_t dispatch)
{
    for (size_t i = 0; i < aborts->count; i++)
        if (aborts->dispatch_tables[i] == dispatch)
            return;
    if (aborts->count < LUAJIT_MOST_COMPILERS)
        aborts->dispatch_tables[aborts->count++] = dispatch;
}

static void mark(struct luajit_aborts *aborts, struct runtime_process *process,
                 struct luajit_functions *functions, struct penalty penalty)
{
    uint8_t opcode;
    if (!target_read(&process->target, penalty.bytecode, &opcode, sizeof opcode))
        return;
    bool is_blacklisted = memchr(counting_opcodes, opcode - 1, sizeof counting_opcodes);
    uint32_t state = (uint32_t)(penalty.reason + 1) << 1 | is_blacklisted;
    struct luajit_place place;
    /* With any other opcode it has been compiled after all. */
    if ((!is_blacklisted && !memchr(counting_opcodes, opcode, sizeof counting_opcodes)) ||
        id_table_get(&aborts->marked, penalty.bytecode, 0) == state ||
        aborts->marked.count >= MOST_MARKED ||
        !luajit_functions_locate(functions, penalty.bytecode, &place))
        return;
    *id_table_slot(&aborts->marked, penalty.bytecode, 0) = state;
    g_autofree char *detail =
        g_strconcat(reasons[penalty.reason], is_blacklisted ? "; now blacklisted" : "", NULL);
    code_complete(place.function, (struct memory){0});
    runtime_mark(process, &(struct runtime_marker){MARKER_ABORTED, clock_now(), .count = 1,
                                                   .code = place.function, .detail = detail,
                                                   .has_offset = true, .offset = place.index});
}

void luajit_aborts_poll(struct luajit_aborts *aborts, struct runtime_process *process,
                        struct luajit_functions *functions)
{
    if (aborts->count == 0 || clock_now() < aborts->next_poll)
        return;
    aborts->next_poll = clock_now() + INTERVAL;
    while (aborts->count > 0) {
        uint8_t state[SEARCHED_SIZE];
        uint64_t start =
            aborts->dispatch_tables[--aborts->count] / sizeof start * sizeof start - sizeof state;
        size_t size = target_read_some(&process->target, start, state, sizeof state);
        struct penalty penalty;
        for (size_t at = 0; at + sizeof penalty <= size; at += sizeof start) {
            memcpy(&penalty, state + at, sizeof penalty);
            if (penalty.bytecode > UINT16_MAX && penalty.bytecode % LUAJIT_INSTRUCTION_SIZE == 0 &&
                !penalty.padding && penalty.value >= SMALLEST_PENALTY &&
                penalty.reason < G_N_ELEMENTS(reasons))
                mark(aborts, process, functions, penalty);
        }
    }
}

void luajit_aborts_clear(struct luajit_aborts *aborts)
{
    id_table_clear(&aborts->marked);
}
