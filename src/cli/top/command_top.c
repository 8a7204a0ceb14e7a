#include "base/clock.h"
#include "base/error.h"
#include "cli/cli.h"
#include "cli/pager.h"
#include "cli/pids.h"
#include "cli/process/supervise.h"
#include "cli/top/diverted_output.h"
#include "cli/top/live_profile.h"
#include "cli/top/screen.h"
#include "code/debug/debuginfod.h"

#define WINDOW (5 * SECOND)

enum {
    DEFAULT_HZ = 1000,
    DEFAULT_ROWS = 10,
    KEY_PATIENCE = 50, /* milliseconds */
    REST = 4,          /* times as long as a page took to make */
};

struct request {
    char **pids, *duration, *interval;
    int hz, rows;
    gboolean is_wall;
    struct cli_arguments arguments;
};

struct session {
    const struct request *request;
    struct supervision supervision;
    struct recorder *recorder;
    struct live_profile *live;
    struct screen screen;
    bool has_screen;
    uint64_t interval, next_page;
};

static void request_clear(struct request *request)
{
    g_strfreev(request->pids);
    g_free(request->duration);
    g_free(request->interval);
    cli_arguments_clear(&request->arguments);
}

static void session_clear(struct session *session)
{
    screen_clear(&session->screen);
    g_clear_pointer(&session->recorder, recorder_destroy);
    g_clear_pointer(&session->live, live_profile_destroy);
}

static bool parse(const struct command *command, int argc, char **argv, struct request *request,
                  struct session *session, GError **error)
{
    const GOptionEntry options[] = {
        {"pid", 'p', 0, G_OPTION_ARG_FILENAME_ARRAY, &request->pids,
         "Watch running processes and their children, by id or name", "PID,..."},
        {"duration", 'd', 0, G_OPTION_ARG_FILENAME, &request->duration, "Stop after this long",
         "SECONDS"},
        {"interval", 0, 0, G_OPTION_ARG_FILENAME, &request->interval,
         "Show new figures this often (default: 1)", "SECONDS"},
        {"frequency", 'F', 0, G_OPTION_ARG_INT, &request->hz,
         "Samples for each second of CPU time (default: 1000)", "HZ"},
        {"wall", 0, 0, G_OPTION_ARG_NONE, &request->is_wall,
         "Also show the time that threads are blocked or wait for a CPU", NULL},
        {"top", 'n', 0, G_OPTION_ARG_INT, &request->rows,
         "Without a terminal: print N functions each time (default: 10)", "N"},
        {0},
    };
    if (!cli_parse(command, argc, argv, options, NULL, &request->arguments, error) ||
        (request->duration &&
         !cli_parse_duration("-d", request->duration, &session->supervision.duration, error)) ||
        (request->interval &&
         !cli_parse_duration("--interval", request->interval, &session->interval, error)))
        return false;
    char **launch = request->arguments.launch;
    const char *fault = request->arguments.operand_count || !(launch && *launch) == !request->pids
                            ? "give either '-p PID' or '-- COMMAND'"
                        : request->hz < 1 || request->rows < 1
                            ? "-F and --top need a number from 1 up"
                            : NULL;
    return !fault || error_set_code(error, ERROR_USAGE, "%s; see 'jitscope top --help'", fault);
}

static void print_page(struct profile *profile, struct top_choice choice, bool with_head)
{
    AUTO_CLEAR(top_page) page = top_page_make(profile, &choice);
    for (char **line = page.head + (with_head ? 0 : g_strv_length(page.head) - 1); *line; line++)
        puts(*line);
    for (char **line = page.body; *line; line++)
        puts(*line);
    putchar('\n');
}

static void print_snapshot(struct session *session)
{
    const enum top_view views[] = {TOP_FUNCTIONS, TOP_THREADS};
    for (size_t i = 0; i < G_N_ELEMENTS(views); i++) {
        AUTO(profile) profile = live_profile_read(session->live, MAX(WINDOW, session->interval));
        if (profile || i == 0)
            print_page(profile, (struct top_choice){views[i], .rows = session->request->rows},
                       i == 0);
    }
    fflush(stdout);
}

