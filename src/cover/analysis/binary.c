#include "cover/analysis/binary.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/containers/search.h"
#include "base/error.h"
#include "base/files/file.h"

#define LARGEST_IMAGE (UINT64_C(1) << 30)

static int compare_addresses(const void *a, const void *b)
{
    const uint64_t *left = a, *right = b;
    return COMPARE(*left, *right);
}

void sort_by_address(GArray *array)
{
    g_array_sort(array, compare_addresses);
}

static struct cursor file_range(const struct binary *binary, uint64_t offset, uint64_t size)
{
    struct cursor whole = cursor_over(binary->bytes, binary->size);
    cursor_bytes(&whole, offset);
    return cursor_slice(&whole, size);
}

struct cursor binary_at(const struct binary *binary, uint64_t address)
{
    FOR_EACH_IN (binary->segments, Elf64_Phdr, segment) {
        uint64_t offset = address - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && offset < segment->p_filesz)
            return file_range(binary, segment->p_offset + offset, segment->p_filesz - offset);
    }
    return file_range(binary, UINT64_MAX, 1);
}

struct cursor binary_content(const struct binary *binary, const Elf64_Shdr *section)
{
    return file_range(binary, section->sh_offset,
                      section->sh_type == SHT_NOBITS ? 0 : section->sh_size);
}

static const char *string_in(const struct binary *binary, size_t table, uint64_t offset)
{
    if (table >= binary->sections->len)
        return "";
    struct cursor text =
        binary_content(binary, &g_array_index(binary->sections, Elf64_Shdr, table));
    cursor_bytes(&text, offset);
    return cursor_string(&text);
}

const char *binary_section_name(const struct binary *binary, const Elf64_Shdr *section)
{
    return string_in(binary, binary->header.e_shstrndx, section->sh_name);
}

const char *binary_linked_string(const struct binary *binary, const Elf64_Shdr *section,
                                 uint64_t offset)
{
    return string_in(binary, section->sh_link, offset);
}

const Elf64_Shdr *binary_section(const struct binary *binary, const char *name)
{
    FOR_EACH_IN (binary->sections, Elf64_Shdr, section)
        if (g_str_equal(binary_section_name(binary, section), name))
            return section;
    return NULL;
}

const Elf64_Phdr *binary_segment(const struct binary *binary, uint32_t type)
{
    FOR_EACH_IN (binary->segments, Elf64_Phdr, segment)
        if (segment->p_type == type)
            return segment;
    return NULL;
}

const struct binary_pointer *binary_pointer_at(const struct binary *binary, uint64_t slot)
{
    const struct binary_pointer *all = (const void *)binary->pointers->data;
    size_t count = SEARCH_COUNT(binary->pointers->len, i, all[i].slot <= slot);
    return count && all[count - 1].slot == slot ? &all[count - 1] : NULL;
}

bool binary_is_code(const struct binary *binary, uint64_t address)
{
    const struct extent *all = (const void *)binary->code->data;
    size_t count = SEARCH_COUNT(binary->code->len, i, all[i].start <= address);
    return count && address < all[count - 1].end;
}

static void read_headers(const struct binary *binary, uint64_t offset, size_t count,
                         GArray *headers)
{
    struct cursor table = file_range(binary, offset, count * g_array_get_element_size(headers));
    g_array_append_vals(headers, table.next, table.failed ? 0 : count);
}

static bool read_segments(struct binary *binary)
{
    const Elf64_Ehdr *header = &binary->header;
    binary->start = UINT64_MAX;
    FOR_EACH_IN (binary->segments, Elf64_Phdr, segment) {
        if (segment->p_type != PT_LOAD)
            continue;
        if (file_range(binary, segment->p_offset, segment->p_filesz).failed ||
            segment->p_filesz > segment->p_memsz || (segment->p_vaddr | segment->p_memsz) >> 47)
            return false;
        binary->start = MIN(binary->start, segment->p_vaddr);
        binary->end = MAX(binary->end, segment->p_vaddr + segment->p_memsz);
    }
    return binary->start < binary->end && binary->sections->len == header->e_shnum &&
           header->e_shstrndx < MAX(header->e_shnum, 1) && header->e_phnum < 1000 &&
           header->e_shnum < 30000;
}

