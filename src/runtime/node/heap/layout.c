#include "runtime/node/heap/layout.h"

#include "code/elf/parts.h"

#define PREFIX "v8dbg_"

/* clang-format off */
static const struct v8_release releases[] = {
    /*     page       gc      url  pos  code                      regexp    wasm */
    {1002, 16, false, 48, 88, 104, 32, {16, 24, 48, 40,  0,  0}, 3,  0, false, {32, 48,  16, 2}},
    {1008, 16, false, 24, 64, 104, 32, {16, 24, 48, 40,  0,  0}, 3,  0, false, {32, 48,  16, 2}},
    {1103, 16, false, 24, 48, 112, 32, {16, 24, 48, 56, 32, 40}, 3, 48, false, {24, 44,  80, 2}},
    {1108, 16, false, 16, 40, 112, 32, { 8, 16, 40, 44, 24, 32}, 3, 29, false, {24, 44,  80, 2}},
    {1204, 24, false,  8, 32, 112, 24, { 8, 16, 48, 52, 32, 40}, 3, 29, false, {24, 44,  80, 2}},
    {1209, 64, true,   8, 32, 112, 24, { 8, 16, 48, 52, 32, 40}, 3, 29, false, {24, 48,  88, 2}},
    {1306, 64, true,   8, 32, 112, 24, { 8, 16, 52, 56, 32, 40}, 3, 29, false, {32, 56,  96, 2}},
    {1401, 64, true,   8, 32, 112, 24, { 8, 16, 52, 56, 32, 40}, 3, 29, true,  {32, 56, 100, 3}},
    {1406, 64, true,   8, 32, 112, 24, { 8, 16, 52, 56, 32, 40}, 4, 29, true,  {32, 56, 120, 3}},
};
/* clang-format on */

#define FIELD(name) offsetof(struct v8_layout, name)

/* A name ends before the field's C++ type, which changes from version to version. */
static const struct symbol_row {
    const char *name;
    size_t field;
    enum {
        REQUIRED,
        OPTIONAL
    } need;
} rows[] = {
    {"TaggedSize$", FIELD(tagged_size), REQUIRED},
    {"type_Map__", FIELD(types.map), REQUIRED},
    {"type_FixedArray__", FIELD(types.fixed_array), REQUIRED},
    {"type_WeakArrayList__", FIELD(types.weak_list), REQUIRED},
    {"type_Script__", FIELD(types.script), REQUIRED},
    {"type_DebugInfo__", FIELD(types.debug_info), REQUIRED},
    {"type_ScopeInfo__", FIELD(types.scope_info), REQUIRED},
    {"type_SharedFunctionInfo__", FIELD(types.shared), REQUIRED},
    {"type_SharedFunctionInfoWrapper__", FIELD(types.shared_wrapper), OPTIONAL},
    {"type_BytecodeArray__", FIELD(types.bytecode), REQUIRED},
    {"type_InterpreterData__", FIELD(types.interpreter_data), REQUIRED},
    {"type_Code__", FIELD(types.code), REQUIRED},
    {"type_CodeWrapper__", FIELD(types.code_wrapper), OPTIONAL},
    {"type_InstructionStream__", FIELD(types.instruction_stream), OPTIONAL},
    {"type_IrRegExpData__", FIELD(types.regexp_data), OPTIONAL},
    {"class_JSFunction__shared__", FIELD(function_shared), REQUIRED},
    {"class_SharedFunctionInfo__name_or_scope_info__", FIELD(shared_scope), REQUIRED},
    {"class_SharedFunctionInfo__script_", FIELD(shared_script), REQUIRED},
    {"class_SharedFunctionInfo__flags__", FIELD(shared_flags), REQUIRED},
    {"scopeinfo_idx_first_vars", FIELD(scope_variables), REQUIRED},
    {"class_BytecodeArray__data__", FIELD(bytecode_start), REQUIRED},
    {"class_InstructionStream__instruction_start__", FIELD(instructions_start), REQUIRED},
    {"class_Code__instruction_start__uintptr_t", FIELD(instructions_start), OPTIONAL},
    {"class_Code__flags__", FIELD(release.code.flags), OPTIONAL},
    {"class_Code__instruction_size__", FIELD(release.code.size), OPTIONAL},
    {"CodeKindInterpretedFunction", FIELD(interpreted_kind), REQUIRED},
    {"DeoptimizationDataLiteralArrayIndex", FIELD(deopt.literals), OPTIONAL},
    {"DeoptimizationDataOptimizationIdIndex", FIELD(deopt.id), OPTIONAL},
    {"DeoptimizationDataSharedFunctionInfo", FIELD(deopt.shared), OPTIONAL},
    {"DeoptimizationDataWrappedSharedFunctionInfo", FIELD(deopt.shared), OPTIONAL},
    {"DeoptimizationDataInliningPositionsIndex", FIELD(deopt.inlinings), OPTIONAL},
    {"off_fp_function", FIELD(frame.function), REQUIRED},
    {"off_fp_bytecode_array", FIELD(frame.bytecode), REQUIRED},
    {"off_fp_bytecode_offset", FIELD(frame.offset), REQUIRED},
    {"frametype_WasmToJsFrame", FIELD(frame.wasm_to_js), OPTIONAL},
    {"InterpreterBytecodeArrayRegister", FIELD(registers.bytecode), OPTIONAL},
    {"InterpreterBytecodeOffsetRegister", FIELD(registers.offset), OPTIONAL},
};

