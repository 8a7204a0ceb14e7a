/*
 * Code that `patch` has edited. An edit keeps the frame, so each of its instructions is unwound as
 * the original one that it stands for, by whoever knows that, and is then shown as a new version.
 * Code that is only being counted is shown as the original.
 */
#include "base/clock.h"
#include "runtime/edits/edit_record.h"
#include "runtime/runtime.h"
#include "unwind/site.h"

enum {
    MAX_READS = 256 /* of a mapping that is still being filled */
};

struct edit {
    uint64_t start, end; /* of its mapping */
    unsigned reads;
    struct edit_record *record;
    uint64_t end_time; /* 0 while it is in force */

    /* NULL until it is sampled. */
    struct image *original;
    struct code *body, *detours;
};

struct edits {
    struct runtime_process *process;
    GArray *list;
};

static struct edit *edit_at(const struct edits *edits, size_t index)
{
    return &g_array_index(edits->list, struct edit, index);
}

static void clear_edit(void *pointer)
{
    struct edit *edit = pointer;
    g_clear_pointer(&edit->record, edit_record_destroy);
    image_release(edit->original);
    image_release(edit->body);
    image_release(edit->detours);
}

static struct edits *create(struct runtime_process *process)
{
    struct edits *edits = g_new(struct edits, 1);
    *edits = (struct edits){process, g_array_new(false, false, sizeof(struct edit))};
    g_array_set_clear_func(edits->list, clear_edit);
    return edits;
}

/* Returns whether samples may still need it. Frames point at its codes until the next advance. */
static bool follow(const struct edits *edits, struct edit *edit)
{
    struct runtime_process *process = edits->process;
    if (!edit->record) {
        edit->record = edit_record_read(&process->target, edit->start, edit->end);
        return edit->record || ++edit->reads < MAX_READS;
    }
    uint64_t now = clock_now();
    /* The function changes a moment after its record is written. */
    if (!edit->end_time && !edit_record_is_in_force(edit->record, &process->target) &&
        now > edit->record->time + 20 * MILLISECOND)
        edit->end_time = now;
    if (!edit->end_time || process->time <= edit->end_time)
        return true;
    struct code **const codes[] = {&edit->body, &edit->detours};
    for (size_t i = 0; i < G_N_ELEMENTS(codes); i++)
        if (*codes[i])
            g_ptr_array_add(process->space.displaced, g_steal_pointer(codes[i]));
    return false;
}

static void poll_edits(void *state)
{
    const struct edits *edits = state;
    for (size_t i = edits->list->len; i-- > 0;)
        if (!follow(edits, edit_at(edits, i)))
            g_array_remove_index(edits->list, i);
}

static void add(struct edits *edits, uint64_t start, uint64_t end)
{
    struct edit edit = {.start = start, .end = end};
    follow(edits, &edit);
    g_array_append_val(edits->list, edit);
}

static void *mapped(G_GNUC_UNUSED void *shared, void *state, struct runtime_process *process,
                    const struct map_entry *entry, G_GNUC_UNUSED const struct mapping *mapping)
{
    if (edit_record_is_in(entry))
        add(state = state ?: create(process), entry->start, entry->end);
    return state;
}

static void *fork_edits(void *state, struct runtime_process *child)
{
    const struct edits *parents = state;
    struct edits *edits = create(child);
    for (size_t i = 0; i < parents->list->len; i++)
        add(edits, edit_at(parents, i)->start, edit_at(parents, i)->end);
    return edits;
}

static void copy_details(struct code *code, const struct code *original,
                         const struct edit_record *record)
{
    code->sources = source_table_copy_sources(original->sources);
    for (uint32_t offset = 0; code->sources && offset < code->size; offset++) {
        uint64_t origin = edit_record_origin(record, code->address + offset).origin;
        source_table_mark(code->sources, offset,
                          source_table_find(original->sources, origin - original->address));
    }
    for (size_t i = 0;
         original->notes && code->address == original->address && i < original->notes->len; i++) {
        const struct code_note *note = &g_array_index(original->notes, struct code_note, i);
        if (note->offset < code->size &&
            record->original->data[note->offset] == record->edited->data[note->offset])
            code_add_note(code, note->kind, note->offset, note->size, note->text);
    }
}

