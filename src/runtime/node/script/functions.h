/* A JavaScript function, which V8 describes in a SharedFunctionInfo: here, its `shared`. */
#pragma once

#include "runtime/node/heap/heap.h"
#include "runtime/node/script/scripts.h"

struct v8_function {
    struct function_name name; /* it owns the two names; the file is the script's */
    const struct v8_script *script;
    uint32_t start, end; /* positions in the script */
};

/* False if the objects are not as we expect. */
bool v8_function_read(struct v8_function *function, const struct v8 *v8, struct v8_scripts *scripts,
                      uint64_t shared);
void v8_function_clear(struct v8_function *function);

/* A number that no other function of the isolate has ever had, or 0 if the object is none. */
uint64_t v8_function_id(const struct v8 *v8, uint64_t shared);

/* The bytecode that a function's or baseline code's data stands for, or 0. */
uint64_t v8_bytecode_of(const struct v8 *v8, uint64_t data);

/* No live function but its owner points at a bytecode array, so this proves any guess. */
bool v8_function_owns(struct v8_heap *heap, uint64_t shared, uint64_t bytecode);
