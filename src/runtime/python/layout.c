#include "runtime/python/layout.h"

enum {
    OLDEST = 9,
    FIRST_DESCRIBED = 13,
    FIELD_COUNT = sizeof(struct python_offsets) / sizeof(int32_t),
    FREE_THREADED = 16, /* in _Py_DebugOffsets */
    LARGEST_OFFSET = 1 << 20,
};

/* From 3.13 on a row gives the places in _Py_DebugOffsets at which the offsets are. */
/* clang-format off */
static const struct python_offsets rows[] = {
    /*         interpreter  thread          frame                code                     bytes          string */
    /* 3.9 */  {32,  0,  8,   8, 176,  24,   24,  32, 104,  -1,  112, 104,  40, 120,  48,   8,  16,  32,   32,  16,  48},
    /* 3.10 */ {32,  0,  8,   8, 176,  24,   24,  32,  96,  -1,  112, 104,  40, 120,  48,   8,  16,  32,   32,  16,  48},
    /* 3.11 */ {40,  0, 16,   8, 160,  56,   48,  32,  56,  68,  128, 112,  72, 136, 184,   8,  16,  32,   32,  16,  48},
    /* 3.12 */ {40,  0, 72,   8, 144,  56,    8,   0,  56,  70,  128, 112,  68, 136, 192,   8,  16,  32,   32,  16,  40},
    /* 3.13 */ {40, 64, 72, 168, 200, 184,  232, 240, 248, 264,  296, 280, 312, 304, 344, 360, 520, 528,  544, 552, 560},
    /* 3.14 */ {40, 64, 72, 192, 224, 208,  256, 264, 272, 288,  336, 320, 352, 344, 384, 408, 600, 608,  624, 632, 640},
    /* 3.15 */ {40, 64, 72, 192, 248, 208,  320, 328, 336, 352,  400, 384, 416, 408, 448, 472, 696, 704,  720, 728, 736},
};

static const struct python_fixed_offsets fixed_rows[G_N_ELEMENTS(rows)] = {
    {360, 864}, {352, 872}, {72, 872}, {72, 880}, {72, 880}, {80, 880}, {80, 888},
};
/* clang-format on */

/* Before 3.11 only the file's name tells it: python3.N, or libpython3.N.so. */
static unsigned read_minor(struct elf_image *file)
{
    uint64_t address;
    uint32_t version = 0;
    if (elf_image_find_symbol(file, "Py_Version", false, &address))
        elf_image_read(file, address, &version, sizeof version);
    const char *stem = "python3.", *name = g_strrstr(file->path, stem);
    if (version)
        return version >> 24 == 3 ? version >> 16 & 0xff : 0;
    return name ? MIN(g_ascii_strtoull(name + strlen(stem), NULL, 10), 10) : 0;
}

static uint64_t read_word(const struct elf_image *file, uint64_t address)
{
    uint64_t word = UINT64_MAX;
    elf_image_read(file, address, &word, sizeof word);
    return word;
}

static bool follow_description(struct python_layout *layout, const struct elf_image *file)
{
    uint64_t cookie = read_word(file, layout->runtime);
    int32_t fields[FIELD_COUNT];
    memcpy(fields, &layout->offsets, sizeof fields);
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        uint64_t offset = read_word(file, layout->runtime + fields[i]);
        if (offset > LARGEST_OFFSET)
            return false;
        fields[i] = (int32_t)offset;
    }
    memcpy(&layout->offsets, fields, sizeof fields);
    layout->is_free_threaded = read_word(file, layout->runtime + FREE_THREADED) == 1;
    return memcmp(&cookie, "xdebugpy", sizeof cookie) == 0;
}

struct python_layout *python_layout_read(struct elf_image *file)
{
    g_autofree struct python_layout *layout = g_new0(struct python_layout, 1);
    if (!elf_image_find_symbol(file, "_PyRuntime", false, &layout->runtime) ||
        !interpreter_find_entry(&layout->base, file, "_PyEval_EvalFrameDefault"))
        return NULL;
    layout->base.major = 3;
    unsigned minor = layout->base.minor = read_minor(file);
    if (minor - OLDEST >= G_N_ELEMENTS(rows))
        return g_steal_pointer(&layout);
    layout->offsets = rows[minor - OLDEST];
    layout->fixed = fixed_rows[minor - OLDEST];
    layout->base.is_known = elf_image_find_symbol(file, "PyCode_Type", false, &layout->code_type) &&
                            (minor < FIRST_DESCRIBED || follow_description(layout, file));
    return g_steal_pointer(&layout);
}
