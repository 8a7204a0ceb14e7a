#include "view/json_stream.h"

void json_write_number(FILE *stream, uint64_t number)
{
    char digits[20], *first = digits + sizeof digits;
    do
        *--first = '0' + number % 10;
    while (number /= 10);
    while (first < digits + sizeof digits)
        putc_unlocked(*first++, stream);
}

void json_write_string(FILE *stream, const char *text)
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

void json_write_element(FILE *stream, json_t *element, bool is_first)
{
    fputs(is_first ? "\n" : ",\n", stream);
    json_dumpf(element, stream, JSON_REAL_PRECISION(9));
    json_decref(element);
}

void json_write_start(FILE *stream, json_t *head, const char *key)
{
    fputc('{', stream);
    json_dumpf(head, stream, JSON_EMBED | JSON_REAL_PRECISION(9));
    fprintf(stream, "%s\"%s\": [", json_object_size(head) ? ",\n" : "", key);
    json_decref(head);
}

void json_write_end(FILE *stream)
{
    fputs("\n]}\n", stream);
}
