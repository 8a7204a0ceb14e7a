#include "record/write/code_store.h"

#include <sys/stat.h>
#include <zlib.h>

#include "base/files/file.h"
#include "base/files/user.h"
#include "code/elf/names.h"
#include "code/kernel_image.h"
#include "record/write/references.h"

enum {
    LARGEST_SOURCE_FILE = 64 << 20,
    MAX_SOURCE_FILES = 1 << 16,
    MAX_LISTED_FILES = 3,
};

struct code_store {
    struct recording_writer *writer;
    uint64_t start_time;
    uint32_t file_number;
    char *directory;
    uid_t user;               /* see base/files/user.h */
    GHashTable *module_ids;   /* of runtimes, by name */
    GHashTable *source_files; /* that have been looked for */
    GHashTable *short_files;  /* paths of those whose debug information did not fit in memory */
    char *split_file;         /* the first whose .dwo files were not found */
};

/* Code, and what it belongs to. */
struct subject {
    struct code *code;
    struct elf_image *file; /* NULL unless it is native */
    uint32_t module;
};

struct code_store *code_store_create(struct recording_writer *writer, uint64_t start_time,
                                     const char *directory, uint32_t file_number)
{
    struct code_store *store = g_new(struct code_store, 1);
    *store = (struct code_store){
        writer,
        start_time,
        file_number,
        g_strdup(directory),
        .module_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .source_files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .short_files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return store;
}

void code_store_destroy(struct code_store *store)
{
    g_hash_table_unref(store->module_ids);
    g_hash_table_unref(store->source_files);
    g_hash_table_unref(store->short_files);
    g_free(store->split_file);
    g_free(store->directory);
    g_free(store);
}

uid_t code_store_add_user(struct code_store *store, uid_t user)
{
    uid_t narrowed = user_narrow(store->user, user);
    if (narrowed != store->user)
        recording_add_user(store->writer, user);
    return store->user = narrowed;
}

/* Code outlives a file of a series, and its ids there mean nothing in the next. */
static void forget_earlier_files(const struct code_store *store, struct code *code,
                                 struct elf_image *file)
{
    if (code->stored.file_number != store->file_number) {
        code->stored.file_number = store->file_number;
        code->stored.id = 0;
        code->stored.has_details = false;
        g_clear_pointer(&code->stored.source_ids, g_free);
    }
    if (file && file->stored_file_number != store->file_number) {
        file->stored_file_number = store->file_number;
        file->stored_module = 0;
    }
}

static struct subject subject_of(struct code_store *store, struct code *code,
                                 struct elf_image *file)
{
    forget_earlier_files(store, code, file);
    struct subject subject = {code, file, 0};
    if (file) {
        code_store_add_user(store, file->user);
        if (!file->stored_module)
            file->stored_module = recording_add_module(
                store->writer, (struct profile_module){file->path, file->build_id});
        subject.module = file->stored_module;
    } else if (code->module) {
        subject.module = GPOINTER_TO_UINT(g_hash_table_lookup(store->module_ids, code->module));
        if (!subject.module) {
            subject.module =
                recording_add_module(store->writer, (struct profile_module){.path = code->module});
            g_hash_table_insert(store->module_ids, g_strdup(code->module),
                                GUINT_TO_POINTER(subject.module));
        }
    }
    return subject;
}

static uint32_t store_function(struct code_store *store, const struct subject *subject,
                               const struct function_name *name)
{
    struct profile_function function = {
        .name = name->name && *name->name ? name->name : "[unnamed]",
        .linkage_name = name->linkage_name,
        .file = name->file,
        .line = name->line,
        .module = subject->module,
        .is_script = name->is_script,
    };
    return recording_add_function(store->writer, function);
}

static uint64_t since_start(const struct code_store *store, uint64_t time)
{
    return time - MIN(time, store->start_time);
}

static void store_code(struct code_store *store, const struct subject *subject, pid_t pid,
                       uint32_t flags)
{
    struct code *code = subject->code;
    if (code->stored.id)
        return;
    struct profile_code row = {
        .function = store_function(store, subject, &code->function),
        .module = subject->module,
        .pid = pid,
        .flags = flags | (code->stored.is_announced ? PROFILE_CODE_GENERATED : 0) |
                 (code->is_ambiguous ? PROFILE_CODE_AMBIGUOUS : 0) |
                 (code->is_provisional ? PROFILE_CODE_PROVISIONAL : 0),
        .kind = code->kind,
        .tier = code->tier,
        .address = code->address,
        .size = code->size,
        .load_time = since_start(store, code->load_time),
        .compile_id = code->compile_id,
    };
    code->stored.id = recording_add_code(store->writer, &row);
}

/* So that a listing can tell whether the text that it finds is the text that ran. */
static void store_source_file(struct code_store *store, const char *path)
{
    if (!path || (!g_path_is_absolute(path) && !store->directory) ||
        g_hash_table_contains(store->source_files, path) ||
        g_hash_table_size(store->source_files) == MAX_SOURCE_FILES)
        return;
    g_hash_table_add(store->source_files, g_strdup(path));
    g_autofree char *full_path =
        g_build_filename(g_path_is_absolute(path) ? "" : store->directory, path, NULL);
    AUTO_CLOSE int fd = user_open_regular(store->user, NULL, full_path);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 || status.st_size > LARGEST_SOURCE_FILE)
        return;
    struct profile_source_file file = {0};
    uint8_t block[1 << 15];
    for (size_t got = 1; got > 0 && file.size < (uint64_t)status.st_size; file.size += got) {
        got = file_read_at(fd, block, sizeof block, file.size);
        file.crc32 = crc32(file.crc32, block, got);
    }
    recording_add_source_file(store->writer, path, file);
}

