/*
 * A library for runtimes to call, to be built without tables or frame pointers. With GENERATED,
 * the middle of its chain is code that it makes itself and tells nobody of.
 */
#include "burn.h"
#include "library/thunk.h"

KEPT static void leaf(void)
{
    burn_steps(200000);
}

KEPT static void middle(void)
{
#ifdef GENERATED
    static thunk_function *thunk;
    if (!thunk)
        thunk = (thunk_function *)thunk_map(1);
    thunk(leaf);
#else
    leaf();
#endif
}

KEPT static void outer(void)
{
    for (double end = cpu_milliseconds() + 200; cpu_milliseconds() < end;)
        middle();
}

KEPT void enter(void)
{
    outer();
}

KEPT void Java_Caller_enter(void)
{
    enter();
}

__attribute__((weak)) int napi_create_function(void *, const char *, size_t, void *, void *,
                                               void **);

KEPT static void *enter_from_node(void)
{
    enter();
    return NULL;
}

void *napi_register_module_v1(void *environment)
{
    void *function;
    napi_create_function(environment, "enter", strlen("enter"), enter_from_node, NULL, &function);
    return function;
}
