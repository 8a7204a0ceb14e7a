#include "cli/top/top_page.h"

#include "base/error.h"
#include "view/activity/own_frames.h"
#include "view/listing/annotate.h"
#include "view/report/overview.h"
#include "view/report/table.h"
#include "view/report/tree.h"
#include "view/summary/info.h"

#define LEAST_PERCENT 1

/* A page is printed as one text, with this line between its head and its body. */
#define DIVIDER "\f\n"

static char **print_table(const struct ink *ink, const struct profile *profile,
                          struct breakdown *breakdown, size_t rows)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    fputs(DIVIDER, ink->stream);
    report_table_print(ink, profile, breakdown, rows);
    for (size_t i = 0;
         breakdown->trait == BREAKDOWN_FUNCTION && i < MIN(rows, breakdown->rows->len); i++)
        g_strv_builder_add(names, breakdown_row(breakdown, i)->name);
    return g_strv_builder_end(names);
}

static bool print_callers(const struct ink *ink, const struct profile *profile,
                          const char *function, GError **error)
{
    struct report_tree_options options = {REPORT_TREE_CALLERS, function,
                                          .least_percent = LEAST_PERCENT};
    AUTO(report_tree) tree = report_tree_create(profile, &options, error);
    if (tree)
        report_tree_print(ink, tree);
    return tree;
}

static bool print_assembly(FILE *stream, const struct profile *profile, const char *function,
                           GError **error)
{
    const size_t regions = 10;
    AUTO(annotation) annotation = annotation_create(
        profile, &(struct annotate_options){function, .region_limit = regions}, error);
    AUTO(source_finder) sources = source_finder_create(profile, NULL);
    if (annotation)
        annotation_print(annotation,
                         &(struct listing_printer){.stream = stream, .sources = sources});
    return annotation;
}

/* Returns the names, or NULL. */
static char **print_view(const struct ink *ink, struct profile *profile,
                         const struct top_choice *choice)
{
    g_autoptr(GError) error = NULL;
    AUTO(activities) activities = activities_create(profile);
    bool is_table = choice->view == TOP_FUNCTIONS || choice->view == TOP_THREADS;
    if (is_table) {
        info_print_brief(ink, profile);
        fputc('\n', ink->stream);
        overview_print_activities(ink, profile, activities);
        fputc('\n', ink->stream);
    }
    bool is_folded = activities->has_runtime && !choice->has_all_frames &&
                     (choice->view == TOP_FUNCTIONS || choice->view == TOP_CALLERS);
    if (is_folded)
        own_frames_keep(profile, g_steal_pointer(&activities));
    if (is_table) {
        AUTO(breakdown) breakdown = breakdown_create(
            profile, choice->view == TOP_THREADS ? BREAKDOWN_POOL : BREAKDOWN_FUNCTION,
            BREAKDOWN_BY_SELF);
        if (is_folded)
            overview_keep_functions(profile, breakdown);
        return print_table(ink, profile, breakdown, choice->rows);
    }
    fprintf(ink->stream, DIVIDER "%s of %s\n",
            choice->view == TOP_CALLERS ? "Callers" : "Hot instructions", choice->function);
    if (!(choice->view == TOP_CALLERS
              ? print_callers(ink, profile, choice->function, &error)
              : print_assembly(ink->stream, profile, choice->function, &error)))
        fprintf(ink->stream, "%s\n", error->message);
    return NULL;
}

struct top_page top_page_make(struct profile *profile, const struct top_choice *choice)
{
    char *text = NULL;
    size_t size;
    struct ink ink = {.stream = error_need_memory(open_memstream(&text, &size))};
    char **names = profile ? print_view(&ink, profile, choice) : NULL;
    if (!profile)
        fputs(DIVIDER "No samples lately; the program may be idle.\n", ink.stream);
    fclose(ink.stream);

    /* The body's first line is a heading, which should not scroll away. */
    char *divider = strstr(text, DIVIDER), *body = strchr(divider + strlen(DIVIDER), '\n');
    *divider = *body++ = '\0';
    g_autofree char *head = g_strconcat(text, divider + strlen(DIVIDER), NULL);
    struct top_page page = {g_strsplit(head, "\n", 0), g_strsplit(g_strchomp(body), "\n", 0),
                            names ?: g_new0(char *, 1)};
    free(text);
    return page;
}

void top_page_clear(struct top_page *page)
{
    g_strfreev(page->head);
    g_strfreev(page->body);
    g_strfreev(page->names);
    *page = (struct top_page){0};
}