static bool check_header(struct binary *binary, GError **error)
{
    const Elf64_Ehdr *header = &binary->header;
    if (binary->size < sizeof *header || memcmp(binary->bytes, ELFMAG, SELFMAG) != 0)
        return error_set(error, "it is not an ELF file; give a compiled program or library");
    memcpy(&binary->header, binary->bytes, sizeof *header);
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB ||
        header->e_machine != binary->arch->elf_machine)
        return error_set(error,
                         "it is for another architecture than %s; instrument it where it runs",
                         binary->arch->name);
    if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
        return error_set(error, "it is neither a program nor a shared library; link it first");
    read_headers(binary, header->e_phoff, header->e_phnum, binary->segments);
    read_headers(binary, header->e_shoff, header->e_shnum, binary->sections);
    if (!read_segments(binary))
        return error_set(error, "it is damaged or cut short; get a whole copy");
    return true;
}

/* These runtimes look up return addresses in their own tables, or keep data before their code. */
static const char *unmovable_runtime(const struct binary *binary)
{
    uint64_t address;
    if (binary_section(binary, ".gopclntab") || binary_section(binary, ".go.buildinfo") ||
        binary_section(binary, ".note.go.buildid"))
        return "Go";
    if (elf_image_find_symbol(binary->image, "caml_frametable", true, &address))
        return "OCaml";
    if (elf_image_find_symbol(binary->image, "stg_returnToStackTop", true, &address))
        return "Haskell";
    return NULL;
}

static bool check_content(const struct binary *binary, GError **error)
{
    if (binary_section(binary, BINARY_MAP_SECTION))
        return error_set(error, "it is already instrumented; give the original");
    if (binary->sections->len == 0 || memmem(binary->bytes, MIN(binary->size, 1024), "UPX!", 4))
        return error_set(error, "it is packed, or has lost its section headers; unpack it first");
    const char *runtime = unmovable_runtime(binary);
    if (runtime)
        return error_set(error,
                         "it is a %s program, whose runtime cannot bear moved code; use that "
                         "language's own coverage tool",
                         runtime);
    if (binary->end - binary->start > LARGEST_IMAGE)
        return error_set(error, "it spans more than 1 GiB of addresses, which is too large");
    return true;
}

static bool load(struct binary *binary, const char *path, GError **error)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return error_set(error, "%s", g_strerror(errno));
    if (!S_ISREG(status.st_mode))
        return error_set(error, "it is not an ELF file; give a compiled program or library");
    binary->bytes = g_malloc(status.st_size + 1);
    binary->size = file_read_at(fd, binary->bytes, status.st_size, 0);
    if (!check_header(binary, error))
        return false;
    char *resolved = realpath(path, NULL);
    binary->image = elf_image_open(g_steal_fd(&fd), resolved ? resolved : path);
    free(resolved);
    if (!binary->image)
        return error_set(error, "it is damaged or cut short; get a whole copy");
    binary->build_id =
        binary->image->build_id
            ? g_strdup(binary->image->build_id)
            : g_compute_checksum_for_data(G_CHECKSUM_SHA1, binary->bytes, binary->size);
    return check_content(binary, error) && binary_read_tables(binary, error);
}

struct binary *binary_open(const char *path, GError **error)
{
    AUTO(binary) binary = g_new0(struct binary, 1);
    binary->arch = arch_host();
    binary->segments = g_array_new(false, false, sizeof(Elf64_Phdr));
    binary->sections = g_array_new(false, false, sizeof(Elf64_Shdr));
    return load(binary, path, error) ? g_steal_pointer(&binary) : NULL;
}

void binary_destroy(struct binary *binary)
{
    GArray *arrays[] = {binary->segments, binary->sections, binary->code,
                        binary->pointers, binary->symbols,  binary->roots};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_clear_pointer(&arrays[i], g_array_unref);
    g_clear_pointer(&binary->frames, eh_frame_destroy);
    image_release(binary->image);
    g_free(binary->build_id);
    g_free(binary->bytes);
    g_free(binary);
}
