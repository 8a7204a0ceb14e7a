/*
 * libdwfl's own search waits for debuginfod without a limit, and opens whatever a debug link names,
 * even a pipe, with our rights.
 */
#include "code/debug/debug_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <string.h>
#include <zlib.h>

#include "base/files/file.h"
#include "base/files/user.h"
#include "code/debug/debug_copy.h"
#include "code/debug/debuginfod.h"
#include "code/elf/parts.h"

#define SYSTEM_FOLDER "/usr/lib/debug"

struct search {
    struct elf_image *image;
    const char *build_id; /* or, if that is NULL, the checksum */
    GElf_Word checksum;
    char *found_path;
    int fd;
};

static bool is_wanted(const struct search *search, Elf *elf)
{
    if (search->build_id) {
        g_autofree char *id = elf_build_id(elf);
        return g_strcmp0(id, search->build_id) == 0;
    }
    size_t size;
    const char *bytes = search->checksum ? elf_rawfile(elf, &size) : NULL;
    return !search->checksum ||
           (bytes && crc32_z(0, (const uint8_t *)bytes, size) == search->checksum);
}

/* Takes the descriptor. A copy has no folder, which relative paths in the file would need. */
static bool try_file(struct search *search, int descriptor, const char *path, bool may_copy)
{
    AUTO_CLOSE int fd = descriptor;
    if (fd < 0)
        return false;
    errno = 0;
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    bool is_right = elf_kind(elf) == ELF_K_ELF && is_wanted(search, elf);
    search->image->lacks_memory |= !is_right && errno == ENOMEM;
    int copy = is_right && (may_copy || debug_copy_has_zstd(elf)) ? debug_copy_inflate(elf) : -1;
    elf_end(elf);
    if (!is_right)
        return false;
    search->fd = copy >= 0 ? copy : g_steal_fd(&fd);
    search->found_path = realpath(path, NULL) ?: strdup(path);
    return true;
}

/* A path as the image's process would see it. */
static bool try_path(struct search *search, const char *first, const char *second,
                     const char *third)
{
    const struct elf_image *image = search->image;
    size_t root_length = strlen(image->lookup_path) - strlen(image->path);
    g_autofree char *root = root_length ? g_strndup(image->lookup_path, root_length) : NULL;
    g_autofree char *path = g_build_filename(first, second, third, NULL);
    return try_file(search, user_open_regular(image->user, root, path), path, false);
}

/* Where a debug package installs it, here or in the process's container. */
static bool try_build_id(struct search *search)
{
    const char *id = search->build_id;
    if (!id || strlen(id) < 3)
        return false;
    g_autofree char *path = g_strdup_printf(SYSTEM_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2);
    return try_file(search, file_open_regular(path), path, true) ||
           (!g_str_equal(search->image->path, search->image->lookup_path) &&
            try_path(search, path, NULL, NULL));
}

/* The places are GDB's. `link` may be NULL. */
static bool try_link(struct search *search, const char *path, const char *link)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *base = g_path_get_basename(path);
    g_autofree char *name = link ? g_strdup(link) : g_strconcat(base, ".debug", NULL);
    bool is_found = (!g_str_equal(name, base) && try_path(search, folder, name, NULL)) ||
                    try_path(search, folder, ".debug", name) ||
                    (!link && try_path(search, folder, ".debug", base));
    for (const char *tail = folder; tail && !is_found; tail = strchr(tail + 1, '/'))
        is_found = try_path(search, SYSTEM_FOLDER, tail, name) ||
                   (!link && try_path(search, SYSTEM_FOLDER, tail, base));
    return is_found || try_path(search, SYSTEM_FOLDER, name, NULL);
}

static bool try_server(struct search *search)
{
    struct elf_image *image = search->image;
    bool is_pending = false;
    g_autofree char *path =
        search->build_id ? debuginfod_ask(search->build_id, image->path, &is_pending) : NULL;
    if (is_pending && !image->awaited_id)
        image->awaited_id = g_strdup(search->build_id);
    return path && try_file(search, file_open_regular(path), path, true);
}

