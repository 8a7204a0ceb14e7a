#include "runtime/hotspot/compiler/traps.h"

#include <stdio.h>

#include "base/binary/bytes.h"

enum {
    WORD = sizeof(uint64_t),
    LOG_WORDS = 64, /* among which is the pointer to its lines */
    /* A line is a time, a thread, a pointer to its text, and the text. */
    TEXT_POINTER = 2 * WORD,
    TEXT = 3 * WORD,
    TEXT_SIZE = 256,
    STRIDE = TEXT + TEXT_SIZE,
    MOST_LINES = 1024,
};

static bool is_line(const struct hotspot_vm *vm, uint64_t address)
{
    return address && hotspot_read_word(vm, address + TEXT_POINTER) == address + TEXT;
}

static void find_lines(struct hotspot_traps *traps, const struct hotspot_vm *vm)
{
    if (!traps->has_looked)
        traps->variable = hotspot_locate(vm, "_ZN6Events15_deopt_messagesE");
    traps->has_looked = true;
    uint64_t log[LOG_WORDS];
    if (!hotspot_copy(vm, hotspot_read_word(vm, traps->variable), log, sizeof log))
        return;
    for (size_t i = 0; i < LOG_WORDS && !traps->lines; i++)
        traps->lines = is_line(vm, log[i]) ? log[i] : 0;
    while (traps->count < MOST_LINES && traps->lines &&
           is_line(vm, traps->lines + traps->count * STRIDE))
        traps->count++;
    traps->variable = 0;
}

static bool parse(struct cursor text, struct hotspot_trap *trap)
{
    char address[20];
    guint64 pc;
    if (sscanf(cursor_string(&text), "Uncommon trap: reason=%47s action=%31s pc=0x%19s",
               trap->reason, trap->action, address) != 3 ||
        !g_ascii_string_to_unsigned(address, 16, 1, UINT64_MAX, &pc, NULL))
        return false;
    trap->pc = pc;
    return true;
}

bool hotspot_traps_poll(struct hotspot_traps *traps, const struct hotspot_vm *vm, GArray *found)
{
    if (!traps->has_looked || traps->variable)
        find_lines(traps, vm);
    g_autoptr(GBytes) copy = hotspot_copy_extent(
        vm, (struct extent){traps->lines, traps->lines + traps->count * STRIDE});
    double known = traps->latest;
    size_t fresh = 0;
    for (struct cursor lines = cursor_of(copy); cursor_left(&lines);) {
        double time = 0;
        cursor_copy(&lines, &time, sizeof time);
        cursor_bytes(&lines, TEXT - sizeof time);
        struct cursor text = cursor_slice(&lines, TEXT_SIZE);
        struct hotspot_trap trap;
        if (!(time > known))
            continue;
        fresh++;
        traps->latest = MAX(traps->latest, time);
        if (parse(text, &trap))
            g_array_append_val(found, trap);
    }
    return fresh < traps->count;
}
