/* The methods of a .NET process that writes no jitdump, from its events. */
#pragma once

#include "runtime/runtime.h"

/* Zeros but for the process has not begun. */
struct dotnet_methods {
    struct runtime_process *process;
    struct dotnet_session *compilations, *rundown;
    bool are_listed; /* a rundown has come whole */
};

/* Publishes those that exist and those that are new, as they arrive in later polls. */
void dotnet_methods_follow(struct dotnet_methods *methods);
void dotnet_methods_poll(struct dotnet_methods *methods);

/* Publishes those that exist now, and waits for that. */
void dotnet_methods_list(struct dotnet_methods *methods);

void dotnet_methods_finish(struct dotnet_methods *methods);
