#include "runtime/hotspot/vm/counters.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "base/files/file.h"
#include "runtime/hotspot/vm/settings.h"
#include "target/maps.h"

enum {
    FIRST_WITHOUT_SWEEPER = 20,
    FIRST_EPOCH = 2
};

enum counter {
    /* Variables of the library. */
    SWEEPS_BEGUN,
    SWEEPS_DONE,
    SWEEP_THRESHOLD,
    MARKING_EPOCH,
    REDEFINITIONS,
    /* jstat's counters. Every collector counts its old generation as number 1 or 2. */
    UNLOADED_CLASSES,
    COLLECTOR_1,
    COLLECTOR_2,
    COMPILED_BYTES,
    /* From the tables. */
    COLLECTIONS,
    MAY_REDEFINE,
    COUNTER_COUNT
};

static const char *const names[] = {
    [SWEEPS_BEGUN] = "_ZN14NMethodSweeper11_traversalsE",
    [SWEEPS_DONE] = "_ZN14NMethodSweeper28_total_nof_code_cache_sweepsE",
    [SWEEP_THRESHOLD] = "_ZN14NMethodSweeper22_sweep_threshold_bytesE",
    [MARKING_EPOCH] = "_ZN9CodeCache9_gc_epochE",
    [REDEFINITIONS] = "_ZN11JvmtiExport19_redefinition_countE",
    [UNLOADED_CLASSES] = "java.cls.unloadedClasses",
    [COLLECTOR_1] = "sun.gc.collector.1.invocations",
    [COLLECTOR_2] = "sun.gc.collector.2.invocations",
    [COMPILED_BYTES] = "sun.ci.nmethodSize",
};

struct hotspot_counters {
    const struct hotspot_vm *vm;
    uint64_t addresses[COUNTER_COUNT]; /* 0 for those that the VM lacks */
    uint32_t values[COUNTER_COUNT], previous[COUNTER_COUNT];
    uint64_t next_search, search_interval;

    int jstat_fd; /* the file behind jstat's counters, which outlasts the VM */
    uint64_t jstat_start;
    int sweeper_fd; /* the sweeper thread's schedstat, if its own count has no symbol */
    char sweeper_state[64];
};

static bool has_sweeper(const struct hotspot_counters *counters)
{
    return counters->vm->version < FIRST_WITHOUT_SWEEPER;
}

static void open_jstat_file(struct hotspot_counters *counters)
{
    const struct hotspot_vm *vm = counters->vm;
    counters->jstat_start = hotspot_read_static(vm, vm->layout.counters_start);
    g_autoptr(GArray) entries = maps_read(vm->target->pid);
    for (size_t i = 0; i < entries->len; i++) {
        const struct map_entry *entry = &g_array_index(entries, struct map_entry, i);
        if (entry->start != counters->jstat_start || !map_entry_is_file(entry))
            continue;
        struct stat status;
        counters->jstat_fd = target_open(vm->target, entry->path);
        if (fstat(counters->jstat_fd, &status) != 0 || status.st_ino != entry->inode)
            file_close(&counters->jstat_fd);
    }
}

static void find_sweeper_thread(struct hotspot_counters *counters)
{
    pid_t pid = counters->vm->target->pid;
    g_autoptr(GArray) tids = target_threads(pid);
    for (size_t i = 0; i < tids->len && counters->sweeper_fd < 0; i++) {
        pid_t tid = g_array_index(tids, pid_t, i);
        g_autofree char *name = target_thread_name(pid, tid);
        g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/schedstat", pid, tid);
        if (g_strcmp0(name, "Sweeper thread") == 0)
            counters->sweeper_fd = file_open_regular(path);
    }
}

static uint64_t find_collections(const struct hotspot_vm *vm)
{
    struct hotspot_field field = vm->layout.collections;
    uint64_t address = hotspot_read_static(vm, vm->layout.collector) + field.offset;
    return field.size && hotspot_copy(vm, address, &(uint32_t){0}, sizeof(uint32_t)) ? address : 0;
}

