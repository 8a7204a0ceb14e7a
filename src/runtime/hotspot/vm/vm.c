#include "runtime/hotspot/vm/vm.h"

enum {
    MAX_EXTENT = 64 << 20,
    MAX_LABEL = 96,
    USUAL_SYMBOL = 192
};

GBytes *hotspot_copy_extent(const struct hotspot_vm *vm, struct extent extent)
{
    uint64_t size = extent.end - extent.start;
    if (size == 0 || size > MAX_EXTENT)
        return NULL;
    g_autofree void *bytes = g_malloc(size);
    if (!hotspot_copy(vm, extent.start, bytes, size))
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&bytes), size);
}

uint64_t hotspot_read_number(const struct hotspot_vm *vm, uint64_t address, size_t size)
{
    uint64_t value = 0;
    return size <= sizeof value && hotspot_copy(vm, address, &value, size) ? value : 0;
}

char *hotspot_read_label(const struct hotspot_vm *vm, uint64_t address)
{
    char text[MAX_LABEL];
    size_t size = address ? target_read_some(vm->target, address, text, sizeof text) : 0;
    size_t length = 0;
    while (length < size && g_ascii_isprint(text[length]))
        length++;
    return length > 0 && length < size && !text[length] ? g_strdup(text) : NULL;
}

/* Java spells a character above U+FFFF as two surrogates of three bytes each. */
static void join_surrogates(char *text)
{
    for (char *next = text; (next = strchr(next, 0xed)); next++) {
        const uint8_t *pair = (const uint8_t *)next;
        if (strnlen(next, 6) < 6 || pair[1] >> 4 != 0xa || pair[3] != 0xed || pair[4] >> 4 != 0xb)
            continue;
        gunichar high = (pair[1] & 0xf) << 6 | (pair[2] & 0x3f);
        gunichar low = (pair[4] & 0xf) << 6 | (pair[5] & 0x3f);
        int length = g_unichar_to_utf8(0x10000 + (high << 10 | low), next);
        memmove(next + length, next + 6, strlen(next + 6) + 1);
    }
}

char *hotspot_read_symbol(const struct hotspot_vm *vm, uint64_t symbol)
{
    uint8_t start[USUAL_SYMBOL];
    size_t size = symbol ? target_read_some(vm->target, symbol, start, sizeof start) : 0;
    struct cursor copy = cursor_over(start, size);
    uint16_t length = hotspot_get(copy, vm->layout.symbol_length);
    cursor_bytes(&copy, vm->layout.symbol_text.offset);
    const uint8_t *whole = cursor_bytes(&copy, length);

    g_autofree char *text = g_malloc0(length + 1);
    if (whole)
        memcpy(text, whole, length);
    else if (length)
        hotspot_copy(vm, symbol + vm->layout.symbol_text.offset, text, length);
    if (length == 0 || strlen(text) != length)
        return NULL;
    join_surrogates(text);
    return g_steal_pointer(&text);
}

char *hotspot_read_constant(const struct hotspot_vm *vm, uint64_t pool, uint16_t index)
{
    if (!pool || !index)
        return NULL;
    uint64_t slot = pool + vm->layout.size_of.pool + index * sizeof(uint64_t);
    return hotspot_read_symbol(vm, hotspot_read_word(vm, slot));
}

/* Pack200's UNSIGNED5, which from JDK 20 on leaves the byte 0 unused. */
uint32_t hotspot_next_number(const struct hotspot_vm *vm, struct cursor *stream)
{
    const unsigned first_continued = 192, excluded = vm->version >= 20;
    uint32_t sum = 0;
    for (unsigned i = 0; i < 5; i++) {
        unsigned byte = cursor_u8(stream);
        sum += (byte - excluded) << 6 * i;
        if (byte < first_continued)
            break;
    }
    return stream->failed ? 0 : sum;
}
