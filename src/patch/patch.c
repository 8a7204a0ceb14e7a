#include "patch/patch.h"

#include "base/containers/each.h"
#include "base/error.h"
#include "base/text.h"
#include "patch/apply/commit.h"
#include "patch/plan/binding.h"
#include "patch/plan/rows.h"
#include "runtime/host.h"

enum {
    ATTEMPTS = 8
};

void patch_outcome_clear(struct patch_outcome *outcome)
{
    g_clear_pointer(&outcome->subject, subject_destroy);
    g_clear_pointer(&outcome->plan, patch_plan_destroy);
}

static bool reads_as(const char *text, const char *wanted)
{
    g_autofree char *printable = text ? text_printable(text, strlen(text)) : NULL;
    return printable && g_str_equal(g_strstrip(printable), wanted);
}

bool patch_names(const struct patch_file *file, const struct code *code)
{
    const struct patch_identity *identity = &file->identity;
    return reads_as(code->function.name, identity->function) &&
           (!*identity->signature || reads_as(code->function.linkage_name, identity->signature));
}

GPtrArray *patch_find_versions(const struct patch_file *file, const struct runtime_process *process)
{
    const struct patch_identity *identity = &file->identity;
    GPtrArray *codes = patch_file_is_native(file)
                           ? subject_native_code(process, identity->function, identity->module)
                           : subject_generated_code(process);
    for (size_t i = codes->len; i-- > 0;)
        if (!patch_names(file, codes->pdata[i]))
            g_ptr_array_remove_index_fast(codes, i);
    return codes;
}

static bool refuse_other_code(const struct patch_file *file, const struct subject *subject,
                              GError **error)
{
    uint32_t offset = binding_difference(file, subject, NULL), line = 1;
    g_autoptr(GArray) rows = rows_align(file->original, file->edited, subject->pins);
    for (size_t i = 0; rows && i < rows->len && rows_at(rows, i)->offset <= offset; i++)
        line = rows_at(rows, i)->line;
    return patch_file_refuse(
        file, line, error,
        "it was made from other code: %s (%s, %s bytes) in process %d differs from its original "
        "(%s, %s bytes) here; dump it again%s",
        file->identity.function, subject_tier(subject->code), TEXT_COUNT(subject->code->size),
        subject->process->target.pid, file->identity.tier, TEXT_COUNT(file->original->bytes->len),
        subject->pins->advice ?: "");
}

static struct subject *choose(const struct patch_file *file, struct runtime_process *process,
                              const GPtrArray *versions, GError **error)
{
    g_autoptr(GPtrArray) matching = subject_array_new(), others = subject_array_new();
    for (size_t i = 0; i < versions->len; i++) {
        struct subject *subject = subject_create(process, versions->pdata[i]);
        if (subject)
            g_ptr_array_add(binding_matches(file, subject) ? matching : others, subject);
    }
    GPtrArray *candidates = matching->len ? matching : others;
    if (candidates->len == 0) {
        error_set(error,
                  "process %d has no code for %s; wait until it is compiled, or use 'jitscope "
                  "patch FILE -- COMMAND'",
                  process->target.pid, file->identity.function);
        return NULL;
    }
    unsigned index;
    struct subject *subject = subject_in_use(candidates);
    g_ptr_array_find(candidates, subject, &index);
    if (subject->pins->refusal)
        error_set(error, "%s (%s) cannot be edited: %s", file->identity.function,
                  subject_tier(subject->code), subject->pins->refusal);
    else if (candidates == others)
        refuse_other_code(file, subject, error);
    else if (subject->pins->is_superseded)
        error_set(error, "the runtime has retired the code that %s was made from; dump %s again",
                  file->name, file->identity.function);
    else
        return g_ptr_array_steal_index(candidates, index);
    return NULL;
}

static bool give_up(const struct runtime_process *process, GError **error)
{
    return error_set(error, "the code or mappings of process %d keep changing; try again",
                     process->target.pid);
}

static bool moves_loop(const struct patch_plan *plan)
{
    FOR_EACH_IN (plan->steps, struct plan_step, step)
        if (step->moves_loop)
            return true;
    return false;
}

bool patch_apply(const struct patch_job *job, struct runtime_process *process,
                 const GPtrArray *versions, struct patch_outcome *outcome, GError **error)
{
    struct plan_options options = job->options;
    for (int i = 0; i < ATTEMPTS; i++) {
        patch_outcome_clear(outcome);
        if (!(outcome->subject = choose(job->file, process, versions, error)) ||
            !(outcome->plan = patch_plan_create(job->file, outcome->subject, options, error)) ||
            (!job->is_check &&
             !runtime_process_keep_in_place(process, outcome->subject->code, error)))
            return false;
        enum commit_result result =
            job->is_check ? COMMIT_DONE
                          : commit(process, outcome->subject->edit, outcome->plan->record, error);
        /* Moving a loop may change the code before it too, which a thread in it never leaves. */
        if (result == COMMIT_OBSTRUCTED && moves_loop(outcome->plan)) {
            options.keeps_loops_in_place = true;
            g_clear_error(error);
        } else if (result != COMMIT_OUTDATED) {
            return result == COMMIT_DONE;
        }
    }
    return give_up(process, error);
}

bool patch_revert(const struct patch_job *job, struct runtime_process *process, struct code *code,
                  struct patch_outcome *outcome, GError **error)
{
    for (int i = 0; i < ATTEMPTS; i++) {
        patch_outcome_clear(outcome);
        AUTO(subject) subject = subject_create(process, code);
        if (!subject || !subject->edit)
            return true;
        outcome->subject = g_steal_pointer(&subject);
        enum commit_result result =
            job->is_check ? COMMIT_DONE : commit(process, outcome->subject->edit, NULL, error);
        if (result != COMMIT_OUTDATED)
            return result == COMMIT_DONE;
    }
    return give_up(process, error);
}
