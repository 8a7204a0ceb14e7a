#include "profile/merge.h"

#include <string.h>

#include "base/containers/each.h"
#include "base/error.h"
#include "base/files/user.h"
#include "profile/capacity.h"
#include "profile/identity/identity.h"

struct merger {
    struct profile *whole;
    GHashTable *modules, *codes, *threads; /* from a text that identifies one to its id */
    uint64_t end;                          /* of the parts so far */
};

/* For each row of a part's tables, its id in the whole. */
struct transfer {
    struct profile *whole;
    const struct profile *part;
    uint64_t start; /* of the part, in the whole's time */
    uint32_t *modules, *functions, *sources, *codes, *locations, *stacks, *threads;
};

/* What a part's samples need of that, for as long as the whole lives. */
struct renumbering {
    uint64_t start;
    uint32_t *stacks, *threads;
    uint32_t earlier_labels;
};

static void transfer_clear(struct transfer *transfer)
{
    uint32_t *tables[] = {transfer->modules, transfer->functions, transfer->sources,
                          transfer->codes,   transfer->locations, transfer->stacks,
                          transfer->threads};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_free(tables[i]);
}

static const char *own(const struct transfer *transfer, const char *text)
{
    return profile_string(transfer->whole, text, strlen(text));
}

static char *module_key(const struct profile_module *module)
{
    return g_strdup_printf("%s\n%s", module->build_id, module->path);
}

/* Other runs, above all in containers, give the same numbers to other threads. */
static char *thread_key(const struct profile *profile, uint32_t id)
{
    const struct profile_thread *thread = profile_thread(profile, id);
    return g_strdup_printf("%u %u %s\n%s", thread->pid, thread->tid, thread->name,
                           profile_process_name(profile, id));
}

