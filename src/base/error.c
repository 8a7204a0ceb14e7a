#include "base/error.h"

#include <errno.h>

#include "base/text.h"

bool error_set(GError **error, const char *format, ...)
{
    g_autofree char *message = TEXT_FROM_ARGUMENTS(format);
    g_set_error_literal(error, JITSCOPE_ERROR, ERROR_FAILED, message);
    return false;
}

bool error_set_code(GError **error, enum error_code code, const char *format, ...)
{
    g_autofree char *message = TEXT_FROM_ARGUMENTS(format);
    g_set_error_literal(error, JITSCOPE_ERROR, code, message);
    return false;
}

bool error_set_errno(GError **error, const char *format, ...)
{
    int number = errno;
    g_autofree char *message = TEXT_FROM_ARGUMENTS(format);
    enum error_code code = number == EACCES || number == EPERM ? ERROR_PERMISSION : ERROR_FAILED;
    g_set_error(error, JITSCOPE_ERROR, code, "%s: %s", message, g_strerror(number));
    return false;
}

bool error_prefix(GError **error, const char *format, ...)
{
    g_autofree char *message = TEXT_FROM_ARGUMENTS(format);
    g_prefix_error(error, "%s: ", message);
    return false;
}

void *error_need_memory(void *allocated)
{
    if (!allocated)
        g_error("failed to allocate memory");
    return allocated;
}
