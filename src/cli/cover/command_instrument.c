#include <inttypes.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files/file.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/extension.h"
#include "cover/instrument/instrument.h"
#include "coverage/format.h"
#include "view/figure.h"
#include "view/json_values.h"

struct request {
    char *output, *profile;
    char **only, **except;
    gboolean counts, entries, json;
    struct cli_arguments arguments;
};

static void request_clear(struct request *request)
{
    g_free(request->output);
    g_free(request->profile);
    g_strfreev(request->only);
    g_strfreev(request->except);
    cli_arguments_clear(&request->arguments);
}

static bool parse(const struct command *command, int argc, char **argv, struct request *request,
                  GError **error)
{
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &request->output, "Where to write the copy",
         "OUT"},
        {"counts", 0, 0, G_OPTION_ARG_NONE, &request->counts,
         "Count exactly how often each function, block and branch runs", NULL},
        {"entries", 0, 0, G_OPTION_ARG_NONE, &request->entries,
         "Put probes only where functions are entered", NULL},
        {"only", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request->only,
         "Cover only the functions that match; may be repeated", "PATTERN"},
        {"except", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request->except,
         "Leave out the functions that match; may be repeated", "PATTERN"},
        {"profile", 0, 0, G_OPTION_ARG_FILENAME, &request->profile,
         "Keep counters off the paths that are hot in this recording", "FILE"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &request->json, "Print what was done as JSON", NULL},
        {0},
    };
    return cli_parse(command, argc, argv, options, NULL, &request->arguments, error) &&
           cli_limit_operands(&request->arguments, 1, error);
}

static void report_progress(void *context, const char *stage, uint64_t done, uint64_t total)
{
    uint64_t *last = context;
    if (clock_now() - *last < 2 * SECOND)
        return;
    *last = clock_now();
    cli_say("%s: %" PRIu64 "%%", stage, 100 * done / total);
}

static void print_json(const struct instrument_result *result, double seconds)
{
    json_t *skipped = json_array();
    FOR_EACH_IN (result->skipped, struct instrument_skip, skip)
        json_array_append_new(skipped, json_pack("{s:s, s:o, s:I, s:s}", "name", skip->name,
                                                 "address", json_address(skip->address), "size",
                                                 (json_int_t)skip->size, "reason", skip->reason));
    cli_print_json(json_pack(
        "{s:I, s:I, s:I, s:I, s:f, s:o}", "functions", (json_int_t)result->functions, "blocks",
        (json_int_t)result->blocks, "probes", (json_int_t)result->probes, "unselected",
        (json_int_t)result->unselected, "seconds", seconds, "skipped", skipped));
}

/* One line for each reason, with the first function that it holds for. */
static void print_skipped(const GArray *skipped)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH_IN (skipped, struct instrument_skip, first) {
        if (!g_hash_table_add(seen, (char *)first->reason))
            continue;
        uint64_t count = 0;
        FOR_EACH_IN (skipped, struct instrument_skip, skip)
            count += g_str_equal(skip->reason, first->reason);
        if (count == 1)
            cli_say("skipped %s: %s", first->name, first->reason);
        else
            cli_say("skipped %s and %s more: %s", first->name, TEXT_COUNT(count - 1),
                    first->reason);
    }
}

static void print_summary(const struct request *request, const struct instrument_result *result,
                          double seconds)
{
    uint64_t wanted = result->functions + result->skipped->len;
    print_skipped(result->skipped);
    cli_say("covered %s of %s (%s) and %s with %s; the analysis took %s",
            TEXT_COUNT(result->functions), FIGURE_PLURAL(wanted, "function", "functions"),
            FIGURE_SHARE(result->functions, wanted),
            FIGURE_PLURAL(result->blocks, "block", "blocks"),
            FIGURE_PLURAL(result->probes, "probe", "probes"), FIGURE_SECONDS(seconds));
    cli_say("%s adds its results to $" COVERAGE_VARIABLE ", or else to " COVERAGE_DEFAULT_PATH
            "; 'jitscope report' reads them",
            request->output);
}

static const char *find_fault(const struct request *request)
{
    if (!request->arguments.operands[0])
        return "name the program or library to instrument";
    if (!request->output)
        return "name the copy with -o";
    if (file_same(request->arguments.operands[0], request->output))
        return "-o would overwrite the input";
    if (request->profile && (!request->counts || request->entries))
        return "--profile places the counters of --counts, without --entries";
    if (request->json && g_str_equal(request->output, "-"))
        return "--json and -o - both need standard output";
    return NULL;
}

static int run(const struct command *command, int argc, char **argv)
{
    AUTO_CLEAR(request) request = {0};
    g_autoptr(GError) error = NULL;
    if (!parse(command, argc, argv, &request, &error))
        return cli_fail(error);
    if (find_fault(&request))
        return cli_usage(command, "%s", find_fault(&request));
    if (!extension_check(request.output, NULL, "instrument writes a program", &error))
        return cli_fail(error);
    AUTO(profile) profile =
        request.profile ? cli_open_profile(request.profile, NULL, &error) : NULL;
    AUTO(output_file) file = error ? NULL : output_file_create(request.output, &error);
    if (!file)
        return cli_fail(error);

    uint64_t start = clock_now(), last_report = start;
    struct instrument_options options = {
        .has_counts = request.counts,
        .only_entries = request.entries,
        .only = (const char *const *)request.only,
        .except = (const char *const *)request.except,
        .profile = profile,
        .progress = {report_progress, &last_report},
    };
    AUTO_CLEAR(instrument_result) result = {0};
    if (!instrument(request.arguments.operands[0], &options, file, &result, &error)) {
        error_prefix(&error, "cannot instrument %s", request.arguments.operands[0]);
        return cli_fail(error);
    }
    if (request.json)
        print_json(&result, clock_seconds(clock_now() - start));
    else
        print_summary(&request, &result, clock_seconds(clock_now() - start));
    return EXIT_SUCCESS;
}

const struct command command_instrument = {
    .name = "instrument",
    .rank = 90,
    .operands = "BINARY -o OUT",
    .summary = "Write a copy of a program or library that records which of its code runs",
    .examples = "  jitscope instrument ./app -o app.covered && ./app.covered\n"
                "  jitscope instrument --counts --only 'parse_*' libfoo.so -o covered/libfoo.so\n"
                "  jitscope report coverage.jitscope",
    .run = run,
};