static GHashTable *create_keys(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static char *code_key(const struct profile *profile, const struct profile_code *code)
{
    uint32_t function = profile_code_is_known_by_address(profile, code) ? 0 : code->function;
    return g_strdup_printf("%u %u %u %" G_GUINT64_FORMAT " %" G_GUINT64_FORMAT " %d %u %s",
                           function, code->module, code->pid, code->address, code->size, code->kind,
                           code->flags & PROFILE_CODE_AMBIGUOUS, code->tier);
}

static uint64_t end_of(const struct profile *profile)
{
    return MAX(profile->totals.duration, profile_sums(profile)->end_time);
}

struct merger *merger_create(struct profile *whole)
{
    struct merger *merger = g_new(struct merger, 1);
    *merger = (struct merger){whole, create_keys(), create_keys(), create_keys(), end_of(whole)};
    for (uint32_t id = 1; id < whole->modules->len; id++)
        g_hash_table_insert(merger->modules, module_key(profile_module(whole, id)),
                            GUINT_TO_POINTER(id));
    for (uint32_t id = 1; id < whole->codes->len; id++)
        g_hash_table_insert(merger->codes, code_key(whole, profile_code(whole, id)),
                            GUINT_TO_POINTER(id));
    for (uint32_t id = 1; id < whole->threads->len; id++)
        g_hash_table_insert(merger->threads, thread_key(whole, id), GUINT_TO_POINTER(id));
    return merger;
}

void merger_destroy(struct merger *merger)
{
    if (!merger)
        return;
    g_hash_table_unref(merger->modules);
    g_hash_table_unref(merger->codes);
    g_hash_table_unref(merger->threads);
    g_free(merger);
}

/* What one sample stands for, in words. Profiles merge if these are equal. */
static char *describe_samples(const struct profile *profile)
{
    const struct profile_info *info = &profile->info;
    GString *text = g_string_new(info->is_wall ? "wall-clock samples" : "samples");
    if (info->requested_hz)
        g_string_append_printf(text, " at %u Hz", info->requested_hz);
    else if (profile->events->len > 0)
        g_string_append_printf(text, " with a period of %" G_GUINT64_FORMAT,
                               profile_event(profile, 0)->period);
    else
        g_string_append(text, " at no known rate");
    for (size_t i = 0; i < profile->events->len; i++)
        g_string_append_printf(text, "%s%s", i ? "," : " of ", profile_event(profile, i)->name);
    for (uint32_t id = 1; id < profile->streams->len; id++)
        g_string_append_printf(text, ", with %s in %s", profile_stream(profile, id)->name,
                               profile_stream(profile, id)->unit);
    if (*info->focus)
        g_string_append_printf(text, " focused on '%s'", info->focus);
    if (*info->architecture)
        g_string_append_printf(text, " on %s", info->architecture);
    return g_string_free(text, false);
}

static void add_modules(struct merger *merger, struct transfer *transfer)
{
    transfer->modules = g_new0(uint32_t, transfer->part->modules->len);
    for (uint32_t id = 1; id < transfer->part->modules->len; id++) {
        const struct profile_module *module = profile_module(transfer->part, id);
        g_autofree char *key = module_key(module);
        uint32_t known = GPOINTER_TO_UINT(g_hash_table_lookup(merger->modules, key));
        if (!known) {
            struct profile_module copy = {own(transfer, module->path),
                                          own(transfer, module->build_id)};
            known = profile_add_module(merger->whole, copy);
            g_hash_table_insert(merger->modules, g_steal_pointer(&key), GUINT_TO_POINTER(known));
        }
        transfer->modules[id] = known;
    }
}

static void add_functions_and_sources(struct transfer *transfer)
{
    const struct profile *part = transfer->part;
    transfer->functions = g_new0(uint32_t, part->functions->len);
    for (uint32_t id = 1; id < part->functions->len; id++) {
        struct profile_function function = *profile_function(part, id);
        function.name = own(transfer, function.name);
        function.linkage_name = own(transfer, function.linkage_name);
        function.file = own(transfer, function.file);
        function.module = transfer->modules[function.module];
        transfer->functions[id] = profile_intern_function(transfer->whole, function);
    }
    transfer->sources = g_new0(uint32_t, part->sources->len);
    for (uint32_t id = 1; id < part->sources->len; id++) {
        struct profile_source source = *profile_source(part, id);
        source.function = transfer->functions[source.function];
        source.caller = transfer->sources[source.caller];
        source.file = own(transfer, source.file);
        transfer->sources[id] = profile_intern_source(transfer->whole, source);
    }
}

/* Gives `code` those details of `from` that it lacks. */
static void add_details(const struct transfer *transfer, struct profile_code *code,
                        const struct profile_code *from)
{
    if (!code->bytes && from->bytes)
        code->bytes = g_bytes_ref(from->bytes);
    if (!code->positions && from->positions) {
        code->positions = g_array_copy(from->positions);
        struct profile_position *positions = (void *)code->positions->data;
        for (size_t i = 0; i < code->positions->len; i++)
            positions[i].source = transfer->sources[positions[i].source];
    }
    if (!code->notes && from->notes) {
        code->notes = g_array_copy(from->notes);
        struct profile_note *notes = (void *)code->notes->data;
        for (size_t i = 0; i < code->notes->len; i++)
            notes[i].text = own(transfer, notes[i].text);
    }
    if (!code->references && from->references) {
        code->references = g_array_copy(from->references);
        struct profile_reference *references = (void *)code->references->data;
        for (size_t i = 0; i < code->references->len; i++)
            references[i].name = own(transfer, references[i].name);
    }
}

static uint32_t add_code(struct merger *merger, const struct transfer *transfer,
                         const struct profile_code *from)
{
    struct profile_code row = {
        .function = transfer->functions[from->function],
        .module = transfer->modules[from->module],
        .pid = from->pid,
        .flags = from->flags,
        .kind = from->kind,
        .tier = own(transfer, from->tier),
        .address = from->address,
        .size = from->size,
        .load_time = from->load_time ? transfer->start + from->load_time : 0,
    };
    char *key = code_key(merger->whole, &row);
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(merger->codes, key));
    /* Code that was made during the part is new, however much it looks like older code. */
    if (!id || from->load_time || profile_code(merger->whole, id)->unload_time)
        id = profile_add_code(merger->whole, row);
    g_hash_table_insert(merger->codes, key, GUINT_TO_POINTER(id));

    struct profile_code *code = profile_code(merger->whole, id);
    code->flags |= from->flags;
    code->unload_time = from->unload_time ? transfer->start + from->unload_time : 0;
    add_details(transfer, code, from);
    return id;
}

static void add_stacks(struct merger *merger, struct transfer *transfer)
{
    const struct profile *part = transfer->part;
    transfer->codes = g_new0(uint32_t, part->codes->len);
    for (uint32_t id = 1; id < part->codes->len; id++)
        transfer->codes[id] = add_code(merger, transfer, profile_code(part, id));
    transfer->locations = g_new0(uint32_t, part->locations->len);
    for (uint32_t id = 1; id < part->locations->len; id++) {
        struct profile_location location = *profile_location(part, id);
        location.code = transfer->codes[location.code];
        location.source = transfer->sources[location.source];
        transfer->locations[id] = profile_intern_location(merger->whole, location);
    }
    transfer->stacks = g_new0(uint32_t, part->stacks->len);
    for (uint32_t id = 1; id < part->stacks->len; id++) {
        const struct profile_stack *stack = profile_stack(part, id);
        transfer->stacks[id] = profile_intern_stack(merger->whole, transfer->stacks[stack->caller],
                                                    transfer->locations[stack->location]);
    }
}