static struct code *create_version(const struct edit *edit, uint64_t address,
                                   const GByteArray *bytes, const char *word)
{
    const struct code *original = code_of(edit->original);
    struct code *code = code_create(original ? original->kind : CODE_NATIVE, address, bytes->len);
    struct function_name native = {edit->record->name, edit->record->linkage_name,
                                   .file = edit->record->file};
    code_set_function(code, original ? original->function : native);
    g_autofree char *tier = g_strdup_printf(
        "%s%s", original && original->tier ? original->tier : code_kind_name(code->kind), word);
    code->tier = g_intern_string(tier);
    code->module =
        original ? original->module : g_intern_string(elf_image_of(edit->original)->path);
    code->load_time = edit->record->time;
    code->bytes = g_bytes_new(bytes->data, bytes->len);
    code->is_complete = true;
    if (original)
        copy_details(code, original, edit->record);
    return code;
}

/* Unwinding reads the original's instructions, and what we read in the process is edited. */
static void restore_bytes(const struct runtime_process *process, struct code *code,
                          const struct edit_record *record)
{
    code_complete(code, target_memory(&process->target));
    bool is_shared = code->last_sampled || runtime_options(process->host)->wants_all_code;
    if (is_shared || !code->bytes || g_bytes_get_size(code->bytes) != record->original->len)
        return;
    GByteArray *bytes = g_bytes_unref_to_array(code->bytes);
    edit_record_overlay(record, record->original, bytes->data);
    code->bytes = g_byte_array_free_to_bytes(bytes);
}

/* False if the function is not the one that was edited. */
static bool meet_original(const struct edits *edits, struct edit *edit, struct unwind_walk *walk)
{
    const struct edit_record *record = edit->record;
    struct place place;
    if (!site_locate(walk, record->address, &place))
        return false;
    if (edit->original)
        return edit->original == place.image;
    struct code *code = code_of(place.image);
    if (code && (code->address != record->address || code->size != record->original->len))
        return false;
    if (code)
        restore_bytes(edits->process, code, record);
    edit->original = image_retain(place.image);
    if (record->only_counts)
        return true;
    edit->body = create_version(edit, record->address, record->edited, EDIT_TIER_EDITED);
    runtime_announce(edits->process, edit->body);
    if (record->detours->len) {
        edit->detours = create_version(edit, record->start + EDIT_DETOURS_OFFSET, record->detours,
                                       EDIT_TIER_DETOUR);
        runtime_announce(edits->process, edit->detours);
    }
    return true;
}

static struct code *find_edited(void *state, struct unwind_walk *walk)
{
    const struct edits *edits = state;
    uint64_t address = walk->registers.pc - walk->is_return;
    for (size_t i = edits->list->len; i-- > 0;) {
        struct edit *edit = edit_at(edits, i);
        const struct edit_record *record = edit->record;
        if (!record || walk->time < record->time || (edit->end_time && walk->time > edit->end_time))
            continue;
        bool is_in_detour = edit_record_has_detour_at(record, address);
        if ((!is_in_detour && address - record->address >= record->edited->len) ||
            !meet_original(edits, edit, walk))
            continue;
        /* No call is ever moved. */
        if (!walk->is_return) {
            struct edit_origin origin = edit_record_origin(record, address);
            walk->registers.pc = origin.origin;
            walk->registers.value[walk->arch->stack_pointer] += origin.stack_shift;
        }
        return is_in_detour ? edit->detours : edit->body;
    }
    return NULL;
}

static void finish(void *state, G_GNUC_UNUSED enum runtime_end end)
{
    g_autofree struct edits *edits = state;
    g_array_unref(edits->list);
}

const struct runtime_adapter adapter_edits = {
    .name = "edits",
    .mapped = mapped,
    .fork = fork_edits,
    .poll = poll_edits,
    .find_edited = find_edited,
    .finish = finish,
};
