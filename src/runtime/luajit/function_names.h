/* Lua's functions have no names, so we read what the line that defines one calls it. */
#pragma once

#include "target/target.h"

struct luajit_names *luajit_names_create(const struct target *target);
void luajit_names_destroy(struct luajit_names *names);

/* The absolute path of a chunk's file if that can be read, or else NULL. The result is kept. */
const char *luajit_names_locate(struct luajit_names *names, const char *file);

/* NULL unless the line of that file defines just one function, and names it. */
char *luajit_names_find(struct luajit_names *names, const char *file, uint32_t line);
