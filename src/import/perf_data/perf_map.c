#include "import/perf_data/perf_map.h"

#include "base/files/file.h"
#include "base/files/text_file.h"
#include "runtime/perf_files/dialect.h"
#include "runtime/perf_files/perf_map.h"
#include "runtime/perf_files/untimed.h"

static GBytes *read_text(int fd, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, false, error);
    g_autoptr(GBytes) content = file ? g_mapped_file_get_bytes(file) : NULL;
    return content ? text_file_decode(content, error) : NULL;
}

void perf_data_read_map(struct runtime_process *process, const struct perf_data_files *files,
                        bool only_gaps)
{
    g_autofree char *path = g_strdup_printf("/tmp/perf-%d.map", process->target.pid);
    AUTO_CLOSE int fd = perf_data_files_open(files, process, path, NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) content = fd < 0 ? NULL : read_text(fd, &error);
    if (error)
        runtime_warn(process->host, "%s: %s", path, error->message);
    if (!content)
        return;

    g_autoptr(GPtrArray) codes = g_ptr_array_new_with_free_func(image_release);
    AUTO_CLEAR(dialect_reader) names = {0};
    struct perf_map_reader reader = {0};
    struct span text = span_of_text(content);
    for (struct perf_map_entry entry; perf_map_next(&reader, &text, true, &entry);) {
        struct code_label label = dialect_read(&names, entry.name);
        if (entry.size > 0)
            g_ptr_array_add(codes, code_label_create_code(&label, entry.address, entry.size));
    }
    uint64_t reused = untimed_mark_reuse(codes);
    /* Either way, the last word on an address stands. */
    for (size_t i = 0; i < codes->len; i++) {
        if (only_gaps)
            runtime_publish_in_gaps(process, codes->pdata[codes->len - 1 - i]);
        else
            runtime_publish(process, codes->pdata[i]);
    }

    g_autofree char *rejected = perf_map_describe_rejected(&reader);
    if (rejected)
        runtime_warn(process->host, "%s: %s", path, rejected);
    g_autofree char *reuse = reused && !only_gaps ? perf_map_describe_reuse(reused) : NULL;
    if (reuse)
        runtime_warn(process->host, "%s: %s", path, reuse);
}
