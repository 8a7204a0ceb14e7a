/*
 * The public functions, and the state behind them. One lock orders all changes. Each change is an
 * event with the next sequence number, and `registry.sequence` is raised last, when the blocks and
 * the journal both show it.
 */
#include "library.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "entry.h"
#include "journal.h"
#include "mirrors.h"
#include "shared_word.h"
#include "store.h"
#include "unwinder.h"

#define RETIRED_LIMIT 8
#define QUOTE(text) #text
#define QUOTE_VALUE(macro) QUOTE(macro)

__attribute__((used)) struct jitscope_registry library_registry = {
    .magic = JITSCOPE_REGISTRY_MAGIC,
    .version = JITSCOPE_REGISTRY_VERSION,
    .size = sizeof library_registry,
};

/* Unlike a symbol, a note survives static linking and stripping. */
// clang-format off
__asm__(".pushsection .note.jitscope, \"a\", %note\n"
        ".balign 4\n"
        ".long 2f - 1f, 8, " QUOTE_VALUE(JITSCOPE_NOTE_TYPE) "\n"
        "1: .asciz \"" JITSCOPE_NOTE_NAME "\"\n"
        "2: .balign 4\n"
        ".quad library_registry - .\n"
        ".popsection");
// clang-format on

static struct {
    pthread_mutex_t lock;
    int callers_errno;
    struct store store;
    struct index index;
    struct journal journal;
    struct mirrors mirrors;
    /* Unregistered, but still in the index, whose memory is meanwhile fetched into the cache. */
    struct jitscope_block *retired[RETIRED_LIMIT];
    size_t retired_count;
} library = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void lock(void)
{
    pthread_mutex_lock(&library.lock);
    library.callers_errno = errno;
}

static void unlock(void)
{
    errno = library.callers_errno;
    pthread_mutex_unlock(&library.lock);
}

static void unlock_in_child(void)
{
    journal_close(&library.journal, &library_registry);
    SHARED_STORE(library_registry.fork_sequence, library_registry.sequence);
    SHARED_STORE(library_registry.fork_time, clock_now());
    unlock();
}

/* Before the program's own constructors, where the library is linked statically. */
__attribute__((constructor(101))) static void start_library(void)
{
    int callers_errno = errno;
    pthread_atfork(lock, unlock, unlock_in_child);
    const char *watcher = secure_getenv(JITSCOPE_WATCHER_VARIABLE);
    if (watcher)
        SHARED_STORE(library_registry.watcher, strtoull(watcher, NULL, 16));
    const char *gdb = secure_getenv("JITSCOPE_GDB");
    if (gdb && *gdb && strcmp(gdb, "0") != 0)
        jitscope_mirror_to_gdb();
    unwinder_connect();
    errno = callers_errno;
}

static void finish_event(void)
{
    SHARED_STORE(library_registry.sequence, library_registry.sequence + 1);
}

static bool is_watched(void)
{
    return journal_follow_watcher(&library.journal, &library_registry);
}

/* An event that only a watcher hears of. */
static void log_event(struct jitscope_entry entry)
{
    entry.size = sizeof entry;
    entry.sequence = library_registry.sequence + 1;
    entry.time = clock_now();
    journal_append(&library.journal, &library_registry, &entry);
}

static void load(struct jitscope_block *block)
{
    SHARED_STORE(block->entry.time, clock_now());
    index_insert(&library.index, block);
    SHARED_STORE(block->entry.sequence, library_registry.sequence + 1);
    if (is_watched())
        journal_append(&library.journal, &library_registry, &block->entry);
    finish_event();
    mirrors_add(&library.mirrors, block);
}

/* Leaves the block in the index, where nothing finds it any more. */
static void unload(struct jitscope_block *block)
{
    mirrors_remove(&library.mirrors, block);
    if (is_watched())
        log_event((struct jitscope_entry){.kind = JITSCOPE_ENTRY_UNLOAD,
                                          .address = block->entry.address,
                                          .code_size = block->entry.code_size});
    SHARED_STORE(block->entry.sequence, 0);
    finish_event();
}

static void release_retired(void)
{
    for (size_t i = 0; i < library.retired_count; i++) {
        index_remove(&library.index, library.retired[i]);
        store_release(&library.store, library.retired[i]);
    }
    library.retired_count = 0;
}

