#include "export/json_text.h"

void json_text_number(FILE *stream, uint64_t number)
{
    char digits[20], *first = digits + sizeof digits;
    do
        *--first = '0' + number % 10;
    while (number /= 10);
    while (first < digits + sizeof digits)
        putc_unlocked(*first++, stream);
}

void json_text_string(FILE *stream, const char *text)
{
    putc_unlocked('"', stream);
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            putc_unlocked('\\', stream);
        if ((uint8_t)*text < ' ')
            fprintf(stream, "\\u%04x", *text);
        else
            putc_unlocked(*text, stream);
    }
    putc_unlocked('"', stream);
}
