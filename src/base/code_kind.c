#include "base/code_kind.h"

const char *code_kind_name(enum code_kind kind)
{
    static const char *const names[CODE_KIND_COUNT] = {
        [CODE_UNKNOWN] = "unknown",
        [CODE_NATIVE] = "native",
        [CODE_KERNEL] = "kernel",
        [CODE_JIT] = "jit",
        [CODE_INTERPRETED] = "interpreted",
        [CODE_BASELINE] = "baseline",
        [CODE_OPTIMIZED] = "optimized",
        [CODE_STUB] = "stub",
        [CODE_REGEXP] = "regexp",
        [CODE_WASM] = "wasm",
        [CODE_CLASS] = "class",
    };
    return names[kind < CODE_KIND_COUNT ? kind : CODE_UNKNOWN];
}