/* These appear while the VM starts, or never. */
static void search(struct hotspot_counters *counters)
{
    const struct hotspot_vm *vm = counters->vm;
    uint64_t *addresses = counters->addresses;
    if (!addresses[COLLECTIONS])
        addresses[COLLECTIONS] = find_collections(vm);
    if (!addresses[COMPILED_BYTES]) { /* the last to be made */
        bool had_none = !addresses[UNLOADED_CLASSES];
        hotspot_jstat_find(vm, &names[UNLOADED_CLASSES], COMPILED_BYTES + 1 - UNLOADED_CLASSES,
                           &addresses[UNLOADED_CLASSES]);
        if (had_none && addresses[UNLOADED_CLASSES])
            open_jstat_file(counters);
    }
    if (has_sweeper(counters) && !addresses[SWEEPS_BEGUN] && counters->sweeper_fd < 0)
        find_sweeper_thread(counters);
    counters->search_interval += counters->search_interval / 2 + MILLISECOND;
    counters->next_search = clock_now() + counters->search_interval;
}

struct hotspot_counters *hotspot_counters_create(const struct hotspot_vm *vm)
{
    struct hotspot_counters *counters = g_new(struct hotspot_counters, 1);
    *counters = (struct hotspot_counters){.vm = vm, .jstat_fd = -1, .sweeper_fd = -1};
    for (enum counter counter = 0; counter <= REDEFINITIONS; counter++) {
        bool may_exist =
            counter == REDEFINITIONS || has_sweeper(counters) == (counter != MARKING_EPOCH);
        uint64_t address;
        if (may_exist && elf_image_find_symbol(vm->library, names[counter], true, &address))
            counters->addresses[counter] = vm->bias + address;
    }
    counters->addresses[MAY_REDEFINE] = vm->layout.may_redefine.offset;
    counters->values[MARKING_EPOCH] = FIRST_EPOCH;
    return counters;
}

void hotspot_counters_destroy(struct hotspot_counters *counters)
{
    file_close(&counters->jstat_fd);
    file_close(&counters->sweeper_fd);
    g_free(counters);
}

/* The low half of each is enough. */
static bool read_values(struct hotspot_counters *counters)
{
    uint64_t addresses[COUNTER_COUNT];
    uint32_t values[COUNTER_COUNT];
    size_t count = 0;
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
        if (counters->addresses[counter])
            addresses[count++] = counters->addresses[counter];
    if (remote_memory_read_each(counters->vm->memory, addresses, count, sizeof *values, values) !=
        count)
        return false;
    for (enum counter counter = COUNTER_COUNT; counter-- > 0;)
        if (counters->addresses[counter])
            counters->values[counter] = values[--count];
    return true;
}

/* Returns whether the file has them. */
static bool read_last_values(struct hotspot_counters *counters)
{
    const size_t size = sizeof *counters->values;
    for (enum counter counter = UNLOADED_CLASSES; counter <= COMPILED_BYTES; counter++)
        if (counters->addresses[counter] &&
            file_read_at(counters->jstat_fd, &counters->values[counter], size,
                         counters->addresses[counter] - counters->jstat_start) != size)
            return false;
    return counters->jstat_fd >= 0;
}

static bool has_changed(const struct hotspot_counters *counters, enum counter counter)
{
    return counters->values[counter] != counters->previous[counter];
}

static bool may_have_changed(const struct hotspot_counters *counters, enum counter counter)
{
    return !counters->addresses[counter] || has_changed(counters, counter);
}

static bool jstat_may_show_major(const struct hotspot_counters *counters)
{
    return may_have_changed(counters, COLLECTOR_1) || has_changed(counters, COLLECTOR_2);
}