static int32_t *field_of(struct v8_layout *layout, const struct symbol_row *row)
{
    return (int32_t *)((char *)layout + row->field);
}

/* A row's name that ends in $ is a whole name. */
static bool matches(const struct symbol_row *row, const char *name)
{
    size_t length = strcspn(row->name, "$");
    return strncmp(name, row->name, length) == 0 && (!row->name[length] || !name[length]);
}

/* Zeros lie beyond the bytes of the file. */
static int32_t read_constant(const struct elf_image *file, uint64_t address)
{
    int32_t value = 0;
    elf_image_read(file, address, &value, sizeof value);
    return value;
}

static void read_symbols(struct v8_layout *layout, const struct elf_image *file)
{
    GElf_Shdr header;
    Elf_Data *symbols = elf_getdata(elf_section_named(file->elf, ".dynsym", &header), NULL);
    GElf_Sym symbol;
    for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
        const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
        if (!name || strncmp(name, PREFIX, strlen(PREFIX)) != 0)
            continue;
        for (const struct symbol_row *row = rows; row < (&rows)[1]; row++)
            if (matches(row, name + strlen(PREFIX)))
                *field_of(layout, row) = read_constant(file, symbol.st_value);
    }
}

static unsigned read_version(struct elf_image *file)
{
    uint64_t major, minor;
    if (!elf_image_find_symbol(file, "_ZN2v88internal7Version6major_E", false, &major) ||
        !elf_image_find_symbol(file, "_ZN2v88internal7Version6minor_E", false, &minor))
        return 0;
    return (unsigned)read_constant(file, major) * 100 + (unsigned)read_constant(file, minor);
}

static const char *find_lacking(struct v8_layout *layout)
{
    for (const struct symbol_row *row = rows; row < (&rows)[1]; row++)
        if (row->need == REQUIRED && *field_of(layout, row) == -1)
            return row->name;
    if (layout->tagged_size != V8_WORD)
        return "64-bit pointers";
    return layout->version < releases[0].version ? "version of 10.2 or later" : NULL;
}

struct v8_layout *v8_layout_read(struct elf_image *file)
{
    /* Bun has the first of these, and imitates some of V8's interface for add-ons. */
    uint64_t unused;
    if (!elf_image_find_symbol(file, "node_module_register", false, &unused) ||
        !elf_image_find_symbol(file, "_ZN2v82V810InitializeEi", false, &unused))
        return NULL;
    struct v8_layout *layout = g_new0(struct v8_layout, 1);
    for (const struct symbol_row *row = rows; row < (&rows)[1]; row++)
        *field_of(layout, row) = -1;
    layout->version = read_version(file);
    for (const struct v8_release *release = releases; release < (&releases)[1]; release++)
        if (release == releases || release->version <= layout->version)
            layout->release = *release;
    /* Nothing in a WasmCode could show that we read it wrongly. */
    if (layout->version > releases[G_N_ELEMENTS(releases) - 1].version)
        layout->release.wasm = (struct v8_wasm_fields){0};
    elf_image_find_symbol(file, "_ZTVN4node6worker6WorkerE", false, &layout->worker_vtable);
    /* V8 10.2 does not export these. */
    layout->deopt = (__typeof__(layout->deopt)){2, 5, 6, 7};
    read_symbols(layout, file);
    layout->lacking = find_lacking(layout);
    return layout;
}
