#include "import/perf_data/files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/files/file.h"
#include "code/elf/loader.h"
#include "code/elf/parts.h"
#include "runtime/perf_files/trust.h"

enum {
    LISTED_MISSES = 3
};

struct perf_data_files {
    const struct perf_data_head *head;
    char *folder;
    uint64_t written; /* the date of the perf.data */
    uid_t owner;      /* of the perf.data */
    GHashTable *images;
    struct elf_loader *own; /* for this machine's vDSO */
    GPtrArray *misses;
    char *unproved; /* the first file that was taken for its name alone */
};

struct perf_data_files *perf_data_files_create(const struct perf_data_head *head, const char *path)
{
    /* An image holds its file open, and `perf inject` makes a file of each JIT function. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    struct stat status;
    bool is_dated = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    struct perf_data_files *files = g_new(struct perf_data_files, 1);
    *files = (struct perf_data_files){
        .head = head,
        .folder = g_path_get_dirname(path),
        .written = is_dated ? clock_from_timespec(status.st_mtim) : UINT64_MAX,
        .owner = is_dated ? status.st_uid : geteuid(),
        .images = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, image_release),
        .own = elf_loader_create(),
        .misses = g_ptr_array_new_with_free_func(g_free),
    };
    return files;
}

void perf_data_files_destroy(struct perf_data_files *files)
{
    g_free(files->folder);
    g_free(files->unproved);
    g_hash_table_unref(files->images);
    elf_loader_destroy(files->own);
    g_ptr_array_unref(files->misses);
    g_free(files);
}

static char *path_beside(const struct perf_data_files *files, const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    return g_build_filename(files->folder, name, NULL);
}

struct claim {
    const struct perf_data_files *files;
    pid_t pid;
};

/* A perf.data does not say whose process it sampled, but one that still runs here does. */
static bool is_trusted(const void *context, const struct stat *status)
{
    const struct claim *claim = context;
    const struct perf_data_files *files = claim->files;
    uid_t owner = status->st_uid;
    if (owner == 0 || owner == geteuid() || owner == files->owner)
        return true;
    struct target running;
    return files->written != UINT64_MAX && perf_data_is_from_here(files->head) &&
           target_find(&running, claim->pid, NULL) && running.pid == claim->pid &&
           running.uid == owner && clock_date(running.start_time) <= files->written;
}

int perf_data_files_open(const struct perf_data_files *files, struct runtime_process *process,
                         const char *path, bool *was_refused)
{
    struct claim claim = {files, process->target.pid};
    g_autofree char *beside = path_beside(files, path);
    const char *places[] = {beside, path}, *refused = NULL, *objection = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        const char *found = NULL;
        int fd = trust_open_if(is_trusted, &claim, AT_FDCWD, places[i], &found);
        if (fd >= 0)
            return fd;
        if (found) {
            refused = places[i];
            objection = found;
        }
    }
    if (refused)
        runtime_warn(process->host,
                     "%s %s, and was ignored; if you trust it, put a copy of your own beside the "
                     "perf.data",
                     refused, objection);
    if (was_refused)
        *was_refused = refused;
    return -1;
}

static bool has_build_id(const struct elf_image *image, const char *wanted)
{
    return image && image->build_id && g_str_has_prefix(image->build_id, wanted);
}

/* perf keeps a copy of each file that was sampled, and `perf archive` carries those elsewhere. */
static struct elf_image *find_by_build_id(const struct perf_data_files *files, const char *path,
                                          const char *id)
{
    g_autofree char *beside = path_beside(files, path);
    g_autofree char *cached =
        g_strdup_printf("%s/.debug/.build-id/%.2s/%s", g_get_home_dir(), id, id + 2);
    g_autofree char *copy = g_build_filename(cached, path[0] == '[' ? "vdso" : "elf", NULL);
    const char *places[] = {path, beside, copy, cached};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        AUTO(elf_image) image = elf_image_open(file_open_regular(places[i]), path);
        if (has_build_id(image, id))
            return g_steal_pointer(&image);
    }
    return NULL;
}

