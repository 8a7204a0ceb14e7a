#include "sampler/events/kernel_events.h"

#include <glob.h>
#include <string.h>

#define EVENT_FILES "/sys/bus/event_source/devices/armv[89]*/events/*"

static const char *name_of(const char *path)
{
    return strrchr(path, '/') + 1;
}

void kernel_events_list(GPtrArray *names)
{
    glob_t files = {0};
    glob(EVENT_FILES, 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++)
        if (!g_ptr_array_find_with_equal_func(names, name_of(files.gl_pathv[i]), g_str_equal, NULL))
            g_ptr_array_add(names, g_strdup(name_of(files.gl_pathv[i])));
    globfree(&files);
}

static bool read_number(const char *path, uint64_t *number)
{
    const char *prefix = "event=0x";
    g_autofree char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) && g_str_has_prefix(text, prefix) &&
           g_ascii_string_to_unsigned(g_strchomp(text) + strlen(prefix), 16, 0, UINT16_MAX, number,
                                      NULL);
}

bool kernel_events_find(const char *name, uint64_t *number)
{
    glob_t files = {0};
    bool is_found = false;
    glob(EVENT_FILES, 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc && !is_found; i++)
        is_found = g_ascii_strcasecmp(name, name_of(files.gl_pathv[i])) == 0 &&
                   read_number(files.gl_pathv[i], number);
    globfree(&files);
    return is_found;
}
