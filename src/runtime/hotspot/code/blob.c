#include "runtime/hotspot/code/blob.h"

enum {
    C2_LEVEL = 4
};

static void destroy(void *pointer)
{
    struct hotspot_blob *blob = pointer;
    g_clear_pointer(&blob->described, g_array_unref);
    g_free(blob);
}

static struct hotspot_blob *create(const struct hotspot_header *header, struct extent extent,
                                   enum hotspot_blob_type type, enum code_kind kind)
{
    struct hotspot_blob *blob = g_new(struct hotspot_blob, 1);
    *blob = (struct hotspot_blob){.type = type, .header = *header};
    blob->code = code_create(kind, extent.start, extent.end - extent.start);
    blob->code->is_punctual = true; /* earlier samples were judged when they were unwound */
    blob->code->origin = (struct code_origin){.release = destroy, .data = blob};
    return blob;
}

static const char *tier_of(const struct hotspot_vm *vm, const struct hotspot_header *header)
{
    if (header->level == 0)
        return "wrapper";
    if (header->level < C2_LEVEL)
        return header->is_osr ? "C1 OSR" : "C1";
    if (vm->uses_jvmci)
        return header->is_osr ? "JVMCI OSR" : "JVMCI";
    return header->is_osr ? "C2 OSR" : "C2";
}

static struct hotspot_blob *create_compiled(const struct hotspot_vm *vm,
                                            struct hotspot_methods *methods,
                                            const struct hotspot_header *header, uint64_t time)
{
    const struct hotspot_method *method =
        hotspot_methods_find_referenced(methods, header->method, time);
    enum code_kind kind = !method                     ? CODE_UNKNOWN
                          : header->level == 0        ? CODE_JIT
                          : header->level == C2_LEVEL ? CODE_OPTIMIZED
                                                      : CODE_BASELINE;
    struct hotspot_blob *blob =
        create(header, header->code, header->level ? HOTSPOT_COMPILED : HOTSPOT_WRAPPER, kind);
    code_set_function(blob->code, method ? method->function
                                         : (struct function_name){.name = HOTSPOT_UNKNOWN_METHOD});
    blob->code->module = HOTSPOT_MODULE;
    blob->code->tier = tier_of(vm, header);
    blob->code->compile_id = header->compile_id;
    return blob;
}

static enum hotspot_blob_type type_of_codelet(const char *name)
{
    if (name && strstr(name, "method entry point"))
        return HOTSPOT_METHOD_ENTRY;
    if (g_strcmp0(name, "deoptimization entry points") == 0)
        return HOTSPOT_REBUILDING;
    return g_strcmp0(name, "exception handling") == 0 ? HOTSPOT_THROWING : HOTSPOT_BYTECODE;
}

static enum hotspot_blob_type type_of_stub(const char *name)
{
    if (strstr(name, "adapters"))
        return HOTSPOT_ADAPTER;
    if (g_str_equal(name, "vtable chunks") || g_str_equal(name, "InlineCacheBuffer"))
        return HOTSPOT_DISPATCH;
    return strstr(name, "(continuation") ? HOTSPOT_CONTINUATION : HOTSPOT_STUB;
}

static bool is_scratch(const char *name)
{
    return strstr(name, "temporary") || strstr(name, "Temp Buffer") ||
           g_str_has_prefix(name, "Compile::");
}

static struct hotspot_blob *create_stub(const struct hotspot_vm *vm, struct hotspot_stubs *stubs,
                                        const struct hotspot_header *header, uint64_t address)
{
    g_autofree char *whole = hotspot_read_label(vm, header->name);
    if (!whole || is_scratch(whole))
        return NULL;
    bool is_interpreter = g_str_equal(whole, "Interpreter");
    struct extent extent = header->code;
    const char *piece = NULL;
    bool has_pieces = is_interpreter || g_str_has_prefix(whole, "StubRoutines");
    if (has_pieces)
        piece = hotspot_stubs_find(stubs, vm, is_interpreter, address, &extent);

    enum hotspot_blob_type type = is_interpreter ? type_of_codelet(piece) : type_of_stub(whole);
    if (piece && vm->call_stub_return > extent.start && vm->call_stub_return < extent.end)
        type = HOTSPOT_CALL_STUB;
    struct hotspot_blob *blob = create(header, extent, type, CODE_STUB);
    g_autofree char *name = is_interpreter && piece ? g_strconcat("Interpreter: ", piece, NULL)
                                                    : g_strdup(piece ? piece : whole);
    code_set_function(blob->code, (struct function_name){.name = name});
    blob->code->module = "HotSpot";
    blob->is_original = has_pieces;
    blob->is_padding = !piece && blob->code->size < header->code.end - header->code.start;
    return blob;
}

struct hotspot_blob *hotspot_blob_create(const struct hotspot_vm *vm,
                                         struct hotspot_methods *methods,
                                         struct hotspot_stubs *stubs,
                                         const struct hotspot_header *header, uint64_t address,
                                         uint64_t time)
{
    return header->compile_id ? create_compiled(vm, methods, header, time)
                              : create_stub(vm, stubs, header, address);
}
