/* Source maps (ECMA-426): where each piece of a generated script was written. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "base/span.h"

/* Lines and columns count from 0. The strings are the map's. */
struct source_map_segment {
    uint32_t line, column; /* in the generated script */
    const char *file;      /* NULL if this piece was not written anywhere */
    uint32_t original_line, original_column;
    const char *name; /* may be NULL */
};

/* Relative sources lie in `folder`, which may be NULL. */
struct source_map *source_map_parse(struct span json, const char *folder, GError **error);
void source_map_destroy(struct source_map *map);

/* The segment that holds the place, or NULL. */
const struct source_map_segment *source_map_find(const struct source_map *map, uint32_t line,
                                                 uint32_t column);

/* The one before it on its line, or NULL. */
const struct source_map_segment *source_map_previous(const struct source_map *map,
                                                     const struct source_map_segment *segment);

/* The path that a URL stands for, from `folder` if it is relative. Other schemes stay as they are.
 */
char *source_map_resolve(const char *folder, const char *url);
