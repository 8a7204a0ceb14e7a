#include "inspect/code_log.h"

#include <string.h>

#include "code/signature.h"
#include "profile/identity/identity.h"
#include "record/write/references.h"

static const char *keep(struct profile *profile, const char *text)
{
    return profile_string(profile, text ? text : "", text ? strlen(text) : 0);
}

static uint32_t intern_function(struct profile *profile, const struct function_name *name,
                                uint32_t module)
{
    return profile_intern_function(profile, (struct profile_function){
                                                .name = keep(profile, name->name),
                                                .linkage_name = keep(profile, name->linkage_name),
                                                .file = keep(profile, name->file),
                                                .line = name->line,
                                                .module = module,
                                                .is_script = name->is_script,
                                            });
}

static uint32_t intern_module(struct profile *profile, const char *name)
{
    const char *path = keep(profile, name);
    for (uint32_t id = 1; id < profile->modules->len; id++)
        if (profile_module(profile, id)->path == path)
            return id;
    return profile_add_module(profile, (struct profile_module){.path = path});
}

static void add_positions(struct profile *profile, struct profile_code *row,
                          const struct source_table *table)
{
    g_autofree uint32_t *ids = g_new0(uint32_t, table->sources->len + 1);
    for (uint32_t id = 1; id <= table->sources->len; id++) {
        const struct source *source = source_table_get(table, id);
        uint32_t function = source->function.name
                                ? intern_function(profile, &source->function, row->module)
                                : row->function;
        ids[id] = profile_intern_source(
            profile, (struct profile_source){function, ids[MIN(source->caller, id)],
                                             keep(profile, source->file), source->line});
    }
    row->positions = g_array_new(false, false, sizeof(struct profile_position));
    for (size_t i = 0; i < table->positions->len; i++) {
        struct source_position position =
            g_array_index(table->positions, struct source_position, i);
        g_array_append_val(row->positions,
                           ((struct profile_position){position.offset, ids[position.source]}));
    }
}

static void add_notes(struct profile *profile, struct profile_code *row, const GArray *notes)
{
    row->notes = g_array_new(false, false, sizeof(struct profile_note));
    for (size_t i = 0; i < notes->len; i++) {
        const struct code_note *note = &g_array_index(notes, struct code_note, i);
        g_array_append_val(row->notes, ((struct profile_note){note->offset, note->size, note->kind,
                                                              keep(profile, note->text)}));
    }
}

void code_log_name_references(struct profile *profile, struct profile_code *row,
                              const struct code_arrival *arrival)
{
    g_clear_pointer(&row->references, g_array_unref);
    g_autoptr(GStringChunk) names = g_string_chunk_new(1 << 10);
    row->references = references_find(arrival->code, NULL, arrival->mappings, names);
    for (size_t i = 0; i < row->references->len; i++) {
        const char **name = &g_array_index(row->references, struct profile_reference, i).name;
        *name = keep(profile, *name);
    }
}

static void add_details(const struct code_log *log, struct profile_code *row,
                        const struct code_arrival *arrival)
{
    struct profile *profile = log->profile;
    struct code *code = arrival->code;
    code_complete(code, arrival->live);
    row->bytes = code->bytes ? g_bytes_ref(code->bytes) : NULL;
    if (!log->with_sources)
        return;
    if (code->sources)
        add_positions(profile, row, code->sources);
    if (code->notes)
        add_notes(profile, row, code->notes);
    code_log_name_references(profile, row, arrival);
}

static uint64_t since_start(const struct code_log *log, uint64_t time)
{
    return time > log->start_time ? time - log->start_time : 0;
}

static void show_signature(struct profile *profile, uint32_t id)
{
    const struct profile_function *function = profile_function(profile, id);
    g_autofree char *signature = signature_of(function->name, function->linkage_name);
    if (signature)
        profile_set_label(profile, id, signature, true);
}

/* A log is printed as it grows, so overloads get their parameters when the second one arrives. */
static void label_overloads(struct code_log *log, uint32_t id)
{
    const struct profile_function *function = profile_function(log->profile, id);
    uint32_t *first = id_table_slot(&log->namesakes, (uintptr_t)function->name, 0);
    *first = *first ?: id;
    if (profile_function(log->profile, *first)->linkage_name != function->linkage_name) {
        show_signature(log->profile, *first);
        show_signature(log->profile, id);
    }
}

uint32_t code_log_add(struct code_log *log, const struct code_arrival *arrival)
{
    struct profile *profile = log->profile;
    const struct code *code = arrival->code;
    profile->info.architecture = arch_host()->name;
    uint32_t module = intern_module(profile, code->module);
    struct profile_code row = {
        .function = intern_function(profile, &code->function, module),
        .module = module,
        .pid = arrival->pid,
        .flags = PROFILE_CODE_GENERATED | (code->is_ambiguous ? PROFILE_CODE_AMBIGUOUS : 0),
        .kind = code->kind,
        .tier = keep(profile, code->tier ? code->tier : code_kind_name(code->kind)),
        .address = code->address,
        .size = code->size,
        .load_time = since_start(log, code->load_time),
    };
    uint32_t id = profile_add_code(profile, row);
    label_overloads(log, row.function);
    if (code_list_matches(profile, id, log->choice))
        add_details(log, profile_code(profile, id), arrival);
    return id;
}

static void loaded(void *context, struct runtime_process *process, struct code *code,
                   G_GNUC_UNUSED bool is_late)
{
    struct code_log *log = context;
    struct code_arrival arrival = {code, process->target.pid, process->space.mappings,
                                   target_memory(&process->target)};
    *id_table_slot(&log->code_ids, (uintptr_t)code, 0) = code_log_add(log, &arrival);
}

static void unloaded(void *context, struct code *code, uint64_t time)
{
    const struct code_log *log = context;
    uint32_t id = id_table_get(&log->code_ids, (uintptr_t)code, 0);
    if (id)
        profile_code(log->profile, id)->unload_time = since_start(log, time);
}

static void warned(void *context, const char *warning)
{
    profile_warn(((struct code_log *)context)->profile, "%s", warning);
}

bool code_log_snapshot(struct code_log *log, pid_t pid, struct runtime_options options,
                       GError **error)
{
    struct target target;
    if (!target_find(&target, pid, error))
        return false;
    options.wants_all_code = options.is_snapshot = true;
    struct runtime_listener listener = {loaded, unloaded, warned, .context = log};
    AUTO(runtime_host) host = runtime_host_create(&options, listener, error);
    if (!host)
        return false;
    g_autofree char *directory = target_link(&target, "cwd");
    log->profile->info.directory = keep(log->profile, directory);
    log->profile->info.user = target.uid;
    log->start_time = target.start_time;
    struct runtime_process *process = runtime_process_attach(host, &target);
    runtime_process_list_code(process);
    runtime_process_destroy(process, RUNTIME_LEFT);
    identity_settle(log->profile);
    return true;
}

void code_log_clear(struct code_log *log)
{
    id_table_clear(&log->namesakes);
    id_table_clear(&log->code_ids);
}