static void renew(struct session *session)
{
    uint64_t start = clock_now();
    struct screen *screen = &session->screen;
    if (session->has_screen) {
        AUTO(profile) profile = live_profile_read(
            session->live, screen->is_cumulative ? 0 : MAX(WINDOW, session->interval));
        screen_set_page(screen, top_page_make(profile, &screen->choice));
    } else {
        print_snapshot(session);
    }
    session->next_page = start + MAX(session->interval, REST * (clock_now() - start));
}

static void save(struct session *session)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *names = live_profile_save(session->live, &error);
    session->screen.notice = names ? g_strconcat("Saved ", names, NULL) : g_strdup(error->message);
}

/* Leaving is what Ctrl-C does: it ends a launched program, and lets any other run on. */
static bool tend(void *context)
{
    struct session *session = context;
    if (clock_now() >= session->next_page && !session->screen.is_paused)
        renew(session);
    for (enum screen_request request = SCREEN_NEW_PAGE;
         session->has_screen && request != SCREEN_NOTHING;) {
        screen_draw(&session->screen);
        request = screen_take_key(&session->screen, KEY_PATIENCE);
        if (request == SCREEN_NEW_PAGE)
            renew(session);
        else if (request == SCREEN_SAVE)
            save(session);
        else if (request == SCREEN_QUIT)
            session->supervision.has_quit = true;
    }
    session->supervision.has_quit |= ferror(stdout);
    return false;
}

static int run(const struct command *command, int argc, char **argv)
{
    AUTO_CLEAR(request) request = {.hz = DEFAULT_HZ, .rows = DEFAULT_ROWS};
    AUTO_CLEAR(diverted_output) output = {0};
    g_autoptr(GArray) pids = g_array_new(false, false, sizeof(pid_t));
    struct sink sinks[2] = {0};
    AUTO_CLEAR(session) session = {&request, .interval = SECOND};
    g_autoptr(GError) error = NULL;
    if (!parse(command, argc, argv, &request, &session, &error) ||
        !cli_parse_pids(request.pids, pids, &error))
        return cli_fail(error);
    struct supervision *supervision = &session.supervision;
    struct recorder_options options = {request.pids ? NULL : request.arguments.launch,
                                       &supervision->original_mask,
                                       pids,
                                       .takes_children = true,
                                       .hz = request.hz,
                                       .is_wall = request.is_wall,
                                       .sinks = sinks};
    supervision->is_launched = options.command;
    supervision->tend = tend;
    supervision->context = &session;
    debuginfod_listen(NULL);
    supervision_begin(supervision);
    if (!(session.live = live_profile_create(&error)))
        return cli_fail(error);
    sinks[0] = live_profile_sink(session.live);

    bool has_terminal = pager_is_capable_terminal(stdout) && isatty(STDIN_FILENO);
    if (has_terminal && options.command)
        diverted_output_begin(&output);
    session.recorder = recorder_start(&options, &error);
    diverted_output_end(&output);
    if (!session.recorder)
        return cli_fail(error);
    session.has_screen = has_terminal && screen_open(&session.screen);
    session.next_page = session.has_screen ? 0 : clock_now() + session.interval;
    supervision_run(supervision, session.recorder);

    screen_clear(&session.screen);
    recorder_finish(session.recorder);
    if (!live_profile_finish(session.live, &error))
        cli_fail(error);
    if (supervision->has_quit && options.command)
        kill(recorder_pid(session.recorder), SIGINT);
    else if (!supervision->has_quit)
        print_snapshot(&session);
    cli_warn(recorder_warnings(session.recorder));
    supervision->tend = NULL;
    int status = supervision_end(supervision, session.recorder);
    return error ? EXIT_FAILURE : supervision->has_quit ? EXIT_SUCCESS : status;
}

const struct command command_top = {
    .name = "top",
    .rank = 15,
    .operands = "([--] COMMAND... | -p PID,...)",
    .summary = "Watch the hot functions, activities and threads of a program as it runs",
    .examples = "  jitscope top -p 1234\n"
                "  jitscope top node app.js\n"
                "  jitscope top -p java -d 10 > snapshots.txt",
    .run = run,
    .takes_bare_command = true,
};
