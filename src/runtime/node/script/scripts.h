/* The scripts of one isolate: their files and lines, through a source map where they have one. */
#pragma once

#include "runtime/node/heap/objects.h"

/* Lines and columns count from 1. 0 is not known. */
struct v8_place {
    const char *file; /* the script's own; may be NULL */
    uint32_t line, column;
};

struct v8_scripts *v8_scripts_create(const struct v8 *v8);
void v8_scripts_destroy(struct v8_scripts *scripts);

/* NULL if the object is no script. It lasts until v8_scripts_settle(). */
struct v8_script *v8_scripts_get(struct v8_scripts *scripts, uint64_t object);

/* Call it after a reading. Scripts that were new in one that a collection overtook are dropped. */
void v8_scripts_settle(struct v8_scripts *scripts, bool was_sound);

/* A position counts characters from the start of the source. */
struct v8_place v8_script_locate(const struct v8_script *script, uint32_t position);

/* What the function between these was called before a tool renamed it, or NULL. */
char *v8_script_original_name(const struct v8_script *script, uint32_t start, uint32_t end,
                              const char *name);
