/* A jitdump of the functions whose bytes we have, with their lines. */
#include <elf.h>
#include <string.h>
#include <sys/mman.h>

#include "arch/arch.h"
#include "base/binary/bytes.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/files/file.h"
#include "export/export.h"
#include "export/process_code.h"
#include "runtime/perf_files/jitdump.h"

static void put_words(GByteArray *bytes, size_t size, const uint64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        bytes_put_unsigned(bytes, words[i], size);
}

#define PUT(bytes, size, ...) \
    put_words(bytes, size, (uint64_t[]){__VA_ARGS__}, G_N_ELEMENTS(((uint64_t[]){__VA_ARGS__})))

static void put_text(GByteArray *bytes, const char *text)
{
    g_byte_array_append(bytes, (const uint8_t *)text, strlen(text) + 1);
}

static void write_record(FILE *stream, enum jitdump_record_type type, uint64_t time,
                         const GByteArray *body)
{
    g_autoptr(GByteArray) head = g_byte_array_new();
    PUT(head, 4, type, JITDUMP_RECORD_HEADER_SIZE + body->len);
    PUT(head, 8, time);
    fwrite(head->data, 1, head->len, stream);
    fwrite(body->data, 1, body->len, stream);
}

static void write_lines(const struct profile *profile, const struct profile_code *code,
                        uint64_t time, FILE *stream)
{
    if (!code->positions || code->positions->len == 0)
        return;
    g_autoptr(GByteArray) body = g_byte_array_new();
    PUT(body, 8, code->address, code->positions->len);
    for (size_t i = 0; i < code->positions->len; i++) {
        struct profile_position at = g_array_index(code->positions, struct profile_position, i);
        const struct profile_source *source = profile_source(profile, at.source);
        PUT(body, 8, code->address + at.offset);
        PUT(body, 4, source->line, 0);
        put_text(body, *source->file ? source->file : "?");
    }
    write_record(stream, JITDUMP_DEBUG_INFO, time, body);
}

static void write_load(const struct profile *profile, const struct profile_code *code,
                       uint64_t index, uint64_t time, FILE *stream)
{
    size_t size;
    const uint8_t *bytes = g_bytes_get_data(code->bytes, &size);
    g_autoptr(GByteArray) body = g_byte_array_new();
    PUT(body, 4, code->pid, code->pid);
    PUT(body, 8, code->address, code->address, size, index);
    put_text(body, profile_function(profile, code->function)->label);
    write_record(stream, JITDUMP_LOAD, time, g_byte_array_append(body, bytes, size));
}

/* When the profile began on CLOCK_MONOTONIC, if that was since this machine started; else 0. */
static uint64_t monotonic_origin(const struct profile *profile)
{
    uint64_t boot_date = clock_date(0);
    return profile->info.start_date - MIN(profile->info.start_date, boot_date);
}

static bool write_dump(const struct profile *profile, const struct export_options *options,
                       FILE *stream, GError **error)
{
    g_autoptr(GPtrArray) codes = process_code_select(profile, options->pid, error);
    if (!codes)
        return false;
    const struct arch *arch = arch_named(profile->info.architecture);
    const struct profile_code *first = codes->pdata[0];
    uint64_t origin = monotonic_origin(profile), count = 0;
    g_autoptr(GByteArray) header = g_byte_array_new();
    PUT(header, 4, JITDUMP_MAGIC, JITDUMP_VERSION, JITDUMP_HEADER_SIZE,
        arch ? arch->elf_machine : EM_NONE, 0, first->pid);
    PUT(header, 8, origin, 0);
    fwrite(header->data, 1, header->len, stream);
    for (size_t i = 0; i < codes->len; i++) {
        const struct profile_code *code = codes->pdata[i];
        if (code->bytes) {
            write_lines(profile, code, origin + code->load_time, stream);
            write_load(profile, code, count++, origin + code->load_time, stream);
        }
    }
    return count > 0 || error_set(error, "this profile has the bytes of no JIT function; "
                                         "-f perf-map needs only their names");
}

/* perf finds a dump by seeing a process map a file that has this process's own pid in its name. */
static char *name_dump(G_GNUC_UNUSED uint32_t pid)
{
    return g_strdup_printf("jit-%d.dump", getpid());
}

static void show_dump(const char *path)
{
    AUTO_CLOSE int fd = file_open_regular(path);
    void *marker = mmap(NULL, JITDUMP_HEADER_SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
    if (marker != MAP_FAILED)
        munmap(marker, JITDUMP_HEADER_SIZE);
}

const struct export_format format_jitdump = {
    .name = "jitdump",
    .extensions = {".dump"},
    .packing = PACKING_BINARY,
    .needs_code_details = true,
    .name_for_perf = name_dump,
    .show_to_perf = show_dump,
    .write = write_dump,
};
