#include "cover/instrument/instrument.h"

#include <sys/stat.h>

#include "base/containers/search.h"
#include "base/error.h"
#include "base/text.h"
#include "cover/analysis/describe.h"
#include "cover/analysis/selection.h"
#include "cover/instrument/output.h"

static const struct function_name *name_of(const GPtrArray *codes, uint32_t index)
{
    return &((const struct code *)codes->pdata[index])->function;
}

static bool select_functions(struct program *program, const GPtrArray *codes,
                             const struct instrument_options *options, GError **error)
{
    g_autofree const char **names = g_new(const char *, codes->len + 1);
    bool has_any = false;
    for (uint32_t i = 0; i < codes->len; i++) {
        names[i] = name_of(codes, i)->name;
        has_any |= program_function(program, i)->is_selected =
            selection_has(options->only, options->except, name_of(codes, i));
    }
    if (has_any)
        return true;
    g_autofree char *near =
        options->only ? text_near_names(options->only[0], names, codes->len, 3) : NULL;
    return near ? error_set(error, "no function matches '%s'; try %s", options->only[0], near)
                : error_set(error, "no function is selected; check --only and --except");
}

/* Moved code would count wherever the program pointed that register. */
static bool check_conflicts(const struct program *program, const GPtrArray *codes, GError **error)
{
    for (uint32_t i = 0; i < codes->len; i++)
        if (program_function(program, i)->conflicts)
            return error_set(error, "%s uses a register that the probes need; try 'jitscope cover'",
                             name_of(codes, i)->name);
    return true;
}

/* The samples in each block; NULL if the recording has none in this build. */
static uint64_t *count_samples(const struct program *program, const struct profile *profile)
{
    g_autofree uint64_t *samples = g_new0(uint64_t, program->blocks->len + 1);
    const struct elf_image *image = program->binary->image;
    bool has_any = false;
    const struct sample_sums *sums = profile_sums(profile);
    for (uint32_t stack = 1; stack < profile->stacks->len; stack++) {
        if (!sums->has_stack[stack])
            continue;
        const struct profile_location *location =
            profile_location(profile, profile_stack(profile, stack)->location);
        const struct profile_code *code = profile_code(profile, location->code);
        const struct profile_module *module = profile_module(profile, code->module);
        if (image->build_id ? !g_str_equal(module->build_id, image->build_id)
                            : !g_str_equal(module->path, image->path))
            continue;
        uint64_t address = code->address + location->offset;
        const struct step *step =
            program_step_at(program, program_function_at(program, address), address);
        if (step && step->block != OUTSIDE)
            samples[step->block] += sums->by_stack[stack];
        has_any = true;
    }
    return has_any ? g_steal_pointer(&samples) : NULL;
}

static bool make_plan(struct plan *plan, const struct program *program,
                      const struct instrument_options *options, GError **error)
{
    g_autofree uint64_t *samples =
        options->profile ? count_samples(program, options->profile) : NULL;
    if (options->profile && !samples)
        return error_set(error,
                         "the recording has no samples in this build of it; record it again");
    plan_init(plan, program, options->has_counts);
    if (options->only_entries)
        plan_entries(plan, program);
    else if (options->has_counts)
        plan_counts(plan, program, samples);
    else
        plan_hits(plan, program);
    return true;
}

static GBytes *make_map(const struct program *program, const struct plan *plan,
                        const GPtrArray *codes, struct coverage_identity *identity)
{
    const struct binary *binary = program->binary;
    AUTO(map_writer) writer =
        map_writer_create(binary->image->path, binary->build_id, binary->start, binary->arch);
    for (uint32_t i = 0; i < codes->len; i++) {
        AUTO_CLEAR(map_function) function = describe_function(program, plan, i, codes->pdata[i]);
        map_writer_add(writer, &function);
    }
    return map_writer_finish(writer, &plan->values, identity);
}

static bool write_copy(const struct program *program, const struct plan *plan,
                       const GPtrArray *codes, struct progress progress, FILE *stream,
                       GError **error)
{
    AUTO_CLEAR(copy) copy;
    copy_init(&copy, program, plan, progress);
    g_autofree const char **names = g_new(const char *, codes->len + 1);
    for (uint32_t i = 0; i < codes->len; i++)
        names[i] = name_of(codes, i)->linkage_name ?: name_of(codes, i)->name;
    struct output_parts parts = {.copy = &copy, .names = names};
    progress.report(progress.context, "writing", 0, 2);
    g_autoptr(GBytes) map = make_map(program, plan, codes, &parts.identity);
    parts.map = map;
    progress.report(progress.context, "writing", 1, 2);
    return output_write(&parts, stream, error);
}

static void clear_skip(void *skip)
{
    g_free(((struct instrument_skip *)skip)->name);
}

static void sum_up(const struct program *program, const struct plan *plan, const GPtrArray *codes,
                   struct instrument_result *result)
{
    result->blocks = program->blocks->len;
    result->probes = plan->values.counter_count - 1;
    result->skipped = g_array_new(false, false, sizeof(struct instrument_skip));
    g_array_set_clear_func(result->skipped, clear_skip);
    for (uint32_t i = 0; i < codes->len; i++) {
        const struct function *function = program_function(program, i);
        const char *name = name_of(codes, i)->name;
        result->functions += !function->skipped;
        result->unselected += !function->is_selected;
        if (function->skipped && function->is_selected)
            g_array_append_vals(
                result->skipped,
                &(struct instrument_skip){text_printable(name, strlen(name)), function->start,
                                          function->end - function->start, function->skipped},
                1);
    }
}

/* As a linker's output is: for all whom the umask allows, and never setuid. */
static void make_executable(const struct output_file *file)
{
    mode_t mask = umask(0);
    umask(mask);
    if (file->is_replacement)
        fchmod(fileno(file->stream), 0777 & ~mask);
}

bool instrument(const char *path, const struct instrument_options *options,
                struct output_file *file, struct instrument_result *result, GError **error)
{
    AUTO(binary) binary = binary_open(path, error);
    if (!binary)
        return false;
    AUTO(program) program = program_discover(binary, options->progress);
    g_autoptr(GPtrArray) codes = describe_functions(program, options->progress);
    if (!select_functions(program, codes, options, error) ||
        !check_conflicts(program, codes, error))
        return false;
    program_analyse(program);

    AUTO_CLEAR(plan) plan = {0};
    if (!make_plan(&plan, program, options, error) ||
        !write_copy(program, &plan, codes, options->progress, file->stream, error))
        return false;
    sum_up(program, &plan, codes, result);
    make_executable(file);
    return output_file_commit(file, error);
}

void instrument_result_clear(struct instrument_result *result)
{
    g_clear_pointer(&result->skipped, g_array_unref);
}
