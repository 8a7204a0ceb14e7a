/*
 * How to tell a runtime's own work from the program's, by names alone, so that it works on stored
 * and imported profiles. runtime/NAME/activities_NAME.c defines `activities_NAME`.
 */
#pragma once

#define GLOBS(...) ((const char *const[]){__VA_ARGS__, 0})

/* Each is NULL, or a list of globs that NULL ends. */
struct activity_rules {
    const char *const *files;   /* of its native code, without their folders */
    const char *const *helpers; /* its functions, if they lie in the program's own file */
    /* Their own time is that of the interpreted function above them. */
    const char *const *interpreters;

    /* Functions, with all that they call; and threads. */
    const char *const *collection, *const *collection_threads;
    const char *const *compilation, *const *compilation_threads;
    const char *const *idle;    /* under these, a thread that is blocked has nothing to do */
    const char *const *locking; /* and under these it has, however long it waits */
};
