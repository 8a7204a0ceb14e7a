#include "runtime/node/code/reader.h"

#include "runtime/node/code/obstacles.h"
#include "runtime/node/code/positions.h"
#include "runtime/node/code/regexp.h"

static const struct {
    enum code_kind kind;
    const char *tier, *name;
} kinds[] = {
    [V8_PIECE_STUB] = {CODE_STUB, "builtin", "Stub:WebAssembly"},
    [V8_PIECE_TRAMPOLINE] = {CODE_STUB, "builtin", "Builtin:InterpreterEntryTrampoline.Prologue"},
    [V8_PIECE_REGEXP] = {CODE_REGEXP, NULL, V8_NAMELESS_REGEXP},
    [V8_PIECE_BYTECODE] = {CODE_INTERPRETED, "interpreted", NULL},
    [V8_PIECE_BASELINE] = {CODE_BASELINE, "baseline", NULL},
    [V8_PIECE_MAGLEV] = {CODE_OPTIMIZED, "maglev", NULL},
    [V8_PIECE_TURBOFAN] = {CODE_OPTIMIZED, "optimized", NULL},
    [V8_PIECE_WASM_LIFTOFF] = {CODE_WASM, "wasm-liftoff", NULL},
    [V8_PIECE_WASM_TURBOFAN] = {CODE_WASM, "wasm-turbofan", NULL},
};

void v8_reader_init(struct v8_reader *reader, struct v8_heap *heap)
{
    *reader = (struct v8_reader){heap, v8_scripts_create(heap->v8), .wasm = v8_wasm_create(heap)};
}

void v8_reader_clear(struct v8_reader *reader)
{
    v8_scripts_destroy(reader->scripts);
    v8_wasm_destroy(reader->wasm);
    v8_owners_clear(&reader->owners);
}

static bool is_javascript(const struct v8_piece *piece)
{
    return piece->kind >= V8_PIECE_BYTECODE && piece->kind <= V8_PIECE_TURBOFAN;
}

/* A closure that has been moved is still whole where it was, until that memory is used again. */
static uint64_t find_owner(struct v8_reader *reader, uint64_t bytecode, uint64_t guess,
                           const struct v8_clues *clues)
{
    const struct v8 *v8 = reader->heap->v8;
    if (v8_function_owns(reader->heap, guess, bytecode))
        return guess;
    const int64_t feedback_shared = 24;
    for (size_t i = 0; clues && i < 4; i++) {
        uint64_t shared = i < 2 ? v8_field(v8, clues->closures[i], v8->layout->function_shared)
                                : v8_field(v8, clues->feedback[i - 2], feedback_shared);
        if (v8_function_owns(reader->heap, shared, bytecode))
            return shared;
    }
    return v8_owners_find(&reader->owners, reader->heap, bytecode);
}

bool v8_reader_identify(struct v8_reader *reader, struct v8_piece *piece, uint64_t guess,
                        const struct v8_clues *clues)
{
    if (!is_javascript(piece))
        return true;
    if (piece->bytecode)
        piece->shared = find_owner(reader, piece->bytecode, guess, clues);
    piece->function_id = v8_function_id(reader->heap->v8, piece->shared);
    return piece->function_id != 0;
}

static bool describe_javascript(struct v8_reader *reader, const struct v8_piece *piece,
                                struct code *code)
{
    const struct v8 *v8 = reader->heap->v8;
    AUTO_CLEAR(v8_function) function = {0};
    if (!v8_function_read(&function, v8, reader->scripts, piece->shared))
        return false;
    code_set_function(code, function.name);
    code->sources = v8_positions_read(v8, reader->scripts, piece, &function, code->bytes);
    v8_obstacles_note(v8, piece, code);
    return true;
}

static char *name_other(struct v8_reader *reader, const struct v8_piece *piece,
                        const struct v8_clues *clues)
{
    if (kinds[piece->kind].kind == CODE_WASM)
        return v8_wasm_name(reader->wasm, piece);
    g_autofree char *pattern = piece->kind == V8_PIECE_REGEXP && clues
                                   ? v8_regexp_pattern(reader->heap->v8, piece, clues->walk)
                                   : NULL;
    return g_strjoin(":", kinds[piece->kind].name, pattern, NULL);
}

struct code *v8_reader_describe(struct v8_reader *reader, const struct v8_piece *piece,
                                const struct v8_clues *clues)
{
    bool is_bytecode = piece->kind == V8_PIECE_BYTECODE;
    AUTO(code) code =
        code_create(kinds[piece->kind].kind, is_bytecode ? 0 : piece->start, piece->size);
    code->module = V8_MODULE;
    code->tier = kinds[piece->kind].tier;
    code->keeps_frame_pointer = code->is_punctual = code->is_complete = true;
    code->bytes = is_bytecode ? NULL : v8_copy(reader->heap->v8, piece->start, piece->size);
    if (is_javascript(piece))
        return describe_javascript(reader, piece, code) ? g_steal_pointer(&code) : NULL;
    g_autofree char *name = name_other(reader, piece, clues);
    code_set_function(code, (struct function_name){.name = name});
    return g_steal_pointer(&code);
}