static uint32_t store_source(struct code_store *store, const struct subject *subject, uint32_t id)
{
    struct code *code = subject->code;
    if (!id)
        return 0;
    if (!code->stored.source_ids)
        code->stored.source_ids = g_new0(uint32_t, code->sources->sources->len + 1);
    /* Outermost first, without recursion, since a chain of inlined calls may be of any length. */
    uint32_t *stored = code->stored.source_ids;
    g_autoptr(GArray) chain = stored[id] ? NULL : g_array_new(false, false, sizeof id);
    for (uint32_t link = id; link && !stored[link];
         link = source_table_get(code->sources, link)->caller)
        g_array_append_val(chain, link);
    for (size_t i = chain ? chain->len : 0; i-- > 0;) {
        uint32_t link = g_array_index(chain, uint32_t, i);
        const struct source *source = source_table_get(code->sources, link);
        const struct function_name *name =
            source->function.name ? &source->function : &code->function;
        struct profile_source row = {store_function(store, subject, name), stored[source->caller],
                                     source->file, source->line};
        stored[link] = recording_add_source(store->writer, row);
        store_source_file(store, source->file);
    }
    return stored[id];
}

static GArray *store_positions(struct code_store *store, const struct subject *subject)
{
    const GArray *own = subject->code->sources->positions;
    GArray *positions = g_array_sized_new(false, false, sizeof(struct profile_position), own->len);
    for (size_t i = 0; i < own->len; i++) {
        const struct source_position *position = &g_array_index(own, struct source_position, i);
        struct profile_position row = {position->offset,
                                       store_source(store, subject, position->source)};
        g_array_append_val(positions, row);
    }
    return positions;
}

static GArray *copy_notes(const GArray *own)
{
    GArray *notes = g_array_sized_new(false, false, sizeof(struct profile_note), own->len);
    for (size_t i = 0; i < own->len; i++) {
        const struct code_note *note = &g_array_index(own, struct code_note, i);
        struct profile_note row = {note->offset, note->size, note->kind, note->text};
        g_array_append_val(notes, row);
    }
    return notes;
}

