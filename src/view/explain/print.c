#include "view/explain/print.h"

#include "base/containers/each.h"
#include "base/text.h"
#include "view/amount.h"
#include "view/explain/words.h"
#include "view/figure.h"
#include "view/json_values.h"

enum {
    WIDTH = 100,
    INDENT = 12,
    MOST_TARGETS = 5,
};

static void print_wrapped(const struct ink *ink, enum ink_style style, const char *text)
{
    while (*text) {
        size_t length = strlen(text);
        const char *space = length > WIDTH - INDENT ? memrchr(text, ' ', WIDTH - INDENT + 1) : NULL;
        space = space || length <= WIDTH - INDENT ? space : strchr(text, ' ');
        length = space ? (size_t)(space - text) : length;
        ink_print(ink, style, "%*s%.*s\n", INDENT, "", (int)length, text);
        text += length + (space != NULL);
    }
}

static void print_targets(const struct ink *ink, const struct profile *profile,
                          const GArray *targets)
{
    uint64_t total = 0;
    FOR_EACH_IN (targets, struct finding_target, target)
        total += target->samples;
    print_wrapped(ink, INK_PLAIN, "Its targets, by their time:");
    for (size_t i = 0; i < MIN(targets->len, MOST_TARGETS); i++) {
        const struct finding_target *target = &g_array_index(targets, struct finding_target, i);
        ink_print(ink, INK_PLAIN, "%*s%6s  %s\n", INDENT, "", FIGURE_SHARE(target->samples, total),
                  profile_brief_label(profile, target->function));
    }
    if (targets->len > MOST_TARGETS)
        ink_print(ink, INK_PLAIN, "%*s%8sand %u more\n", INDENT, "", "",
                  targets->len - MOST_TARGETS);
}

void findings_print(const struct ink *ink, const struct profile *profile, const GArray *findings)
{
    uint64_t total = profile_sums(profile)->weight;
    if (findings->len == 0) {
        ink_print(ink, INK_PLAIN, "No findings in %s.\n", AMOUNT_PHRASE(profile, total));
        return;
    }
    ink_print(ink, INK_TITLE, "%s, with the share of %s that is at stake\n",
              FIGURE_PLURAL(findings->len, "finding", "findings"), AMOUNT_PHRASE(profile, total));
    for (size_t i = 0; i < findings->len; i++) {
        const struct finding *finding = &g_array_index(findings, struct finding, i);
        ink_print(ink, INK_HOT, "\n%2zu. %6s  ", i + 1, FIGURE_SHARE(finding->samples, total));
        ink_print(ink, INK_TITLE, "%s",
                  finding->is_general ? "All functions"
                                      : profile_brief_label(profile, finding->function));
        if (finding->line && !finding->is_general)
            ink_print(ink, INK_PLAIN, "  %s:%u",
                      profile_relative_path(finding->file, profile->info.directory), finding->line);
        fputc('\n', ink->stream);
        g_autofree char *description = finding_describe(profile, finding);
        description[0] = g_ascii_toupper(description[0]);
        print_wrapped(ink, INK_PLAIN, description);
        if (finding->kind == FINDING_MEGAMORPHIC_CALL && finding->targets->len > 0)
            print_targets(ink, profile, finding->targets);
        print_wrapped(ink, INK_FAINT, finding_advise(finding));
    }
}

static json_t *targets_json(const struct profile *profile, const GArray *targets)
{
    json_t *list = json_array();
    for (size_t i = 0; targets && i < targets->len; i++) {
        const struct finding_target *target = &g_array_index(targets, struct finding_target, i);
        json_array_append_new(list, json_pack("{ss sI}", "name",
                                              profile_function(profile, target->function)->label,
                                              "samples", (json_int_t)target->samples));
    }
    return list;
}

json_t *findings_json(const struct profile *profile, const GArray *findings)
{
    json_t *list = json_array();
    FOR_EACH_IN (findings, struct finding, finding) {
        g_autofree char *description = finding_describe(profile, finding);
        json_array_append_new(
            list,
            json_pack("{ss ss so so sI so so so ss ss}", "kind", finding_kind_name(finding->kind),
                      "name", profile_function(profile, finding->function)->label, "file",
                      json_text_or_null(finding->file), "line", json_number_or_null(finding->line),
                      "samples", (json_int_t)finding->samples, "reason",
                      json_text_or_null(finding->reason), "count",
                      json_number_or_null(finding->count), "targets",
                      targets_json(profile, finding->targets), "description", description, "advice",
                      finding_advise(finding)));
    }
    return json_pack("{sI so}", "samples", (json_int_t)profile_sums(profile)->weight, "findings",
                     list);
}
