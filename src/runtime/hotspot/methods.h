/* Java methods by the address of their Method, which may be reused once a class unloads. */
#pragma once

#include "code/code.h"
#include "runtime/hotspot/unloading.h"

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
    struct hotspot_tenure tenure;
    bool may_unload;

    /* The cache's. */
    uint64_t body, class_symbol;
    uint16_t name_index, signature_index;
    char *class_name;
    uint64_t last_read, last_known; /* the second needs no reading while no class unloads */
    struct code *interpreted;
};

/* Code that it lets go of is added to `displaced`, since frames may still point at it. */
struct hotspot_methods *hotspot_methods_create(struct hotspot_unloading *unloading,
                                               GPtrArray *displaced);
void hotspot_methods_destroy(struct hotspot_methods *methods);

/* Returns whether classes may be unloading. */
bool hotspot_methods_poll(struct hotspot_methods *methods, uint64_t now);

/*
 * The method at an address, or the last that was known there, or NULL. Its tenure says which
 * samples up to the last poll it can name. The result is valid until the next call.
 */
struct hotspot_method *hotspot_methods_find(struct hotspot_methods *methods, uint64_t address);

/* For code that has just been read, and so may be newer than the last poll. */
struct hotspot_sighting {
    uint64_t distrust;       /* its methods must have been read since this time */
    uint64_t last_unloading; /* before which another class's code may have had its place */
};

struct hotspot_sighting hotspot_methods_sight(struct hotspot_methods *methods);

/* A method that such code refers to, or NULL. The result is valid until the next call. */
const struct hotspot_method *hotspot_methods_find_sighted(struct hotspot_methods *methods,
                                                          uint64_t address,
                                                          struct hotspot_sighting sighting);

/* 0 if its class has no line numbers. */
uint32_t hotspot_method_line(const struct hotspot_method *method, uint32_t bci);

/* What a frame of the interpreter is shown as. The method keeps it. */
struct code *hotspot_method_interpreted(struct hotspot_method *method);
