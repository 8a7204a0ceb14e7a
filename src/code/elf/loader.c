#include "code/elf/loader.h"

#include <inttypes.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/files/file.h"
#include "code/elf/parts.h"
#include "code/elf/rebuild.h"

enum {
    MAX_KEPT = 200,
    QUICKLY_COPIED_SIZE = 1 << 20,
    MAX_COPIED_SIZE = 32 << 20,
};

struct elf_loader {
    GHashTable *images; /* by a text that identifies the content; NULL for a file that is no ELF */
};

struct elf_loader *elf_loader_create(void)
{
    struct elf_loader *loader = g_new(struct elf_loader, 1);
    loader->images = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, image_release);
    return loader;
}

void elf_loader_destroy(struct elf_loader *loader)
{
    if (!loader)
        return;
    g_hash_table_unref(loader->images);
    g_free(loader);
}

static gboolean is_unused(G_GNUC_UNUSED void *key, void *image, G_GNUC_UNUSED void *context)
{
    return !image || g_atomic_ref_count_compare(&((struct image *)image)->references, 1);
}

void elf_loader_trim(struct elf_loader *loader)
{
    if (g_hash_table_size(loader->images) > MAX_KEPT)
        g_hash_table_foreach_remove(loader->images, is_unused, NULL);
}

/* Package managers replace a file whole. Some install by hard links. */
static bool is_installed(const char *path, const struct stat *status, const struct target *target)
{
    return g_str_has_prefix(path, "/usr/") || g_str_has_prefix(path, "/lib") ||
           (status->st_size > QUICKLY_COPIED_SIZE &&
            (status->st_nlink > 1 || status->st_uid != target->uid));
}

/* We read lazily, and `cp` rewrites a file in place. No sample is unwound during the copy. */
static int protect_from_rewriting(int fd, const char *path, const struct stat *status,
                                  const struct target *target)
{
    char magic[SELFMAG];
    if (is_installed(path, status, target) || status->st_size > MAX_COPIED_SIZE ||
        file_read_at(fd, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0)
        return fd;
    AUTO_CLOSE int copy = memfd_create("elf", MFD_CLOEXEC);
    if (copy < 0 || sendfile(copy, fd, &(off_t){0}, status->st_size) != status->st_size)
        return fd;
    close(fd);
    return g_steal_fd(&copy);
}

/* Without a build id to go by, the inode must be the mapped one. */
static bool is_the_mapped_file(const struct elf_image *image, const struct stat *status,
                               const struct target *target, const struct map_entry *mapping)
{
    if (mapping->build_id_size) {
        g_autofree char *wanted = elf_format_build_id(mapping->build_id, mapping->build_id_size);
        return image->build_id && g_str_has_prefix(image->build_id, wanted);
    }
    if (status->st_ino == mapping->inode)
        return true;
    /* Overlay file systems show us and the kernel different inodes. */
    if (!image->build_id)
        return false;
    AUTO(elf_image) headers = elf_image_open(elf_rebuild(target, mapping, 4096), "");
    return headers && g_strcmp0(headers->build_id, image->build_id) == 0;
}

/* A process that is gone may have changed its user before we looked. */
static uid_t user_of(const struct target *target, uid_t owner)
{
    return target->uid || !owner || !target_has_ended(target->pid) ? target->uid : owner;
}

/* Sets *settled unless some other way to the file may still succeed. */
static struct elf_image *try_file(struct elf_loader *loader, int descriptor, const char *path,
                                  const struct target *target, const struct map_entry *mapping,
                                  bool *settled)
{
    AUTO_CLOSE int fd = descriptor;
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return NULL;
    g_autofree char *key = g_strdup_printf(
        "%ju %ju %" PRIu64 " %jd %s", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino,
        clock_from_timespec(status.st_mtim), (intmax_t)status.st_size, path);
    struct elf_image *image;
    if (!g_hash_table_lookup_extended(loader->images, key, NULL, (void **)&image)) {
        image =
            elf_image_open(protect_from_rewriting(g_steal_fd(&fd), path, &status, target), path);
        if (image)
            image->user = user_of(target, status.st_uid);
        if (image && target->has_own_root) {
            g_free(image->lookup_path);
            image->lookup_path = g_strdup_printf("/proc/%d/root%s", target->pid, path);
        }
        g_hash_table_insert(loader->images, g_steal_pointer(&key), image);
    }
    *settled = image ? is_the_mapped_file(image, &status, target, mapping)
                     : status.st_ino == mapping->inode;
    return *settled ? image : NULL;
}

static struct elf_image *load_from_memory(struct elf_loader *loader, const struct target *target,
                                          const struct map_entry *mapping, const char *path)
{
    struct elf_image *image = elf_image_open(elf_rebuild(target, mapping, UINT64_MAX), path);
    if (!image)
        return NULL;
    image->user = target->uid;
    g_hash_table_insert(loader->images, g_strdup_printf("%p", (void *)image), image);
    return image;
}

/* Every 64-bit process gets the same one from the kernel, and ours cannot have exited. */
static struct elf_image *load_vdso(struct elf_loader *loader)
{
    struct elf_image *image = g_hash_table_lookup(loader->images, "[vdso]");
    const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    if (image || !header)
        return image;
    int fd = memfd_create("vdso", MFD_CLOEXEC);
    file_write_all(fd, header, header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr));
    image = elf_image_open(fd, "[vdso]");
    g_hash_table_insert(loader->images, g_strdup("[vdso]"), image);
    return image;
}

struct elf_image *elf_loader_load(struct elf_loader *loader, const struct target *target,
                                  const struct map_entry *mapping)
{
    if (g_str_equal(mapping->path, "[vdso]"))
        return mapping->start > UINT32_MAX ? load_vdso(loader) : NULL;
    if (!map_entry_is_file(mapping))
        return NULL;

    g_autofree char *path = map_entry_plain_path(mapping);
    bool settled = false;
    struct elf_image *image =
        try_file(loader, target_open(target, path), path, target, mapping, &settled);

    g_autofree char *mapped = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
                                              target->pid, mapping->start, mapping->end);
    g_autofree char *program = g_strdup_printf("/proc/%d/exe", target->pid);
    g_autofree char *program_path = settled ? NULL : target_link(target, "exe");
    bool is_program = program_path && g_str_has_prefix(program_path, path);
    const char *others[] = {mapped, is_program ? program : NULL,
                            target->has_own_root ? path : NULL};
    for (size_t i = 0; !settled && i < G_N_ELEMENTS(others); i++)
        if (others[i])
            image = try_file(loader, file_open_regular(others[i]), path, target, mapping, &settled);
    return settled ? image : load_from_memory(loader, target, mapping, path);
}
