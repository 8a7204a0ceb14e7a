/*
 * Cleanup at the end of a scope, for our own structs. GLib's g_autoptr would need a typedef for
 * each, which the natural name of a variable then shadows.
 *
 *     AUTO(profile) profile = profile_create();      calls profile_destroy(), unless it is NULL
 *     AUTO_CLEAR(options) options = {0};             calls options_clear(&options)
 */
#pragma once

#define AUTO(type) __attribute__((cleanup(type##_cleanup))) struct type *
#define AUTO_CLEAR(type) __attribute__((cleanup(type##_clear))) struct type

#define DEFINE_AUTO(type, destroy) \
    static inline void type##_cleanup(struct type **pointer) \
    { \
        if (*pointer) \
            destroy(*pointer); \
    }
