/* Names CPython's code objects. */
#pragma once

#include "runtime/python/layout.h"
#include "runtime/script/objects.h"

/* Gives each of these its number in the interpreter's functions. Any thread may call it. */
void python_functions_identify(struct interpreter *python, struct object_set *objects,
                               uint32_t *numbers);