/* Overlay file systems show us and the kernel different inodes. */
static struct elf_image *find_by_path(const struct perf_data_files *files, const char *path,
                                      const struct map_entry *mapping)
{
    AUTO_CLOSE int fd = g_str_equal(path, mapping->path) ? file_open_regular(path) : -1;
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 || clock_from_timespec(status.st_mtim) > files->written)
        return NULL;
    bool is_same =
        status.st_ino == mapping->inode || (perf_data_is_from_here(files->head) &&
                                            clock_from_timespec(status.st_ctim) <= files->written);
    return is_same ? elf_image_open(g_steal_fd(&fd), path) : NULL;
}

/* Nothing proves that it is the recorded one, but its code must at least fill the mapping. */
static struct elf_image *find_beside(struct perf_data_files *files, const char *path,
                                     const struct map_entry *mapping)
{
    g_autofree char *beside = path_beside(files, path);
    g_autofree char *absolute = g_canonicalize_filename(beside, NULL);
    AUTO(elf_image) image =
        g_str_equal(absolute, path) ? NULL : elf_image_open(file_open_regular(beside), path);
    const uint64_t largest_page = 64 << 10;
    for (size_t i = 0; image && i < image->loads->len; i++) {
        const GElf_Phdr *load = &g_array_index(image->loads, GElf_Phdr, i);
        uint64_t end = mapping->file_offset + mapping->end - mapping->start;
        if (load->p_flags & PF_X && load->p_offset - mapping->file_offset < largest_page &&
            end - load->p_offset - load->p_filesz < largest_page) {
            files->unproved = files->unproved ?: g_steal_pointer(&beside);
            return g_steal_pointer(&image);
        }
    }
    return NULL;
}

static struct elf_image *find(struct perf_data_files *files, const char *path, const char *id,
                              const struct map_entry *mapping)
{
    if (g_str_equal(path, "[vdso]")) {
        struct elf_image *own = elf_loader_load(files->own, NULL, mapping);
        if (id ? has_build_id(own, id) : perf_data_is_from_here(files->head))
            return image_retain(own);
    }
    if (id)
        return find_by_build_id(files, path, id);
    return map_entry_is_file(mapping)
               ? find_by_path(files, path, mapping) ?: find_beside(files, path, mapping)
               : NULL;
}

struct elf_image *perf_data_files_load(struct perf_data_files *files,
                                       const struct map_entry *mapping)
{
    g_autofree char *path = map_entry_plain_path(mapping);
    g_autofree char *id = mapping->build_id_size
                              ? elf_format_build_id(mapping->build_id, mapping->build_id_size)
                              : g_strdup(g_hash_table_lookup(files->head->build_ids, path));
    g_autofree char *key = g_strdup_printf("%s %" PRIu64 " %s", id ? id : "", mapping->inode, path);
    struct elf_image *image;
    if (!g_hash_table_lookup_extended(files->images, key, NULL, (void **)&image)) {
        image = find(files, path, id, mapping);
        g_hash_table_insert(files->images, g_steal_pointer(&key), image);
    }
    return image;
}

void perf_data_files_miss(struct perf_data_files *files, const char *path)
{
    if (!g_ptr_array_find_with_equal_func(files->misses, path, g_str_equal, NULL))
        g_ptr_array_add(files->misses, g_strdup(path));
}

void perf_data_files_warn(const struct perf_data_files *files, struct profile *profile)
{
    if (files->unproved)
        profile_warn(profile,
                     "the perf.data has no build id for %s, so names are wrong if that is not the "
                     "file that was recorded; record with --buildid-mmap",
                     files->unproved);
    const GPtrArray *misses = files->misses;
    if (misses->len == 0)
        return;
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < MIN(misses->len, LISTED_MISSES); i++)
        g_string_append_printf(list, "%s%s", i ? ", " : "", (const char *)misses->pdata[i]);
    if (misses->len > LISTED_MISSES)
        g_string_append_printf(list, " and %u more", misses->len - LISTED_MISSES);
    profile_warn(profile,
                 "code has no names because files are missing or have changed: %s; put the "
                 "recorded ones beside the perf.data, or unpack a 'perf archive' of it",
                 list->str);
}
