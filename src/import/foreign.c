#include "import/foreign.h"

#include <stdbool.h>
#include <string.h>

enum {
    SEARCHED_BYTES = 2048
};

static const struct {
    const char *start; /* of the content */
    const char *sign;  /* NULL, or what must also be near its start */
    const char *advice;
} formats[] = {
    {"FLR", NULL,
     "a JFR recording; convert it with async-profiler's 'jfrconv -o collapsed FILE out.folded'"},
    {"JAVA PROFILE", NULL,
     "a Java heap dump, which has no samples; for allocations, record with -e alloc"},
    {"Nettrace", NULL,
     "a .NET trace; 'dotnet-trace convert --format speedscope FILE' makes one for speedscope, or "
     "record the process with jitscope"},
    {"# callgrind format", NULL,
     "a callgrind profile, which has no whole stacks; open it with KCachegrind"},
    {"v8-version,", NULL, "a log of 'node --prof'; 'node --cpu-prof' writes a .cpuprofile instead"},
    {"gmon", NULL, "a gprof profile, which has no whole stacks; record the program with jitscope"},
    {"{", "speedscope.app/",
     "a speedscope profile; have its profiler write folded stacks, as 'py-spy record -f raw' does"},
    {"{", "\"traceEvents\"",
     "a Chrome trace; save a .cpuprofile from DevTools, or run node with --cpu-prof"},
    {"{", "\"stackwalk\"",
     "a Firefox profile; open it in the Firefox Profiler, or export folded stacks from its "
     "recording"},
    {"<?xml", "<svg", "a picture; give the folded stacks or the recording that it was made from"},
};

const char *foreign_format_of(GBytes *content)
{
    size_t size;
    const char *bytes = g_bytes_get_data(content, &size);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        const char *start = formats[i].start, *sign = formats[i].sign;
        if (size >= strlen(start) && memcmp(bytes, start, strlen(start)) == 0 &&
            (!sign || memmem(bytes, MIN(size, SEARCHED_BYTES), sign, strlen(sign))))
            return formats[i].advice;
    }
    return NULL;
}
