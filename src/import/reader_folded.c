/* Folded stacks: `root;caller;leaf COUNT` on each line. */
#include <string.h>

#include "base/error.h"
#include "base/span.h"
#include "import/import.h"

/* Splits off the count at the end of a line. */
static bool split_count(struct span *line, uint64_t *count)
{
    size_t digits = line->length;
    while (digits > 0 && g_ascii_isdigit(line->start[digits - 1]))
        digits--;
    if (digits == line->length || line->length - digits > 15 || digits < 2 ||
        !g_ascii_isspace(line->start[digits - 1]))
        return false;
    *count = 0;
    for (size_t i = digits; i < line->length; i++)
        *count = *count * 10 + (line->start[i] - '0');
    *line = span_trim((struct span){line->start, digits});
    return true;
}

static enum import_confidence recognize(GBytes *content)
{
    struct span text = span_of_text(content), line;
    uint64_t count;
    while (span_next_line(&text, &line))
        if (line.length > 0)
            return split_count(&line, &count) ? IMPORT_PLAUSIBLE : IMPORT_NO;
    return IMPORT_NO;
}

static enum code_kind take_kind(struct span *name)
{
    if (name->length > 8 && memcmp(name->start, "[unknown", 8) == 0)
        return CODE_UNKNOWN;
    if (name->length <= 4)
        return CODE_NATIVE;
    const char *mark = name->start + name->length - 4;
    bool kernel = memcmp(mark, "_[k]", 4) == 0;
    if (!kernel && memcmp(mark, "_[j]", 4) != 0 && memcmp(mark, "_[i]", 4) != 0)
        return CODE_NATIVE;
    name->length -= 4;
    return kernel ? CODE_KERNEL : CODE_JIT;
}

static uint32_t push_frame(struct profile *profile, struct id_table *locations, uint32_t stack,
                           struct span name)
{
    enum code_kind kind = take_kind(&name);
    const char *text = profile_string(profile, name.start, name.length);
    if (!stack && g_str_equal(text, "[truncated]"))
        return PROFILE_TRUNCATED_STACK;
    uint32_t *location = id_table_slot(locations, (uintptr_t)text, kind);
    if (!*location) {
        uint32_t function =
            profile_intern_function(profile, (struct profile_function){.name = text});
        uint32_t code =
            profile_add_code(profile, (struct profile_code){.function = function, .kind = kind});
        *location = profile_intern_location(profile, (struct profile_location){.code = code});
    }
    return profile_intern_stack(profile, stack, *location);
}

static bool read_folded(GBytes *content, G_GNUC_UNUSED const char *path, struct profile *profile,
                        GError **error)
{
    profile->info.engine = "folded";
    struct id_table locations = {0};
    struct span text = span_of_text(content), line, name;
    bool ok = true;
    for (size_t number = 1; ok && span_next_line(&text, &line); number++) {
        struct profile_sample sample = {0};
        if (line.length > 0 && !split_count(&line, &sample.weight))
            ok = error_set(error, "line %zu does not end in a count of samples", number);
        while (sample.weight && span_split(&line, ';', &name))
            sample.stack = push_frame(profile, &locations, sample.stack, name);
        if (sample.stack)
            g_array_append_val(profile->samples, sample);
    }
    id_table_clear(&locations);
    return ok;
}

const struct import_reader reader_folded = {"folded stacks", recognize, read_folded};
