/* Java methods by the address of their Method, which may be reused once a class unloads. */
#pragma once

#include "code/code.h"
#include "runtime/hotspot/vm.h"

#define HOTSPOT_MODULE "Java"
#define HOTSPOT_UNKNOWN_METHOD "[unknown Java method]"

struct hotspot_line {
    uint32_t bci; /* the index of its first bytecode */
    uint32_t line;
};

struct hotspot_method {
    struct function_name function;
    uint64_t bytecode; /* its address */
    uint32_t bytecode_size;
    GArray *lines;         /* of struct hotspot_line, ascending */
    uint64_t certain_from; /* before this time, its address may have been another's */

    /* The cache's. */
    uint64_t body, class_symbol;
    uint16_t name_index, signature_index;
    char *class_name;
    uint64_t generation;
    struct code *interpreted;
};

/* Code that it lets go of is added to `displaced`, since frames may still point at it. */
struct hotspot_methods *hotspot_methods_create(const struct hotspot_vm *vm, GPtrArray *displaced);
void hotspot_methods_destroy(struct hotspot_methods *methods);

/* Finds out whether classes have been unloaded. */
void hotspot_methods_poll(struct hotspot_methods *methods, uint64_t now);

/* NULL if no method is there. The result is valid until the next call. */
struct hotspot_method *hotspot_methods_find(struct hotspot_methods *methods, uint64_t address);

/* 0 if its class has no line numbers. */
uint32_t hotspot_method_line(const struct hotspot_method *method, uint32_t bci);

/* What a frame of the interpreter is shown as. The method keeps it. */
struct code *hotspot_method_interpreted(struct hotspot_method *method);
