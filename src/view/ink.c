#include "view/ink.h"

void ink_print(const struct ink *ink, enum ink_style style, const char *format, ...)
{
    static const char *const escapes[] = {
        [INK_TITLE] = "\033[1m",
        [INK_FAINT] = "\033[2m",
        [INK_DOUBT] = "\033[33m",
        [INK_HOT] = "\033[31m",
    };
    bool styled = ink->colour && style != INK_PLAIN;
    if (styled)
        fputs(escapes[style], ink->stream);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(ink->stream, format, arguments);
    va_end(arguments);
    if (styled)
        fputs("\033[0m", ink->stream);
}
