#include "view/summary/shortfalls.h"

#include "base/clock.h"
#include "base/text.h"
#include "view/figure.h"
#include "view/json_values.h"

#define UNWIND_TABLES_CURE \
    "build native code with -fasynchronous-unwind-tables, and have a JIT describe its frames " \
    "to libjitscope"

static const struct {
    const char *what, *cure;
} missing_scripts[MISSING_SCRIPT_COUNT] = {
    [MISSING_NONE] = {"a script's functions", NULL},
    [MISSING_PYTHON] = {"Python's functions",
                        "jitscope reads them from a thread's first milliseconds on, unless "
                        "python.functions=off; else start Python 3.12 or later with -X perf"},
    [MISSING_JAVASCRIPT] = {"interpreted JavaScript",
                            "let jitscope read Node's memory (node.flags=none), or start Node with "
                            "--interpreted-frames-native-stack and "
                            "--perf-basic-prof"},
    [MISSING_LUA] = {"Lua's callers", NULL},
    [MISSING_RUBY] = {"Ruby's methods", NULL},
    [MISSING_PHP] = {"PHP's functions", NULL},
    [MISSING_PERL] = {"Perl's subroutines", NULL},
    [MISSING_TCL] = {"Tcl's procedures", NULL},
    [MISSING_R] = {"R's functions", NULL},
    [MISSING_VIRTUAL_THREAD] = {"the callers that a virtual thread has parked", NULL},
};

static struct shortfall measure(const char *key, uint64_t part, uint64_t whole, const char *cure)
{
    struct shortfall shortfall = {key, part, whole, .is_notable = part > whole / 100,
                                  .is_grave = part > whole / 5};
    g_strlcpy(shortfall.cure, cure ?: "", sizeof shortfall.cure);
    return shortfall;
}

static struct shortfall of_stacks(const char *key, uint64_t part, uint64_t samples,
                                  const char *predicate, const char *cure)
{
    struct shortfall shortfall = measure(key, part, samples, cure);
    g_snprintf(shortfall.text, sizeof shortfall.text, "%s of stacks %s",
               FIGURE_SHARE(part, samples), predicate);
    return shortfall;
}

static struct shortfall of_cpu_time(const char *key, uint64_t part, uint64_t cpu_time,
                                    const char *predicate, const char *cure)
{
    struct shortfall shortfall = measure(key, part, cpu_time, cure);
    g_snprintf(shortfall.text, sizeof shortfall.text, "%s of the CPU time (%s) %s",
               FIGURE_SHARE(part, cpu_time), FIGURE_SECONDS(clock_seconds(part)), predicate);
    return shortfall;
}

static bool is_by_ptrace(const struct profile_info *info)
{
    return g_str_equal(info->engine, "ptrace");
}

/* Our flags are no cure for what another tool recorded. */
static bool is_by_us(const struct profile_info *info)
{
    return is_by_ptrace(info) || g_str_equal(info->engine, "perf");
}

static struct shortfall find_truncated(const struct quality_counts *stacks,
                                       const struct profile_totals *totals,
                                       const struct profile_info *info)
{
    uint64_t truncated = stacks->samples - stacks->complete;
    if (totals->too_deep <= truncated / 2)
        return of_stacks("truncated", truncated, stacks->samples,
                         "do not reach their thread's root",
                         is_by_us(info) ? UNWIND_TABLES_CURE : NULL);
    return of_stacks("truncated", truncated, stacks->samples,
                     "are truncated, most for being deeper than a sample's copy",
                     is_by_ptrace(info) ? "'jitscope stack' reads one at any depth"
                                        : "--engine ptrace stops the thread for each");
}

static struct shortfall find_missing_script(const struct quality_counts *stacks)
{
    enum missing_script most = MISSING_NONE;
    for (enum missing_script each = MISSING_NONE + 1; each < MISSING_SCRIPT_COUNT; each++)
        if (stacks->missing[each] > (most ? stacks->missing[most] : 0))
            most = each;
    g_autofree char *predicate = g_strconcat("lack ", missing_scripts[most].what, NULL);
    /* Even with its flags a runtime leaves some functions unnamed, above all as it starts. */
    bool has_flags = stacks->interpreted > 0;
    return of_stacks("missing_script", quality_count_missing(stacks), stacks->samples, predicate,
                     has_flags ? NULL : missing_scripts[most].cure);
}

