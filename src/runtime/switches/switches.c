#include "runtime/switches/switches.h"

#include "runtime/switches/erlang.h"

extern const struct dialect dialect_erlang, dialect_mono;

const struct runtime_switch runtime_switches[] = {
    {"Erlang", "^beam\\.(smp|jit)", "start it with ERL_FLAGS='+JPperf true'",
     "^(erl|escript|rebar3|elixir|iex|mix)$", "ERL_FLAGS", "+JPperf map", "+JPperf",
     .map = &dialect_erlang, .is_understood = erlang_has_jit},
    {"Julia", "^libjulia-codegen", "start it with ENABLE_GDBLISTENER=1", "^julia[-0-9.]*$",
     "ENABLE_GDBLISTENER", "1", .users = ""},
    {"Mono", "^(mono(-sgen)?$|libmonosgen)", "start it with MONO_ENV_OPTIONS=--jitmap",
     "^mono(-sgen)?$", "MONO_ENV_OPTIONS", "--jitmap", "--jitmap", .map = &dialect_mono},

    {"PostgreSQL", "^llvmjit\\.so",
     .advice = "set jit_debugging_support=on, as with PGOPTIONS='-c jit_debugging_support=on'"},
    {"Deno", "^deno$",
     .advice = "start it with DENO_V8_FLAGS=--perf-basic-prof,--interpreted-frames-native-stack, "
               "which writes to /tmp for as long as it runs"},
    {"Bun", "^bun(\\.exe)?$",
     .advice = "start it with BUN_JSC_useJITDump=1, which writes to /tmp for as long as it runs"},
    {"Chromium", "^(chrome|chromium|electron|headless_shell)$",
     .advice = "start it with --no-sandbox --js-flags=--perf-basic-prof, for pages that you trust"},
    {"wasmtime", "^(wasmtime$|libwasmtime)", .advice = "start it with --profile=perfmap"},
    {"OpenJ9", "^libj9jit", .advice = "start it with -Xjit:perfTool"},
    {"PyPy", "^libpypy",
     .advice = "it writes no perf map, but 'jitscope annotate unknown' shows the instructions"},
    {0},
};