static void store_details(struct code_store *store, const struct subject *subject,
                          const struct shared_ranges *mappings)
{
    struct code *code = subject->code;
    if (code->stored.has_details)
        return;
    code->stored.has_details = true;
    if (subject->file)
        code_complete(code, elf_image_memory(subject->file));
    /* A comparison needs to know whether the lines of a script can have moved. */
    if (code->function.is_script)
        store_source_file(store, code->function.file);
    g_autoptr(GStringChunk) names = g_string_chunk_new(256);
    g_autoptr(GArray) positions =
        code->sources && code->address ? store_positions(store, subject) : NULL;
    g_autoptr(GArray) notes = code->notes ? copy_notes(code->notes) : NULL;
    g_autoptr(GArray) references =
        code->bytes ? references_find(code, subject->file, mappings, names) : NULL;
    struct profile_code details = {
        .bytes = code->bytes, .positions = positions, .notes = notes, .references = references};
    recording_add_details(store->writer, code->stored.id, &details);
    if (subject->file) {
        g_clear_pointer(&code->bytes, g_bytes_unref);
        code->is_complete = false;
    }
}

void code_store_load(struct code_store *store, const struct item *item)
{
    struct subject subject = subject_of(store, code_of(item->image), NULL);
    subject.code->stored.is_announced = true;
    store_code(store, &subject, item->pid, item->is_late ? PROFILE_CODE_LATE : 0);
    if (item->mappings)
        store_details(store, &subject, item->mappings);
}

uint32_t code_store_id(struct code_store *store, const struct item *item)
{
    struct subject subject = subject_of(store, code_of(item->image), NULL);
    store_code(store, &subject, item->pid, 0);
    return subject.code->stored.id;
}

uint32_t code_store_source(struct code_store *store, const struct item *item, uint32_t offset)
{
    struct subject subject = subject_of(store, code_of(item->image), NULL);
    return store_source(store, &subject, source_table_find(subject.code->sources, offset));
}

void code_store_resident(struct code_store *store, const struct item *item)
{
    if (code_of(item->image)->stored.is_announced)
        code_store_id(store, item);
}

void code_store_unload(struct code_store *store, const struct item *item)
{
    forget_earlier_files(store, code_of(item->image), NULL);
    uint32_t id = code_of(item->image)->stored.id;
    if (id)
        recording_add_unload(store->writer, id, MAX(since_start(store, item->unload_time), 1));
}

static const struct code *store_place(struct code_store *store, const struct item *item,
                                      struct profile_location *location)
{
    struct elf_image *file = elf_image_of(item->image);
    bool is_generated = code_of(item->image);
    uint64_t address = item->site.address;
    struct code *code = is_generated ? code_of(item->image)
                        : file       ? elf_names_function(file, address)
                                     : kernel_image_function(item->image, address);
    struct subject subject = subject_of(store, code, file);
    store_code(store, &subject, is_generated ? item->pid : 0, 0);
    if (item->mappings || (file && item->site.is_leaf))
        store_details(store, &subject, item->mappings);

    *location = (struct profile_location){code->stored.id, address - code->address,
                                          .guessed = item->site.guessed};
    location->source =
        store_source(store, &subject, source_table_find(code->sources, location->offset));
    if (file && file->lacks_memory && !g_hash_table_contains(store->short_files, file->path))
        g_hash_table_add(store->short_files, g_strdup(file->path));
    if (file && file->lacks_split_dwarf && !store->split_file)
        store->split_file = g_strdup(file->path);
    return code;
}

const struct code *code_store_site(struct code_store *store, const struct item *item, uint32_t *id)
{
    struct profile_location location;
    const struct code *code = store_place(store, item, &location);
    if (*id)
        recording_rename_location(store->writer, *id, location);
    else
        *id = recording_add_location(store->writer, location);
    return code;
}

char *code_store_complaint(const struct code_store *store)
{
    guint count;
    g_autofree char **paths = (char **)g_hash_table_get_keys_as_array(store->short_files, &count);
    if (count == 0 && store->split_file)
        return g_strdup_printf("inlined calls are missing in %s, because its debug information is "
                               "in .dwo files that were not found; keep those where the compiler "
                               "wrote them, since a .dwp package is not read",
                               store->split_file);
    if (count == 0)
        return NULL;
    paths[MIN(count, MAX_LISTED_FILES)] = NULL;
    g_autofree char *list = g_strjoinv(", ", paths);
    return g_strdup_printf("there was no memory for the debug information of %u file%s, so names, "
                           "lines and inlined calls are missing in %s%s; raise 'ulimit -v'",
                           count, count == 1 ? "" : "s", list,
                           count > MAX_LISTED_FILES ? " and others" : "");
}
