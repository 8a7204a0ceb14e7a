#include "view/figure.h"

#include <stdio.h>

#include "base/text.h"

const char *figure_share(char buffer[static 32], uint64_t part, uint64_t whole)
{
    double percent = whole ? 100.0 * part / whole : 0;
    if (part > 0 && percent < 0.05)
        return "<0.1%";
    if (part < whole && percent >= 99.95)
        return ">99.9%";
    snprintf(buffer, 32, "%.1f%%", percent);
    return buffer;
}

const char *figure_seconds(char buffer[static 32], double seconds)
{
    if (seconds >= 0.9995)
        snprintf(buffer, 32, "%.*f s", seconds < 100 ? 2 : 0, seconds);
    else
        snprintf(buffer, 32, "%.*f ms", seconds < 0.00995 ? 1 : 0, seconds * 1000);
    return buffer;
}

/* Three digits, in the largest of some units that are each a thousand times the last. */
static const char *in_units(char buffer[static 32], double amount, const char *const *units,
                            bool is_whole)
{
    size_t unit = 0;
    for (; amount >= 999.5 && units[unit + 1]; unit++)
        amount /= 1000;
    int decimals = (unit == 0 && is_whole) || amount >= 99.95 ? 0 : amount >= 9.995 ? 1 : 2;
    snprintf(buffer, 32, "%.*f %s", decimals, amount, units[unit]);
    return buffer;
}

const char *figure_brief_time(char buffer[static 32], double seconds)
{
    return in_units(buffer, seconds * 1e9, (const char *[]){"ns", "us", "ms", "s", NULL}, false);
}

const char *figure_bytes(char buffer[static 32], double bytes)
{
    return in_units(buffer, bytes, (const char *[]){"B", "kB", "MB", "GB", "TB", "PB", "EB", NULL},
                    true);
}

const char *figure_plural(char buffer[static 64], uint64_t count, const char *one, const char *many)
{
    snprintf(buffer, 64, "%s %s", TEXT_COUNT(count), count == 1 ? one : many);
    return buffer;
}
