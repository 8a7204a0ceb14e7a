/* What we use of GLib 2.68 and 2.70, for Debian 11 and RHEL 9, which have 2.66 and 2.68. */
#pragma once

#include <glib.h>
#include <unistd.h>

#if !GLIB_CHECK_VERSION(2, 68, 0)
#define G_NORETURN __attribute__((noreturn))

static inline void *g_memdup2(const void *bytes, size_t size)
{
    return bytes && size ? memcpy(g_malloc(size), bytes, size) : NULL;
}

static inline unsigned g_string_replace(GString *text, const char *old, const char *fresh,
                                        unsigned limit)
{
    g_auto(GStrv) parts = g_strsplit(text->str, old, limit ? (int)limit + 1 : 0);
    g_autofree char *joined = g_strjoinv(fresh, parts);
    g_string_assign(text, joined);
    return *parts ? g_strv_length(parts) - 1 : 0;
}

typedef GPtrArray GStrvBuilder;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GStrvBuilder, g_ptr_array_unref)
#define g_strv_builder_new() g_ptr_array_new_with_free_func(g_free)
#define g_strv_builder_add(builder, text) g_ptr_array_add(builder, g_strdup(text))

static inline char **g_strv_builder_end(GStrvBuilder *builder)
{
    g_ptr_array_add(builder, NULL);
    return (char **)g_ptr_array_steal(builder, NULL);
}
#endif

#if !GLIB_CHECK_VERSION(2, 70, 0)
static inline int g_steal_fd(int *fd)
{
    int stolen = *fd;
    *fd = -1;
    return stolen;
}

static inline void g_strv_builder_addv(GStrvBuilder *builder, const char **texts)
{
    for (; *texts; texts++)
        g_strv_builder_add(builder, *texts);
}

#define g_strv_builder_add_many(builder, ...) \
    g_strv_builder_addv(builder, (const char *[]){__VA_ARGS__})
#endif