static void add_threads(struct merger *merger, struct transfer *transfer)
{
    transfer->threads = g_new0(uint32_t, transfer->part->threads->len);
    for (uint32_t id = 1; id < transfer->part->threads->len; id++) {
        struct profile_thread thread = *profile_thread(transfer->part, id);
        thread.name = own(transfer, thread.name);
        char *key = thread_key(transfer->part, id);
        transfer->threads[id] = GPOINTER_TO_UINT(g_hash_table_lookup(merger->threads, key))
                                    ?: profile_add_thread(merger->whole, thread);
        g_hash_table_insert(merger->threads, key, GUINT_TO_POINTER(transfer->threads[id]));
        merger->whole->process_names->pdata[transfer->threads[id]] =
            (char *)own(transfer, profile_process_name(transfer->part, id));
    }
}

static void add_markers(const struct transfer *transfer)
{
    FOR_EACH_IN (transfer->part->markers, struct profile_marker, marker) {
        struct profile_marker copy = *marker;
        copy.time += transfer->start;
        copy.code = transfer->codes[copy.code];
        copy.source = transfer->sources[copy.source];
        copy.detail = own(transfer, copy.detail);
        g_array_append_val(transfer->whole->markers, copy);
    }
}

static bool renumber(const void *context, struct profile_sample *sample)
{
    const struct renumbering *renumbering = context;
    sample->time += renumbering->start;
    sample->thread = renumbering->threads[sample->thread];
    sample->stack = renumbering->stacks[sample->stack];
    sample->labels += sample->labels ? renumbering->earlier_labels : 0;
    return true;
}

static void free_renumbering(void *pointer)
{
    struct renumbering *renumbering = pointer;
    g_free(renumbering->stacks);
    g_free(renumbering->threads);
    g_free(renumbering);
}

static void move_samples(struct transfer *transfer, struct samples *samples)
{
    GArray *labels = transfer->whole->labels;
    struct renumbering renumbering = {transfer->start, g_steal_pointer(&transfer->stacks),
                                      g_steal_pointer(&transfer->threads), labels->len - 1};
    for (uint32_t id = 1; id < transfer->part->labels->len; id++) {
        const struct profile_label *label = profile_sample_label(transfer->part, id);
        struct profile_label copy = {own(transfer, label->key), own(transfer, label->value),
                                     label->next ? label->next + renumbering.earlier_labels : 0};
        g_array_append_val(labels, copy);
    }
    samples_add_step(samples, renumber, g_memdup2(&renumbering, sizeof renumbering),
                     free_renumbering);
    samples_append(transfer->whole->samples, samples);
}

static void add_facts(const struct transfer *transfer)
{
    struct profile *whole = transfer->whole;
    const struct profile *part = transfer->part;
    profile_totals_add(&whole->totals, &part->totals);
    whole->info.user = user_narrow(whole->info.user, part->info.user);
    whole->info.has_times &= part->info.has_times;
    whole->info.has_kernel_stacks |= part->info.has_kernel_stacks;
    whole->info.is_weighted |= part->info.is_weighted;
    whole->info.count_scale = MAX(whole->info.count_scale, part->info.count_scale);
    for (size_t i = 0; i < part->warnings->len; i++)
        profile_warn(whole, "%s", (const char *)part->warnings->pdata[i]);

    GHashTableIter files;
    g_hash_table_iter_init(&files, part->source_files);
    for (void *path, *file; g_hash_table_iter_next(&files, &path, &file);)
        if (!g_hash_table_contains(whole->source_files, path))
            g_hash_table_insert(whole->source_files, (char *)own(transfer, path),
                                g_memdup2(file, sizeof(struct profile_source_file)));
}

bool merger_add(struct merger *merger, struct profile *part, GError **error)
{
    g_autofree char *ours = describe_samples(merger->whole), *theirs = describe_samples(part);
    if (!g_str_equal(ours, theirs))
        return error_set(error, "it holds %s, and the files before it hold %s", theirs, ours);
    AUTO_CLEAR(transfer) transfer = {merger->whole, part, .start = merger->end};
    if (transfer.start > INT64_MAX || end_of(part) > INT64_MAX - transfer.start)
        return error_set(error, "together they would last for centuries, so one is damaged");
    merger->end += end_of(part);
    add_modules(merger, &transfer);
    add_functions_and_sources(&transfer);
    add_stacks(merger, &transfer);
    add_threads(merger, &transfer);
    add_markers(&transfer);
    move_samples(&transfer, part->samples);
    add_facts(&transfer);
    return true;
}

bool merger_finish(struct merger *merger, GError **error)
{
    profile_trim(merger->whole);
    identity_settle(merger->whole);
    return capacity_check(merger->whole, error) || error_prefix(error, "cannot merge these files");
}