static bool find_own(struct search *search, const char *link)
{
    const struct elf_image *image = search->image;
    g_autofree char *real_path =
        g_str_equal(image->path, image->lookup_path) ? realpath(image->path, NULL) : NULL;
    search->build_id = image->build_id;
    return try_build_id(search) || try_link(search, image->path, link) ||
           (real_path && !g_str_equal(real_path, image->path) &&
            try_link(search, real_path, link)) ||
           try_server(search);
}

/* The file that dwz has made of what several modules share. `path` is of the file that names it. */
static bool find_shared(struct search *search, Dwfl_Module *module, const char *path)
{
    Dwarf *dwarf = dwfl_module_getdwarf(module, &(Dwarf_Addr){0});
    const char *link;
    const void *bytes;
    ssize_t size = dwarf ? dwelf_dwarf_gnu_debugaltlink(dwarf, &link, &bytes) : 0;
    if (size <= 0)
        return false;
    g_autofree char *id = elf_format_build_id(bytes, size);
    g_autofree char *folder = g_path_get_dirname(path ?: search->image->path);
    g_autofree char *base = g_path_get_basename(link);
    search->build_id = id;
    return try_build_id(search) || try_path(search, *link == '/' ? "/" : folder, link, NULL) ||
           try_path(search, SYSTEM_FOLDER, ".dwz", base) || try_server(search);
}

static int find(Dwfl_Module *module, void **context, G_GNUC_UNUSED const char *name,
                G_GNUC_UNUSED Dwarf_Addr base, const char *path, const char *link,
                GElf_Word checksum, char **found_path)
{
    struct search search = {*context, .checksum = checksum, .fd = -1};
    Elf *elf = dwfl_module_getelf(module, &(Dwarf_Addr){0});
    bool is_own = g_strcmp0(link, dwelf_elf_gnu_debuglink(elf, &(GElf_Word){0})) == 0;
    if (is_own ? find_own(&search, link) : find_shared(&search, module, path))
        *found_path = search.found_path;
    errno = 0; /* or libdwfl would take our last miss for a failure */
    return search.fd;
}

const Dwfl_Callbacks debug_file_callbacks = {.find_debuginfo = find};

static void **context_of(Dwfl_Module *module)
{
    void **context;
    dwfl_module_info(module, &context, NULL, NULL, NULL, NULL, NULL, NULL);
    return context;
}

void debug_file_bind(Dwfl_Module *module, struct elf_image *image)
{
    *context_of(module) = image;
}

struct elf_image *debug_file_image(Dwfl_Module *module)
{
    return *context_of(module);
}

/* libdw takes a section that it has no memory for as one that is not there. */
static bool is_short_of_memory(Elf *elf)
{
    static const char *const used[] = {
        ".debug_info",   ".debug_abbrev",   ".debug_line", ".debug_line_str",    ".debug_str",
        ".debug_ranges", ".debug_rnglists", ".debug_addr", ".debug_str_offsets",
    };
    for (size_t i = 0; elf && i < G_N_ELEMENTS(used); i++) {
        GElf_Shdr header;
        Elf_Scn *section = elf_section_named(elf, used[i], &header);
        errno = 0;
        bool has_failed =
            section && (header.sh_flags & SHF_COMPRESSED ? elf_compress(section, 0, 0) < 0
                                                         : !elf_getdata(section, NULL));
        if (has_failed && errno == ENOMEM)
            return true;
    }
    return false;
}

static bool has_debug_file(Dwfl_Module *module)
{
    const char *path = NULL;
    dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, &path);
    return path;
}

Dwarf *debug_file_dwarf(Dwfl_Module *module, Dwarf_Addr *bias)
{
    struct elf_image *image = debug_file_image(module);
    errno = 0;
    Dwarf *dwarf = dwfl_module_getdwarf(module, bias);
    bool may_be_short = errno == ENOMEM; /* an allocation that succeeds may set it too */
    Elf *own_file = dwfl_module_getelf(module, &(Dwarf_Addr){0});
    image->lacks_memory |=
        dwarf ? is_short_of_memory(dwarf_getelf(dwarf))
              : is_short_of_memory(own_file) || (may_be_short && has_debug_file(module));
    /* Left alone, libdw would look for dwz's shared file at some later time, with our own rights.
     */
    struct user_rights own;
    if (!dwarf || !user_enter(&own, image->user))
        return NULL;
    dwarf_getalt(dwarf);
    user_leave(&own);
    return dwarf;
}
