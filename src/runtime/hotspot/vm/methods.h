/* Java methods by the address of their Method, which unloading and redefinition give to others. */
#pragma once

#include "code/code.h"
#include "runtime/hotspot/vm/history.h"
#include "runtime/hotspot/vm/unloading.h"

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
    GArray *lines; /* of struct hotspot_line, ascending */

    /* The cache's. */
    uint64_t body, class_symbol;
    uint16_t name_index, signature_index;
    char *class_name;
    enum hotspot_lifetime lifetime;
    struct hotspot_presence presence;
    struct code *interpreted;
};

/* Code that it lets go of is added to `displaced`, since frames may still point at it. */
struct hotspot_methods *hotspot_methods_create(const struct hotspot_objects *objects,
                                               struct hotspot_history *history,
                                               GPtrArray *displaced);
void hotspot_methods_destroy(struct hotspot_methods *methods);

/* What these two return is valid until the next call of either. */

/* The method that a frame had at this address at that time, or NULL if that cannot be proved. */
struct hotspot_method *hotspot_methods_find_running(struct hotspot_methods *methods,
                                                    uint64_t address, uint64_t time);

/*
 * A method that code refers to, or NULL. That code was seen at `time`, and must afterwards be found
 * to have outlasted this call.
 */
const struct hotspot_method *hotspot_methods_find_referenced(struct hotspot_methods *methods,
                                                             uint64_t address, uint64_t time);

/* 0 if its class has no line numbers. */
uint32_t hotspot_method_line(const struct hotspot_method *method, uint32_t bci);

/* What a frame of the interpreter is shown as. The method keeps it. */
struct code *hotspot_method_interpreted(struct hotspot_method *method);
