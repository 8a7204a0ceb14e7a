#include "cli/cli.h"
#include "cli/pager.h"
#include "inspect/doctor.h"
#include "sampler/events/counters.h"
#include "view/ink.h"

enum {
    LINE_WIDTH = 96
};

static const struct doctor_finding *finding_at(const struct doctor *doctor, size_t index)
{
    return &g_array_index(doctor->findings, struct doctor_finding, index);
}

static void print_names(const struct ink *ink, const char *title, const GPtrArray *names)
{
    if (names->len == 0)
        return;
    ink_print(ink, INK_TITLE, "\n%s", title);
    for (size_t i = 0, column = LINE_WIDTH; i < names->len; i++) {
        size_t width = strlen(names->pdata[i]) + 2;
        bool wraps = column + width > LINE_WIDTH;
        fprintf(ink->stream, "%s  %s", wraps ? "\n" : "", (const char *)names->pdata[i]);
        column = width + (wraps ? 0 : column);
    }
    fputc('\n', ink->stream);
}

static void print_text(const struct doctor *doctor, const GPtrArray *model_events)
{
    struct ink ink = {stdout, pager_wants_colour(&(struct pager_options){0}, stdout)};
    for (size_t i = 0; i < doctor->findings->len; i++) {
        const struct doctor_finding *finding = finding_at(doctor, i);
        ink_print(&ink, finding->works ? INK_PLAIN : INK_DOUBT, "%-19s%-5s", finding->label,
                  finding->works ? "yes" : "no");
        ink_print(&ink, finding->works ? INK_FAINT : INK_PLAIN, "%s\n", finding->detail);
    }
    if (doctor->engine)
        ink_print(&ink, INK_TITLE, "\nrecord works, with the %s engine.\n", doctor->engine);
    else
        ink_print(&ink, INK_DOUBT, "\nrecord cannot work until perf events or ptrace do.\n");
    print_names(&ink, "Events for -e:", doctor->events);
    print_names(&ink, "This processor's own events, some of which need EVENT:UMASK:", model_events);
}

static json_t *names_json(const GPtrArray *names)
{
    json_t *array = json_array();
    for (size_t i = 0; i < names->len; i++)
        json_array_append_new(array, json_string(names->pdata[i]));
    return array;
}

static void print_json(const struct doctor *doctor, const GPtrArray *model_events)
{
    json_t *checks = json_object();
    for (size_t i = 0; i < doctor->findings->len; i++) {
        const struct doctor_finding *finding = finding_at(doctor, i);
        json_object_set_new(
            checks, finding->key,
            json_pack("{s:b, s:s}", "works", finding->works, "detail", finding->detail));
    }
    cli_print_json(json_pack("{s:s?, s:o, s:o, s:o}", "engine", doctor->engine, "checks", checks,
                             "events", names_json(doctor->events), "processor_events",
                             names_json(model_events)));
}

static int run(const struct command *command, int argc, char **argv)
{
    gboolean json = false, with_model = false;
    const GOptionEntry options[] = {
        {"events", 0, 0, G_OPTION_ARG_NONE, &with_model, "Also list this processor's own events",
         NULL},
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL},
        {0},
    };
    AUTO_CLEAR(cli_arguments) arguments = {0};
    g_autoptr(GError) error = NULL;
    if (!cli_parse(command, argc, argv, options, NULL, &arguments, &error) ||
        !cli_limit_operands(&arguments, 0, &error))
        return cli_fail(error);
    AUTO(doctor) doctor = doctor_run();
    g_autoptr(GPtrArray) model_events =
        with_model && doctor->has_pmu ? counter_model_names() : g_ptr_array_new();
    (json ? print_json : print_text)(doctor, model_events);
    return doctor->engine ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command command_doctor = {
    .name = "doctor",
    .rank = 200,
    .operands = "",
    .summary = "Say what works on this machine, and how to mend the rest",
    .examples = "  jitscope doctor\n"
                "  jitscope doctor --events",
    .run = run,
};
