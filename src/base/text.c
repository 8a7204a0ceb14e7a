#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/containers/search.h"

/* The size of the harmless character at `text`, or 0. */
static size_t printable_character(const char *text, size_t left)
{
    if ((uint8_t)*text < 0x80)
        return *text >= ' ' && *text != 0x7f;
    gunichar character = g_utf8_get_char_validated(text, left);
    bool invalid = character > 0x10ffff;
    bool breaks_or_reorders = (character >= 0x2028 && character <= 0x202e) ||
                              (character >= 0x2066 && character <= 0x2069);
    if (invalid || character < 0xa0 || breaks_or_reorders)
        return 0;
    return g_utf8_next_char(text) - text;
}

bool text_is_printable(const char *text, size_t length)
{
    for (size_t at = 0, size; at < length; at += size) {
        size = printable_character(text + at, length - at);
        if (!size)
            return false;
    }
    return true;
}

char *text_printable(const char *text, size_t length)
{
    GString *copy = g_string_sized_new(length);
    for (size_t at = 0; at < length;) {
        size_t size = printable_character(text + at, length - at);
        if (size)
            g_string_append_len(copy, text + at, size);
        else
            g_string_append_printf(copy, "\\x%02x", (uint8_t)text[at]);
        at += MAX(size, 1);
    }
    return g_string_free(copy, false);
}

const char *text_format_count(char buffer[static 32], uint64_t number)
{
    char digits[24];
    int count = snprintf(digits, sizeof digits, "%" PRIu64, number);
    char *out = buffer;
    for (int i = 0; i < count; i++) {
        if (i > 0 && (count - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    *out = '\0';
    return buffer;
}

enum {
    LONGEST_WANTED = 64
};

static bool is_same_letter(char a, char b)
{
    return g_ascii_tolower(a) == g_ascii_tolower(b);
}

/* The fewest edits and swaps that turn `wanted` into some part of `name`, ignoring case. */
static unsigned edits_to_part(const char *wanted, size_t length, const char *name)
{
    unsigned columns[3][LONGEST_WANTED + 1] = {0};
    for (size_t i = 0; i <= length; i++)
        columns[2][i] = i;
    unsigned best = length;
    for (size_t at = 0; name[at]; at++) {
        unsigned *column = columns[at % 3];
        const unsigned *last = columns[(at + 2) % 3], *before = columns[(at + 1) % 3];
        for (size_t i = 1; i <= length; i++) {
            unsigned replace = last[i - 1] + !is_same_letter(wanted[i - 1], name[at]);
            column[i] = MIN(replace, MIN(last[i], column[i - 1]) + 1);
            if (i > 1 && at > 0 && is_same_letter(wanted[i - 2], name[at]) &&
                is_same_letter(wanted[i - 1], name[at - 1]))
                column[i] = MIN(column[i], before[i - 2] + 1);
        }
        best = MIN(best, column[length]);
    }
    return best;
}

struct candidate {
    const char *name;
    unsigned edits;
};

static int compare_candidates(const void *a, const void *b)
{
    const struct candidate *left = a, *right = b;
    if (left->edits != right->edits)
        return left->edits < right->edits ? -1 : 1;
    size_t left_length = strlen(left->name), right_length = strlen(right->name);
    return COMPARE(left_length, right_length) ?: strcmp(left->name, right->name);
}

char *text_near_names(const char *wanted, const char *const *names, size_t count, size_t limit)
{
    char letters[LONGEST_WANTED];
    size_t length = 0;
    for (; *wanted && length < sizeof letters; wanted++)
        if (*wanted != '*' && *wanted != '?')
            letters[length++] = *wanted;

    g_autoptr(GArray) near = g_array_new(false, false, sizeof(struct candidate));
    for (size_t i = 0; i < count; i++) {
        struct candidate candidate = {names[i], edits_to_part(letters, length, names[i])};
        if (candidate.edits <= (length + 1) / 3)
            g_array_append_val(near, candidate);
    }
    g_array_sort(near, compare_candidates);

    GString *list = g_string_new(NULL);
    const char *previous = NULL;
    for (size_t i = 0; i < near->len && limit > 0; i++) {
        const char *name = g_array_index(near, struct candidate, i).name;
        if (previous && g_str_equal(name, previous))
            continue;
        g_string_append_printf(list, "%s'%s'", previous ? ", " : "", name);
        previous = name;
        limit--;
    }
    return g_string_free(list, previous == NULL);
}
