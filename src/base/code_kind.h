/* What sort of code a frame is in. Recordings store these numbers, so only add to the end. */
#pragma once

enum code_kind {
    CODE_UNKNOWN, /* nothing describes it */
    CODE_NATIVE,
    CODE_KERNEL,
    CODE_JIT, /* generated, by a compiler that does not say how well */
    CODE_INTERPRETED,
    CODE_BASELINE,
    CODE_OPTIMIZED,
    CODE_STUB, /* a runtime's own glue and builtins */
    CODE_REGEXP,
    CODE_WASM,
    CODE_CLASS, /* no code, but what was allocated or locked; only a leaf is of this kind */
    CODE_KIND_COUNT,
};

/* One lower-case word. It is also the tier of code whose runtime has no word of its own. */
const char *code_kind_name(enum code_kind kind);
