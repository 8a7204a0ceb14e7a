#include "arch/aarch64/encoding.h"
#include "base/binary/bytes.h"
#include "runtime/hotspot/code/shapes.h"
#include "runtime/pins.h"

static uint32_t word_at(const struct pins *pins, uint64_t address)
{
    struct cursor code = cursor_of(pins->bytes);
    cursor_bytes(&code, address - pins->address);
    return cursor_u32(&code);
}

/* A movz or an adrp, and the movk that follow it. */
static uint64_t constant_size(const struct pins *pins, uint64_t address)
{
    uint32_t movk = 0x72800000 | a64_rd(word_at(pins, address));
    uint64_t size = A64_SIZE;
    while (a64_is(word_at(pins, address + size), 0x7f80001f, movk))
        size += A64_SIZE;
    return size;
}

/* The barrier loads its guard from a word among the stubs, which are pinned whole. */
static uint64_t entry_guard(G_GNUC_UNUSED const struct pins *pins,
                            G_GNUC_UNUSED const struct hotspot_header *header)
{
    return 0;
}

const struct hotspot_shapes hotspot_shapes_aarch64 = {
    .entry = A64_SIZE,
    .inline_cache = 3 * A64_SIZE,
    .post_call_nop = 3 * A64_SIZE,
    .thread_register = 1U << 28,
    .heap_register = 1U << 27,
    .constant_size = constant_size,
    .entry_guard = entry_guard,
};
