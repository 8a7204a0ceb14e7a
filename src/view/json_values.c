#include "view/json_values.h"

#include <glib.h>
#include <inttypes.h>

#include "base/clock.h"

json_t *json_address(uint64_t address)
{
    char text[24];
    g_snprintf(text, sizeof text, "0x%" PRIx64, address);
    return json_string_nocheck(text);
}

json_t *json_text_or_null(const char *text)
{
    return text && *text ? json_string(text) : json_null();
}

json_t *json_number_or_null(uint64_t number)
{
    return number ? json_integer(number) : json_null();
}

json_t *json_seconds_or_null(uint64_t nanoseconds)
{
    return nanoseconds ? json_real(clock_seconds(nanoseconds)) : json_null();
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
