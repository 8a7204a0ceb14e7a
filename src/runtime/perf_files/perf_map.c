#include "runtime/perf_files/perf_map.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

/* Takes a number and the blanks that must follow it. */
static bool take_number(struct span *line, uint64_t *number)
{
    const char *next = line->start, *end = next + line->length;
    if (end - next > 2 && next[0] == '0' && g_ascii_tolower(next[1]) == 'x')
        next += 2;
    const char *digits = next;
    for (*number = 0; next < end && g_ascii_isxdigit(*next); next++) {
        if (*number >> 60)
            return false;
        *number = *number << 4 | g_ascii_xdigit_value(*next);
    }
    *line = span_trim((struct span){next, end - next});
    return next > digits && line->start > next;
}

static bool parse_line(struct span line, struct perf_map_entry *entry)
{
    if (!take_number(&line, &entry->address) || !take_number(&line, &entry->size))
        return false;
    entry->name = line;
    return entry->size <= UINT64_MAX - entry->address;
}

bool perf_map_next(struct perf_map_reader *reader, struct span *text, bool has_ended,
                   struct perf_map_entry *entry)
{
    struct span line;
    while (text->length > 0 && (has_ended || memchr(text->start, '\n', text->length))) {
        span_next_line(text, &line);
        reader->lines++;
        if (parse_line(line, entry))
            return true;
        if (line.length > 0 && reader->rejected++ == 0)
            reader->first_rejected = reader->lines;
    }
    return false;
}

char *perf_map_describe_rejected(const struct perf_map_reader *reader)
{
    if (!reader->rejected)
        return NULL;
    return g_strdup_printf("%s %s rejected, from line %" PRIu64
                           "; a line must be 'START SIZE name', with hexadecimal numbers",
                           TEXT_COUNT(reader->rejected),
                           reader->rejected == 1 ? "line was" : "lines were",
                           reader->first_rejected);
}

char *perf_map_describe_reuse(uint64_t count)
{
    return g_strdup_printf("%s %s reused and nothing tells when, so names there are ambiguous; "
                           "a jitdump with CLOCK_MONOTONIC times would tell",
                           TEXT_COUNT(count), count == 1 ? "address was" : "addresses were");
}
