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
