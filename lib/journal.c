#include "journal.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "entry.h"
#include "handover.h"
#include "shared_word.h"

#define RING_OFFSET 4096
#define CAPACITY ((size_t)32 << 20)
#define MAPPED_SIZE (RING_OFFSET + CAPACITY)
#define LARGEST_ENTRY (CAPACITY / 4)

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#endif

void journal_close(struct journal *journal, struct jitscope_registry *registry)
{
    SHARED_STORE(registry->journal, 0);
    if (journal->shared)
        munmap(journal->shared, MAPPED_SIZE);
    *journal = (struct journal){0};
}

/* close() and the socket calls would let a thread be cancelled while it holds the lock. */
static int forbid_cancellation(void)
{
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    return state;
}

/* Leaves a reader that has asked in the meantime undisturbed. */
static void forget_watcher(struct jitscope_registry *registry, uint64_t watcher)
{
    __atomic_compare_exchange_n(&registry->watcher, &watcher, JITSCOPE_WATCHER_NONE, false,
                                __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

static int create_file(void)
{
    /* Growing a file beyond the limit would raise SIGXFSZ. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < MAPPED_SIZE)
        return -1;
    int file = memfd_create("jitscope-journal", MFD_CLOEXEC);
    if (file >= 0 && ftruncate(file, MAPPED_SIZE) != 0) {
        close(file);
        return -1;
    }
    return file;
}

static void open_ring(struct journal *journal, struct jitscope_registry *registry)
{
    int file = journal->watcher == JITSCOPE_WATCHER_WITHOUT_SOCKET ? -1 : create_file();
    int flags = file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
    struct jitscope_journal *shared =
        mmap(NULL, MAPPED_SIZE, PROT_READ | PROT_WRITE, flags, file, 0);
    if (shared != MAP_FAILED) {
        *shared = (struct jitscope_journal){
            .magic = JITSCOPE_JOURNAL_MAGIC,
            .version = JITSCOPE_REGISTRY_VERSION,
            .ring_offset = RING_OFFSET,
            .capacity = CAPACITY,
            .registry = (uintptr_t)registry,
            .start_time = clock_now(),
            .fork_sequence = registry->fork_sequence,
        };
        journal->shared = shared;
        enum handover_result result =
            file < 0 ? HANDOVER_FAILED : handover_send(journal->watcher, file);
        journal->handed_over = result == HANDOVER_DONE;
        if (result == HANDOVER_NOBODY) {
            forget_watcher(registry, journal->watcher);
            journal_close(journal, registry);
        }
        SHARED_STORE(registry->journal, (uintptr_t)journal->shared);
    }
    if (file >= 0)
        close(file);
}

bool journal_follow_watcher(struct journal *journal, struct jitscope_registry *registry)
{
    uint64_t watcher = SHARED_LOAD(registry->watcher);
    if (watcher != journal->watcher) {
        int state = forbid_cancellation();
        journal_close(journal, registry);
        journal->watcher = watcher;
        if (watcher != JITSCOPE_WATCHER_NONE)
            open_ring(journal, registry);
        pthread_setcancelstate(state, NULL);
    }
    return journal->shared;
}

/*
 * A program that registers addresses which it cannot read works unwatched, so it must not crash
 * when watched. The kernel is asked once about each page.
 */
static bool is_readable(struct journal *journal, uint64_t address, uint64_t size)
{
    uint64_t page_size = getpagesize();
    unsigned page_bits = __builtin_ctzll(page_size);
    uint64_t first = address >> page_bits, last = (address + size - 1) >> page_bits;
    uint64_t page = first;
    while (page <= last && journal->readable_pages[page % JOURNAL_KNOWN_PAGES] == page + 1)
        page++;
    if (page <= last &&
        madvise((void *)(page << page_bits), (last - page + 1) << page_bits, MADV_POPULATE_READ))
        return false;
    for (; page <= last; page++)
        journal->readable_pages[page % JOURNAL_KNOWN_PAGES] = page + 1;
    return true;
}

static uint64_t put(struct jitscope_journal *shared, uint64_t position, const void *data,
                    size_t size)
{
    char *ring = (char *)shared + RING_OFFSET;
    size_t offset = position % CAPACITY;
    size_t before_end = size < CAPACITY - offset ? size : CAPACITY - offset;
    memcpy(ring + offset, data, before_end);
    if (before_end < size)
        memcpy(ring, (const char *)data + before_end, size - before_end);
    return position + size;
}

/* A watcher that was killed cannot say so. Once in each lap, see whether it is still there. */
static void check_on_watcher(struct journal *journal, struct jitscope_registry *registry)
{
    int state = forbid_cancellation();
    if (journal->handed_over && handover_send(journal->watcher, -1) == HANDOVER_NOBODY)
        forget_watcher(registry, journal->watcher);
    pthread_setcancelstate(state, NULL);
}

void journal_append(struct journal *journal, struct jitscope_registry *registry,
                    const struct jitscope_entry *entry)
{
    /* The reader sees the gap in the sequence, and finds the function among the blocks. */
    if (entry->size > LARGEST_ENTRY)
        return;
    struct jitscope_entry header = *entry;
    struct jitscope_section code = {JITSCOPE_SECTION_CODE, entry->code_size};
    bool with_code = entry->kind == JITSCOPE_ENTRY_LOAD && entry->code_size <= LARGEST_ENTRY &&
                     is_readable(journal, entry->address, entry->code_size);
    if (with_code)
        header.size += sizeof code + entry_padded(code.size);

    struct jitscope_journal *shared = journal->shared;
    uint64_t start = shared->written, end = start + header.size;
    /* An exchange, so that none of the stores below can be seen before the claim. */
    __atomic_exchange_n(&shared->claimed, end, __ATOMIC_SEQ_CST);
    SHARED_STORE(shared->sequence, entry->sequence);
    uint64_t position = put(shared, start, &header, sizeof header);
    position = put(shared, position, entry + 1, entry->size - sizeof *entry);
    if (with_code) {
        position = put(shared, position, &code, sizeof code);
        put(shared, position, (const void *)entry->address, code.size);
    }
    SHARED_STORE(shared->written, end);

    if (start / CAPACITY != end / CAPACITY)
        check_on_watcher(journal, registry);
}
