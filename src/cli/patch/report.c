#include "cli/patch/report.h"

#include <inttypes.h>

#include "cli/cli.h"
#include "view/json_values.h"

static size_t step_count(const struct patch_outcome *outcome)
{
    return outcome->plan ? outcome->plan->steps->len : 0;
}

static const struct plan_step *step_at(const struct patch_outcome *outcome, size_t index)
{
    return &g_array_index(outcome->plan->steps, struct plan_step, index);
}

static const char *action_of(const struct patch_job *job, const struct patch_outcome *outcome)
{
    if (step_count(outcome))
        return job->options.is_control ? "control" : "edit";
    return outcome->subject->edit ? "revert" : "none";
}

static const char *way_of(const struct plan_step *step)
{
    return !step->is_detoured ? "in place"
           : step->is_in_loop ? "through a detour inside a loop, which costs two jumps on each pass"
           : step->moves_loop ? "through a detour (trampoline) that holds the whole loop"
                              : "through a detour (trampoline)";
}

void patch_report_dangers(const struct patch_plan *plan)
{
    if (plan && plan->deleted_roles & 1U << PIN_ROLE_POLL)
        cli_say(
            "warning: a safepoint poll is deleted; until a thread in this code reaches another, "
            "a collection waits for it, and so does every other thread");
    if (plan && plan->deleted_roles & 1U << PIN_ROLE_STACK_CHECK)
        cli_say("warning: a stack check is deleted; if the stack overflows here, the process may "
                "crash where it would have thrown StackOverflowError");
}

static void print_plan(const struct patch_job *job, const struct patch_outcome *outcome,
                       FILE *stream)
{
    for (size_t i = 0; i < step_count(outcome); i++) {
        const struct plan_step *step = step_at(outcome, i);
        fprintf(stream, "%s:%u: %u bytes at 0x%" PRIx64 " become %u, %s\n", job->file->name,
                step->line, step->room, outcome->subject->code->address + step->offset, step->size,
                way_of(step));
    }
    if (step_count(outcome) == 0 && outcome->plan && !job->options.is_control)
        fprintf(stream, "%s: no changes; it assembles to identical bytes\n", job->file->name);
    fflush(stream);
}

void patch_report_print(const struct patch_job *job, const struct patch_outcome *outcome,
                        FILE *stream)
{
    const struct subject *subject = outcome->subject;
    g_autofree char *what =
        g_strdup_printf("%s (%s) in process %d", job->file->identity.function,
                        subject_tier(subject->code), subject->process->target.pid);
    size_t count = step_count(outcome), detours = 0;
    for (size_t i = 0; i < count; i++)
        detours += step_at(outcome, i)->is_detoured;
    const char *why_none = job->options.is_control
                               ? "the edit takes no detour, so its control is the original"
                               : "the file changes nothing";
    if (job->is_check)
        print_plan(job, outcome, stream);
    if (count)
        cli_say("%s %s%s%s: %zu in place, %zu by detour%s",
                job->is_check ? "would patch" : "patched", what,
                job->options.is_control ? " with the original instructions" : "",
                job->options.is_control ? ", as a control" : "", count - detours, detours,
                subject->edit ? ", in place of its earlier edit" : "");
    else if (subject->edit)
        cli_say("%s %s%s%s", job->is_check ? "would restore" : "restored", what,
                outcome->plan ? ": " : "", outcome->plan ? why_none : "");
    else
        cli_say("left %s as it is: %s", what, why_none);
}

json_t *patch_report_json(const struct patch_job *job, const struct patch_outcome *outcome)
{
    const struct subject *subject = outcome->subject;
    json_t *changes = json_array();
    for (size_t i = 0; i < step_count(outcome); i++) {
        const struct plan_step *step = step_at(outcome, i);
        json_array_append_new(
            changes, json_pack("{si so si si sb sb sb}", "line", step->line, "address",
                               json_address(subject->code->address + step->offset), "old_size",
                               step->room, "new_size", step->size, "detour", step->is_detoured,
                               "moves_loop", step->moves_loop, "in_loop", step->is_in_loop));
    }
    return json_pack("{ss ss si so ss so}", "name", job->file->identity.function, "tier",
                     subject_tier(subject->code), "pid", subject->process->target.pid, "address",
                     json_address(subject->code->address), "action", action_of(job, outcome),
                     "changes", changes);
}
