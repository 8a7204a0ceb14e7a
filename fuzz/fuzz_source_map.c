/* A source map, as a script names one. */
#include "runtime/node/script/source_map.h"
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct source_map *map =
        source_map_parse((struct span){(const char *)data, size}, "/app", NULL);
    if (!map)
        return 0;
    for (uint32_t line = 0; line < 4; line++)
        for (const struct source_map_segment *segment = source_map_find(map, line, UINT32_MAX);
             segment;)
            segment = source_map_previous(map, segment);
    source_map_destroy(map);
    return 0;
}