static bool may_have_had_major(const struct hotspot_counters *counters)
{
    /* The epoch is odd during marking, and nothing that this frees is reused before it ends. */
    if (counters->addresses[MARKING_EPOCH])
        return counters->values[MARKING_EPOCH] / 2 != counters->previous[MARKING_EPOCH] / 2;
    if (counters->addresses[COLLECTOR_1])
        return jstat_may_show_major(counters);
    bool is_uncounted =
        !counters->values[COLLECTIONS] && hotspot_flag_is_on(counters->vm, "UseShenandoahGC");
    return is_uncounted || may_have_changed(counters, COLLECTIONS);
}

static bool sweeper_may_have_run(struct hotspot_counters *counters)
{
    char state[sizeof counters->sweeper_state] = {0};
    bool is_known = pread(counters->sweeper_fd, state, sizeof state - 1, 0) > 0 &&
                    !g_str_equal(state, "0 0 0\n");
    bool is_same = is_known && g_str_equal(state, counters->sweeper_state);
    memcpy(counters->sweeper_state, state, sizeof state);
    return !is_same;
}

/* The sweeper frees only what an earlier sweep has found dead, so running code outlasts one. */
static void count_sweeps(struct hotspot_counters *counters, bool had_major,
                         struct hotspot_counts *counts)
{
    if (counters->addresses[SWEEPS_BEGUN]) {
        counts->sweeps = counters->values[SWEEPS_BEGUN];
        counts->safe_sweeps = MAX(counts->sweeps, counters->values[SWEEPS_DONE] + UINT64_C(1));
    } else {
        counts->sweeps += has_sweeper(counters) ? sweeper_may_have_run(counters) : had_major;
        counts->safe_sweeps = counts->sweeps;
    }
}

static bool may_redefine(const struct hotspot_counters *counters)
{
    return !counters->addresses[MAY_REDEFINE] || (uint8_t)counters->values[MAY_REDEFINE];
}

static void count_while_running(struct hotspot_counters *counters, struct hotspot_counts *counts)
{
    bool had_major = may_have_had_major(counters);
    count_sweeps(counters, had_major, counts);
    counts->major_collections += had_major;
    counts->collections = counters->values[COLLECTIONS];
    counts->unloadings +=
        counters->addresses[UNLOADED_CLASSES] ? has_changed(counters, UNLOADED_CLASSES) : had_major;
    counts->redefinitions += counters->addresses[REDEFINITIONS]
                                 ? has_changed(counters, REDEFINITIONS)
                                 : had_major && may_redefine(counters);
}

/*
 * A sweep starts when a threshold's worth of code has changed state, which each method does at most
 * three times. Without a major collection, freeing takes three sweeps.
 */
static bool has_too_little_to_sweep(const struct hotspot_counters *counters)
{
    return counters->values[SWEEPS_BEGUN] == 0 &&
           counters->values[COMPILED_BYTES] < counters->values[SWEEP_THRESHOLD];
}

/* Only jstat's counters are left. Freeing matters only if something was compiled in its place. */
static void count_after_end(struct hotspot_counters *counters, struct hotspot_counts *counts)
{
    bool has_file = read_last_values(counters);
    bool had_major = !has_file || jstat_may_show_major(counters);
    bool has_compiled = !has_file || may_have_changed(counters, COMPILED_BYTES);
    if (has_compiled &&
        (had_major || (has_sweeper(counters) && !has_too_little_to_sweep(counters))))
        counts->sweeps = counts->safe_sweeps + 1;
    counts->major_collections += had_major;
    counts->unloadings += !has_file || has_changed(counters, UNLOADED_CLASSES);
    counts->redefinitions += had_major && may_redefine(counters);
}

bool hotspot_counters_read(struct hotspot_counters *counters, struct hotspot_counts *counts)
{
    if (clock_now() >= counters->next_search)
        search(counters);
    memcpy(counters->previous, counters->values, sizeof counters->values);
    bool is_running = read_values(counters);
    (is_running ? count_while_running : count_after_end)(counters, counts);
    return is_running;
}
