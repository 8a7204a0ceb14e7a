#include "base/span.h"

#include <string.h>

struct span span_of_text(GBytes *content)
{
    struct span text;
    text.start = g_bytes_get_data(content, &text.length);
    if (text.length >= 3 && memcmp(text.start, "\xef\xbb\xbf", 3) == 0)
        return (struct span){text.start + 3, text.length - 3};
    return text;
}

struct span span_trim(struct span text)
{
    while (text.length > 0 && g_ascii_isspace(text.start[text.length - 1]))
        text.length--;
    while (text.length > 0 && g_ascii_isspace(text.start[0]))
        text = (struct span){text.start + 1, text.length - 1};
    return text;
}

bool span_split(struct span *text, char separator, struct span *piece)
{
    if (text->length == 0)
        return false;
    const char *end = memchr(text->start, separator, text->length);
    *piece = (struct span){text->start, end ? (size_t)(end - text->start) : text->length};
    size_t taken = piece->length + (end != NULL);
    *text = (struct span){text->start + taken, text->length - taken};
    return true;
}

bool span_next_line(struct span *text, struct span *line)
{
    if (!span_split(text, '\n', line))
        return false;
    *line = span_trim(*line);
    return true;
}