static struct shortfall find_unsampled(const struct profile_totals *totals,
                                       const struct profile_info *info)
{
    uint32_t hz = profile_sufficient_hz(totals);
    g_autofree char *higher_rate =
        hz > info->requested_hz ? g_strdup_printf("-F %u would see most of it", hz) : NULL;
    const char *other_engine = is_by_ptrace(info) ? "--engine perf sees briefer threads" : NULL;
    return of_cpu_time("unsampled", totals->unsampled_time, totals->cpu_time, "is in no sample",
                       higher_rate ?: other_engine);
}

static struct shortfall find_lost(const struct quality_counts *stacks,
                                  const struct profile_totals *totals)
{
    uint64_t taken = stacks->samples + totals->unfocused + totals->lost;
    struct shortfall shortfall =
        measure("lost", totals->lost, MAX(taken, totals->lost), "a lower rate (-F) loses fewer");
    g_snprintf(shortfall.text, sizeof shortfall.text, "%s of the samples (%s) were lost",
               FIGURE_SHARE(shortfall.part, shortfall.whole), TEXT_COUNT(totals->lost));
    return shortfall;
}

struct shortfalls shortfalls_find(const struct quality_counts *stacks,
                                  const struct profile_totals *totals,
                                  const struct profile_info *info)
{
    uint64_t samples = stacks->samples;
    return (struct shortfalls){{
        [SHORTFALL_TRUNCATED] = find_truncated(stacks, totals, info),
        [SHORTFALL_UNKNOWN] =
            of_stacks("unknown", stacks->unknown, samples, "hold code that nothing describes",
                      "unless a warning gives the cure, have the JIT write a perf map or jitdump"),
        [SHORTFALL_MISSING_SCRIPT] = find_missing_script(stacks),
        [SHORTFALL_GUESSED] =
            of_stacks("guessed", stacks->guessed, samples, "cross a frame by a guess",
                      info->is_wall ? UNWIND_TABLES_CURE "; blocked threads add to these"
                                    : UNWIND_TABLES_CURE),
        [SHORTFALL_AMBIGUOUS] = of_stacks("ambiguous", stacks->ambiguous, samples,
                                          "hold code whose address had several names",
                                          "have the JIT write a jitdump, which dates each name"),
        [SHORTFALL_NO_SYMBOL] = of_stacks("no_symbol", stacks->no_symbol, samples,
                                          "end in a function that has only an offset for a name",
                                          "install its debug symbols, and record again"),
        [SHORTFALL_UNSAMPLED] = find_unsampled(totals, info),
        [SHORTFALL_KERNEL] = of_cpu_time("kernel", totals->kernel_time, totals->cpu_time,
                                         "was in the kernel, and is in no sample",
                                         "to see it, record as root or with --engine ptrace"),
        [SHORTFALL_LOST] = find_lost(stacks, totals),
    }};
}

char *shortfall_describe(const struct shortfall *shortfall)
{
    return g_strconcat(shortfall->text, *shortfall->cure ? "; " : "", shortfall->cure, NULL);
}

json_t *shortfalls_json(const struct shortfalls *shortfalls)
{
    json_t *array = json_array();
    for (size_t i = 0; i < SHORTFALL_KIND_COUNT; i++) {
        const struct shortfall *shortfall = &shortfalls->of[i];
        if (shortfall->is_notable)
            json_array_append_new(
                array, json_pack("{s:s, s:f, s:s, s:o}", "kind", shortfall->key, "share",
                                 (double)shortfall->part / MAX(shortfall->whole, 1), "text",
                                 shortfall->text, "cure", json_text_or_null(shortfall->cure)));
    }
    return array;
}
