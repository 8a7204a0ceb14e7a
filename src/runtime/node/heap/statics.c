#include "runtime/node/heap/statics.h"

#include "code/elf/parts.h"

struct section {
    uint64_t address;
    const char *bytes;
    size_t size;
};

static struct section section_named(const struct v8 *v8, const char *name)
{
    GElf_Shdr header;
    const Elf_Data *data = elf_rawdata(elf_section_named(v8->engine->elf, name, &header), NULL);
    return data && data->d_buf ? (struct section){header.sh_addr, data->d_buf, data->d_size}
                               : (struct section){.bytes = ""};
}

static uint64_t find_word(struct section section, uint64_t word)
{
    for (size_t at = -section.address % V8_WORD; at + V8_WORD <= section.size; at += V8_WORD)
        if (memcmp(section.bytes + at, &word, V8_WORD) == 0)
            return section.address + at;
    return 0;
}

/* The loader fills in pointers, so those of a file that it may place anywhere are read live. */
static uint64_t find_pointer(const struct v8 *v8, uint64_t target)
{
    const char *const names[] = {".data.rel.ro", ".data"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        struct section section = section_named(v8, names[i]);
        section.address += v8->bias;
        g_autoptr(GBytes) live = v8_copy(v8, section.address, section.size);
        section.bytes = live ? g_bytes_get_data(live, NULL) : NULL;
        uint64_t found = live ? find_word(section, target) : 0;
        if (found)
            return found;
    }
    return v8->bias ? 0 : find_word(section_named(v8, ".rodata"), target);
}

uint64_t v8_find_pointer_to(const struct v8 *v8, const char *text)
{
    const int most_copies = 8;
    struct section data = section_named(v8, ".rodata");
    const char *copy = data.bytes, *end = data.bytes + data.size;
    for (int i = 0; i < most_copies && (copy = memmem(copy, end - copy, text, strlen(text) + 1));
         i++, copy++) {
        uint64_t pointer = find_pointer(v8, v8->bias + data.address + (copy - data.bytes));
        if (pointer)
            return pointer;
    }
    return 0;
}

const char *v8_static_string(const struct v8 *v8, uint64_t address)
{
    struct section data = section_named(v8, ".rodata");
    uint64_t offset = address - v8->bias - data.address;
    bool is_whole = offset < data.size && memchr(data.bytes + offset, 0, data.size - offset);
    return is_whole ? data.bytes + offset : NULL;
}

GBytes *v8_static_bytes(const struct v8 *v8, uint64_t address, size_t size)
{
    struct section text = section_named(v8, ".text");
    uint64_t offset = address - text.address;
    if (offset > text.size || size > text.size - offset)
        return NULL;
    return g_bytes_new_with_free_func(text.bytes + offset, size, image_release,
                                      image_retain(v8->engine));
}

uint64_t v8_find_static_code(const struct v8 *v8, const void *bytes, size_t size)
{
    struct section text = section_named(v8, ".text");
    const char *found = memmem(text.bytes, text.size, bytes, size);
    return found ? text.address + (found - text.bytes) : 0;
}

static struct v8_bytecode_sizes search_sizes(const struct v8 *v8)
{
    /* Four prefixes come first, and then breakpoints with none, one, two and three registers. */
    static const uint8_t starts[3][8] = {
        {1, 1, 1, 1, 1, 2, 3, 4}, {1, 1, 1, 1, 1, 3, 5, 7}, {1, 1, 1, 1, 1, 5, 9, 13}};
    const size_t most = 256, size = sizeof starts[0];
    struct section data = section_named(v8, ".rodata");
    const char *last = memmem(data.bytes, data.size, starts[2], size);
    if (!last || (size_t)(last - data.bytes) < 2 * most || last + most > data.bytes + data.size)
        return (struct v8_bytecode_sizes){0};
    for (size_t count = size; count <= most; count++)
        if (memcmp(last - count, starts[1], size) == 0 &&
            memcmp(last - 2 * count, starts[0], size) == 0)
            return (struct v8_bytecode_sizes){(const uint8_t *)last - 2 * count, count};
    return (struct v8_bytecode_sizes){0};
}

struct v8_bytecode_sizes v8_find_bytecode_sizes(const struct v8 *v8)
{
    GQuark key = g_quark_from_static_string("V8's bytecode sizes");
    struct v8_bytecode_sizes *sizes = g_datalist_id_get_data(&v8->engine->runtime_data, key);
    if (!sizes) {
        sizes = g_new(struct v8_bytecode_sizes, 1);
        *sizes = search_sizes(v8);
        g_datalist_id_set_data_full(&v8->engine->runtime_data, key, sizes, g_free);
    }
    return *sizes;
}