static int make_room(uint64_t start, uint64_t size, const struct jitscope_block *moving)
{
    release_retired();
    if (index_overlaps(&library.index, start, size, moving))
        return -EEXIST;
    return index_reserve(&library.index) ? 0 : -ENOMEM;
}

static int add_entry(const struct jitscope_entry *entry, struct jitscope_block **block)
{
    int result = make_room(entry->address, entry->code_size, NULL);
    if (result)
        return result;
    *block = store_add(&library.store, entry);
    if (!*block)
        return -ENOMEM;
    SHARED_STORE(library_registry.chunks, (uintptr_t)library.store.arena.newest);
    load(*block);
    return 0;
}

int jitscope_register(const struct jitscope_code_desc *desc, jitscope_code **out)
{
    int callers_errno = errno;
    struct jitscope_block *block = NULL;
    struct buffer entry;
    buffer_init(&entry);
    int result = entry_build(&entry, desc, &(struct refusal){0});
    if (result == 0) {
        lock();
        result = add_entry((const struct jitscope_entry *)entry.bytes, &block);
        unlock();
    }
    buffer_deinit(&entry);
    if (out)
        *out = (jitscope_code *)block;
    errno = callers_errno;
    return result;
}

static int move(struct jitscope_block *block, uint64_t address)
{
    if (!block || !block->entry.sequence || !address || address + block->entry.code_size < address)
        return -EINVAL;
    int result = make_room(address, block->entry.code_size, block);
    if (result)
        return result;
    unload(block);
    index_remove(&library.index, block);
    entry_move(&block->entry, address);
    load(block);
    return 0;
}

int jitscope_move(jitscope_code *code, const void *new_address)
{
    lock();
    int result = move((struct jitscope_block *)code, (uintptr_t)new_address);
    unlock();
    return result;
}

static int retire(struct jitscope_block *block)
{
    if (library.retired_count == RETIRED_LIMIT)
        release_retired();
    if (!block || !block->entry.sequence)
        return -EINVAL;
    unload(block);
    index_prefetch(&library.index, block->entry.address);
    library.retired[library.retired_count++] = block;
    return 0;
}

int jitscope_unregister(jitscope_code *code)
{
    __builtin_prefetch(code, 1);
    lock();
    int result = retire((struct jitscope_block *)code);
    unlock();
    return result;
}

bool library_find(uint64_t address, struct index_match *match)
{
    return index_find(&library.index, address, match);
}

int jitscope_lookup(const void *address, struct jitscope_code_info *info, char *name,
                    size_t name_size)
{
    if (info && info->struct_size < sizeof *info)
        return -EINVAL;
    if (!name)
        name_size = 0;

    struct index_match match;
    if (library_find((uintptr_t)address, &match)) {
        size_t name_length = store_read_name(match.block, name, name_size);
        if (SHARED_LOAD(match.block->entry.sequence) == match.sequence) {
            if (info)
                *info = (struct jitscope_code_info){info->struct_size, (const void *)match.start,
                                                    match.size, name_length};
            return 0;
        }
    }
    if (name_size)
        *name = '\0';
    return -ENOENT;
}

static void mark_region(enum jitscope_entry_kind kind, int change)
{
    lock();
    if (change > 0 || library_registry.open_regions) {
        uint64_t open = library_registry.open_regions + change;
        SHARED_STORE(library_registry.open_regions, open);
        if (is_watched())
            log_event(
                (struct jitscope_entry){.kind = kind, .thread = gettid(), .open_regions = open});
        finish_event();
    }
    unlock();
}

void jitscope_region_begin(void)
{
    mark_region(JITSCOPE_ENTRY_REGION_BEGIN, 1);
}

void jitscope_region_end(void)
{
    mark_region(JITSCOPE_ENTRY_REGION_END, -1);
}

int jitscope_mirror_to_gdb(void)
{
    lock();
    int result = mirrors_start_gdb(&library.mirrors, &library.store);
    unlock();
    return result;
}

int jitscope_mirror_to_unwinder(void (*add)(void *eh_frame), void (*remove)(void *eh_frame))
{
    if (!add || !remove)
        return -EINVAL;
    lock();
    int result = mirrors_start_unwinder(&library.mirrors, &library.store,
                                        (struct mirrors_unwinder){add, remove});
    unlock();
    return result;
}

int jitscope_mirrored_unwinders(void)
{
    lock();
    int count = library.mirrors.unwinder_count;
    unlock();
    return count;
}
