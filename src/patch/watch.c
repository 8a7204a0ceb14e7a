#include "patch/watch.h"

#include "base/clock.h"
#include "base/text.h"
#include "patch/plan/binding.h"

#define CHECK_INTERVAL (50 * MILLISECOND)

enum {
    MAX_DIFFERENCES_SHOWN = 3
};

/* Code of the function that is yet to be looked at, or that has the edit. */
struct version {
    pid_t pid;
    struct code *code;
    bool is_edited;
    uint64_t next_check;
};

static void clear_version(void *version)
{
    image_release(((struct version *)version)->code);
}

void patch_watch_init(struct patch_watch *watch)
{
    watch->versions = g_array_new(false, false, sizeof(struct version));
    g_array_set_clear_func(watch->versions, clear_version);
    watch->native_files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                (GDestroyNotify)shared_ranges_release);
}

void patch_watch_clear(struct patch_watch *watch)
{
    g_array_unref(watch->versions);
    g_hash_table_unref(watch->native_files);
    g_free(watch->other_tier);
}

G_GNUC_PRINTF(2, 3)
static void say(const struct patch_watch *watch, const char *format, ...)
{
    g_autofree char *line = TEXT_FROM_ARGUMENTS(format);
    watch->say(watch->context, line);
}

void patch_watch_load(void *context, struct runtime_process *process, struct code *code,
                      G_GNUC_UNUSED bool is_late)
{
    const struct patch_watch *watch = context;
    /* An edit's own versions are announced, but hold no addresses. */
    if (patch_names(watch->job->file, code) &&
        (code->kind == CODE_NATIVE || address_space_code(&process->space, code->address) == code))
        g_array_append_val(watch->versions,
                           ((struct version){process->target.pid, .code = image_retain(code)}));
}

/*
 * A file may come back at its old address, after an exec or a dlclose, so this goes by the mapping.
 * Holding on to that keeps its pointer from being used again.
 */
static bool is_new(struct patch_watch *watch, const struct runtime_process *process,
                   const struct mapping *mapping)
{
    g_autofree char *key = g_strdup_printf("%d %p", process->target.pid, (const void *)mapping);
    return !g_hash_table_contains(watch->native_files, key) &&
           g_hash_table_insert(watch->native_files, g_steal_pointer(&key),
                               address_space_share_mappings(&process->space));
}

static void find_native_code(struct patch_watch *watch, struct runtime_process *process)
{
    const struct range_map *map = process->space.mappings->map;
    for (const struct range *range = range_map_next(map, 0); range;
         range = range_map_next(map, range->end)) {
        const struct mapping *mapping = range->value;
        if (!mapping->elf ||
            !g_str_has_suffix(mapping->elf->path, watch->job->file->identity.module) ||
            !is_new(watch, process, mapping))
            continue;
        g_autoptr(GPtrArray) codes = patch_find_versions(watch->job->file, process);
        for (size_t i = 0; i < codes->len; i++)
            patch_watch_load(watch, process, codes->pdata[i], false);
    }
}

static void show_difference(const struct patch_watch *watch, const struct subject *subject)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    uint32_t offset = binding_difference(watch->job->file, subject, lines);
    say(watch, "from offset 0x%x, the file's original (-) and the new code (+) have:", offset);
    for (size_t i = 0; i < lines->len; i++)
        say(watch, "  %s", (const char *)lines->pdata[i]);
}

/* Returns whether the code now has the edit. */
static bool meet(struct patch_watch *watch, struct runtime_process *process, struct code *code)
{
    const struct patch_file *file = watch->job->file;
    AUTO(subject) subject = subject_create(process, code);
    /* One that has an edit already inherited it. */
    if (!subject || subject->edit || subject->pins->is_superseded)
        return false;
    bool matches = binding_matches(file, subject);
    if (!matches && !g_str_equal(subject_tier(code), file->identity.tier)) {
        g_free(watch->other_tier);
        watch->other_tier = g_strdup(subject_tier(code));
        return false;
    }
    watch->has_met_tier = true;
    g_autoptr(GPtrArray) versions = g_ptr_array_new();
    g_ptr_array_add(versions, code);
    g_autoptr(GError) error = NULL;
    AUTO_CLEAR(patch_outcome) outcome = {0};
    if (patch_apply(watch->job, process, versions, &outcome, &error)) {
        watch->applications++;
        watch->applied(watch->context, &outcome);
        return outcome.plan->record && !watch->job->is_check;
    }
    if (matches || watch->differences_shown++ < MAX_DIFFERENCES_SHOWN) {
        say(watch, "%s", error->message);
        if (!matches && !subject->pins->refusal)
            show_difference(watch, subject);
    }
    return false;
}

/* Returns whether the edit is still in force. */
static bool check(const struct patch_watch *watch, struct runtime_process *process,
                  struct code *code)
{
    AUTO(subject) subject = subject_create(process, code);
    if (!subject)
        return false;
    bool is_placed =
        code->kind == CODE_NATIVE || address_space_code(&process->space, code->address) == code;
    const char *why = !is_placed ? "its runtime has freed that code"
                      : subject->pins->is_superseded
                          ? "its runtime has deoptimised or replaced that code"
                      : !subject->edit ? "it was reverted, or the code was overwritten"
                                       : NULL;
    /* A process that is ending frees everything. */
    uint8_t byte;
    if (why && target_read(&process->target, code->address, &byte, 1))
        say(watch, "the edit of %s was lost: %s", watch->job->file->identity.function, why);
    return !why;
}

void patch_watch_visit(void *context, struct runtime_process *process)
{
    struct patch_watch *watch = context;
    if (patch_file_is_native(watch->job->file))
        find_native_code(watch, process);
    uint64_t now = clock_now();
    /* Looking at one version may announce others, so the array may move. */
    for (size_t i = 0; i < watch->versions->len;) {
        struct version version = g_array_index(watch->versions, struct version, i);
        if (version.pid != process->target.pid || now < version.next_check) {
            i++;
            continue;
        }
        version.is_edited = version.is_edited ? check(watch, process, version.code)
                                              : meet(watch, process, version.code);
        version.next_check =
            now + MAX(CHECK_INTERVAL, 100 * MIN(clock_now() - now, 10 * MILLISECOND));
        g_array_index(watch->versions, struct version, i) = version;
        if (!version.is_edited)
            g_array_remove_index(watch->versions, i);
    }
}
