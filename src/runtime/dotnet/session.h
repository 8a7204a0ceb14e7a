/*
 * A session of .NET's event tracing, through its diagnostics socket, as dotnet-trace has. Nothing
 * here waits for the process unless it says so.
 */
#pragma once

#include "runtime/dotnet/nettrace.h"
#include "target/target.h"

enum dotnet_session_kind {
    DOTNET_COMPILATIONS, /* each method that is compiled, until the session is stopped */
    DOTNET_RUNDOWN,      /* all methods that exist; it ends by itself */
};

/* NULL if the process has no socket that we may use. The target must outlive it. */
struct dotnet_session *dotnet_session_start(const struct target *target,
                                            enum dotnet_session_kind kind,
                                            struct nettrace_reader reader);

/* Reads what has come. Returns whether more may. */
bool dotnet_session_poll(struct dotnet_session *session);

/* Stops it, waits some seconds at most for the rest, and frees it. Returns whether all came. */
bool dotnet_session_finish(struct dotnet_session *session);
