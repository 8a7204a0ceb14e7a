#include "arch/x86_64/x86_64.h"
#include "base/binary/bytes.h"
#include "runtime/hotspot/code/shapes.h"
#include "runtime/pins.h"

#define COMPARE_THREAD_WORD "\x41\x81\x7f" /* cmp dword ptr [r15 + one byte], four bytes */

static uint64_t entry_guard(const struct pins *pins, const struct hotspot_header *header)
{
    struct cursor code = cursor_of(pins->bytes);
    struct cursor prologue = cursor_slice(&code, header->frame_complete - pins->address);
    const uint8_t *guard = memmem(prologue.next, cursor_left(&prologue), COMPARE_THREAD_WORD,
                                  strlen(COMPARE_THREAD_WORD));
    return guard ? pins->address + (guard - prologue.next) : 0;
}

const struct hotspot_shapes hotspot_shapes_x86_64 = {
    .entry = 5,
    .inline_cache = 10,
    .post_call_nop = 8,
    .thread_register = 1U << X86_64_R15,
    .heap_register = 1U << X86_64_R12,
    .entry_guard = entry_guard,
};
