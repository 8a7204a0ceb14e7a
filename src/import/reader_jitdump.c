/* A jitdump, as a profile with code and no samples. */
#include <string.h>

#include "base/error.h"
#include "import/announced.h"
#include "import/import.h"
#include "runtime/perf_files/jitdump.h"

static enum import_confidence recognize(GBytes *content)
{
    return jitdump_has_magic(content) ? IMPORT_CERTAIN : IMPORT_NO;
}

struct line_target {
    struct profile *profile;
    struct profile_code *code;
    const char *file; /* of the line before */
};

/* Interning every line of a large dump would take longer than all the rest, so look only nearby. */
static uint32_t find_or_add_source(struct profile *profile, struct profile_source source)
{
    const uint32_t count = profile->sources->len, nearby = 64;
    for (uint32_t id = count - 1; id > 0 && count - id <= nearby; id--) {
        const struct profile_source *row = profile_source(profile, id);
        if (row->function != source.function)
            break;
        if (row->line == source.line && row->file == source.file)
            return id;
    }
    return profile_add_source(profile, source);
}

static void add_line(void *context, uint32_t offset, const char *file, uint32_t line)
{
    struct line_target *target = context;
    struct profile_code *code = target->code;
    if (!target->file || !g_str_equal(file, target->file))
        target->file = profile_string(target->profile, file, strlen(file));
    struct profile_source source = {.function = code->function, .file = target->file, .line = line};
    struct profile_position position = {offset,
                                        line ? find_or_add_source(target->profile, source) : 0};
    if (!code->positions)
        code->positions = g_array_new(false, false, sizeof position);
    g_array_append_val(code->positions, position);
}

static void unload(struct announced *announced, uint64_t address, uint64_t size, uint64_t time)
{
    uint64_t end = address + size;
    for (struct profile_code *old; (old = announced_next(announced, &address, end));)
        if (!old->unload_time)
            old->unload_time = time;
}

static void add_function(struct announced *announced, const struct jitdump_file *file,
                         const struct jitdump_function *function, uint64_t time)
{
    struct profile_code row = {
        .pid = function->pid,
        .address = function->address,
        .size = function->size,
        .load_time = time,
        .bytes = jitdump_read_bytes(file, &function->records),
    };
    const struct code_label *label = &function->label;
    uint32_t id = announced_add(announced, label, row);
    if (function->moved_from)
        unload(announced, function->moved_from, function->size, time);
    unload(announced, function->address, function->size, time);
    announced_place(announced, id);

    const char *script = label->dialect->garbles_file_names ? label->function.file : NULL;
    struct line_target target = {announced->profile, profile_code(announced->profile, id), NULL};
    jitdump_read_lines(file, &function->records, function->size, script, add_line, &target);
}

/* Returns how many there were. Times count from the first. */
static size_t add_functions(struct jitdump_reader *reader, struct profile *profile)
{
    AUTO_CLEAR(announced) announced;
    announced_init(&announced, profile);
    size_t count = 0;
    uint64_t origin = 0;
    for (struct jitdump_function function; jitdump_next(reader, &function); count++) {
        if (!origin)
            origin = function.time;
        /* A profile takes a time of 0 for none. */
        uint64_t time = function.time ? MAX(function.time, origin) - origin + 1 : 0;
        add_function(&announced, reader->file, &function, time);
    }
    return count;
}

static bool read_dump(const struct import_input *input, struct profile *profile, GError **error)
{
    struct jitdump_file *file = jitdump_file_from_bytes(input->content);
    AUTO_CLEAR(jitdump_reader) reader;
    jitdump_reader_init(&reader, file);
    jitdump_file_release(file);

    size_t count = add_functions(&reader, profile);
    g_autofree char *stop = jitdump_describe_stop(&reader);
    if (stop && count == 0 && reader.stop != JITDUMP_TORN)
        return error_set(error, "%s", stop);
    if (stop)
        profile_warn(profile, "%s: %s", input->path, stop);
    g_auto(GStrv) oddities = jitdump_describe_oddities(&reader);
    for (char **oddity = oddities; *oddity; oddity++)
        profile_warn(profile, "%s: %s", input->path, *oddity);

    profile->info.engine = "jitdump";
    const struct arch *arch = arch_for_elf_machine(reader.header.elf_machine);
    if (arch)
        profile->info.architecture = arch->name;
    else
        profile_warn(profile, "%s: its code is for ELF machine %u, which jitscope cannot decode",
                     input->path, reader.header.elf_machine);
    return true;
}

const struct import_reader reader_jitdump = {"a jitdump", recognize, read_dump};
