#include "runtime/registry/follower.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/files/file.h"
#include "runtime/registry/journal.h"
#include "runtime/registry/ledger.h"
#include "target/status.h"

enum {
    MAX_GAPS_MENDED = 4,  /* in one poll */
    MAX_NEW_JOURNALS = 4, /* in one poll */
    REST_FACTOR = 20,     /* without a journal, read the blocks for one part in this of the time */
};

struct registry_follower {
    const struct registry_watch *watch;
    struct runtime_process *process;
    uint64_t address;
    struct registry_ledger ledger;
    bool is_unsettled_fork; /* we do not know yet how many of the events were its parent's */
    uint64_t watcher;       /* what we last asked it to use, or 0 */
    struct registry_journal journal;
    int journal_file;
    uint64_t rest_until;
};

struct registry_follower *registry_follower_create(const struct registry_watch *watch,
                                                   struct runtime_process *process,
                                                   uint64_t address)
{
    struct registry_follower *follower = g_new(struct registry_follower, 1);
    *follower = (struct registry_follower){watch, process, address, .journal_file = -1};
    registry_ledger_init(&follower->ledger, process);
    return follower;
}

struct registry_follower *registry_follower_fork(const struct registry_follower *parent,
                                                 struct runtime_process *child)
{
    struct registry_follower *follower =
        registry_follower_create(parent->watch, child, parent->address);
    follower->is_unsettled_fork = true;
    follower->watcher = parent->watcher;
    return follower;
}

uint64_t registry_follower_address(const struct registry_follower *follower)
{
    return follower->address;
}

static void settle_fork(struct registry_follower *follower, uint64_t fork_sequence)
{
    if (follower->is_unsettled_fork)
        follower->ledger.sequence = fork_sequence;
    follower->is_unsettled_fork = false;
}

/* False if it is not mapped yet or any more, or is still the parent's, as after vfork. */
static bool read_registry(struct registry_follower *follower, struct jitscope_registry *registry)
{
    const struct runtime_process *process = follower->process;
    if (!target_read(&process->target, follower->address, registry, sizeof *registry) ||
        registry->magic != JITSCOPE_REGISTRY_MAGIC)
        return false;
    if (registry->version != JITSCOPE_REGISTRY_VERSION) {
        runtime_warn(process->host,
                     "process %d has version %u of libjitscope's registry and we read version %d, "
                     "so its code has no names; use a jitscope that matches the library",
                     process->target.pid, registry->version, JITSCOPE_REGISTRY_VERSION);
        return false;
    }
    if (follower->is_unsettled_fork && registry->fork_time < follower->ledger.start_time)
        return false;
    settle_fork(follower, registry->fork_sequence);
    return true;
}

/* The descriptor stays with the memory that was checked, even if the process executes meanwhile. */
static void replace_watcher(const struct registry_follower *follower, uint64_t expected,
                            uint64_t wanted)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", follower->process->target.pid);
    AUTO_CLOSE int memory = open(path, O_RDWR | O_CLOEXEC);
    struct jitscope_registry registry;
    if (memory >= 0 &&
        file_read_at(memory, &registry, sizeof registry, follower->address) == sizeof registry &&
        registry.magic == JITSCOPE_REGISTRY_MAGIC &&
        registry.version == JITSCOPE_REGISTRY_VERSION && registry.watcher == expected &&
        lseek(memory, follower->address + offsetof(struct jitscope_registry, watcher), SEEK_SET) >
            0)
        file_write_all(memory, &wanted, sizeof wanted);
}

/* A sandbox may punish a socket with death. */
static bool has_system_call_filter(pid_t pid)
{
    return status_read_number(pid, "Seccomp") != 0;
}

/* A library that cannot reach our socket clears the field, and is then asked to do without. */
static void ask_for_journal(struct registry_follower *follower)
{
    const struct registry_mailbox *mailbox = follower->watch->mailbox;
    bool by_socket =
        mailbox && !follower->watcher && !has_system_call_filter(follower->process->target.pid);
    follower->watcher =
        by_socket ? registry_mailbox_watcher(mailbox) : JITSCOPE_WATCHER_WITHOUT_SOCKET;
    replace_watcher(follower, JITSCOPE_WATCHER_NONE, follower->watcher);
}

/* Once the process is gone there are no blocks, and none of its functions can be vouched for. */
static void reconcile(struct registry_follower *follower, uint64_t sequence)
{
    struct jitscope_registry registry;
    if (!read_registry(follower, &registry))
        registry = (struct jitscope_registry){.sequence = sequence};
    sequence = MIN(sequence, registry.sequence);
    if (sequence > follower->ledger.sequence)
        registry_ledger_reconcile(&follower->ledger, &registry, sequence);
}

static void read_journal(struct registry_follower *follower)
{
    struct registry_ledger *ledger = &follower->ledger;
    g_autoptr(GByteArray) entries = g_byte_array_new();
    uint64_t last_lost = registry_journal_take(&follower->journal, entries);
    if (last_lost)
        reconcile(follower, last_lost);
    struct cursor bytes = cursor_over(entries->data, entries->len);
    for (int gaps = 0; cursor_left(&bytes);) {
        struct registry_entry event;
        if (!registry_entry_read(&bytes, &event)) {
            ledger->saw_corruption = true;
            return;
        }
        if (event.header.sequence <= ledger->sequence)
            continue;
        if (event.header.sequence > ledger->sequence + 1 && gaps++ < MAX_GAPS_MENDED)
            reconcile(follower, event.header.sequence - 1);
        registry_ledger_apply(ledger, &event);
    }
}

/* One that was handed to us, or else the one in its memory, which may be another recorder's. */
static bool open_newer_journal(struct registry_follower *follower, uint64_t address)
{
    const struct target *target = &follower->process->target;
    struct registry_mailbox *mailbox = follower->watch->mailbox;
    uint64_t current = follower->journal.header.start_time;
    uint64_t after = MAX(current, follower->process->start_time);
    AUTO_CLOSE int file =
        mailbox ? registry_mailbox_take(mailbox, target->pid, follower->address, after) : -1;
    struct registry_journal journal;
    bool is_open = file >= 0
                       ? registry_journal_open(&journal, registry_journal_file(file), 0)
                       : address && registry_journal_open(&journal, target_memory(target), address);
    if (!is_open || journal.header.start_time <= current)
        return false;
    settle_fork(follower, journal.header.fork_sequence);
    follower->journal = journal;
    file_close(&follower->journal_file);
    follower->journal_file = g_steal_fd(&file);
    return true;
}

static void catch_up_without_journal(struct registry_follower *follower, uint64_t sequence)
{
    uint64_t start = clock_now();
    if (start < follower->rest_until)
        return;
    reconcile(follower, sequence);
    if (!runtime_options(follower->process->host)->is_snapshot)
        follower->rest_until = start + REST_FACTOR * (clock_now() - start);
}

void registry_follower_poll(struct registry_follower *follower)
{
    struct registry_ledger *ledger = &follower->ledger;
    struct jitscope_registry registry;
    uint64_t now = clock_now();
    bool is_there = read_registry(follower, &registry);
    if (is_there && follower->watch->wants_journal && registry.watcher == JITSCOPE_WATCHER_NONE) {
        ask_for_journal(follower);
        is_there = read_registry(follower, &registry);
    }
    /* The journal is at most one event ahead. This is a library that was loaded anew. */
    if (is_there && registry.sequence + 1 < ledger->sequence)
        ledger->sequence = 0;
    /* What came and went before we attached is of no interest. */
    if (is_there && follower->process->was_running && !ledger->sequence && registry.sequence)
        reconcile(follower, registry.sequence);

    read_journal(follower);
    for (int i = 0; i < MAX_NEW_JOURNALS && (!is_there || registry.sequence > ledger->sequence) &&
                    open_newer_journal(follower, is_there ? registry.journal : 0);
         i++)
        read_journal(follower);
    if (is_there && registry.sequence > ledger->sequence)
        catch_up_without_journal(follower, registry.sequence);
    if (is_there && registry.sequence <= ledger->sequence)
        ledger->time = MAX(ledger->time, now);
    if (!is_there && follower->journal_file < 0)
        registry_ledger_lose_track(ledger);
}

void registry_follower_finish(struct registry_follower *follower, enum runtime_end end)
{
    struct registry_mailbox *mailbox = follower->watch->mailbox;
    if (end == RUNTIME_LEFT && mailbox)
        replace_watcher(follower, registry_mailbox_watcher(mailbox), JITSCOPE_WATCHER_NONE);
    if (end == RUNTIME_LEFT && follower->watcher == JITSCOPE_WATCHER_WITHOUT_SOCKET)
        replace_watcher(follower, follower->watcher, JITSCOPE_WATCHER_NONE);
    if (end == RUNTIME_EXECUTED && follower->journal_file >= 0)
        registry_mailbox_return(mailbox, follower->process->target.pid,
                                g_steal_fd(&follower->journal_file));
    file_close(&follower->journal_file);
    registry_ledger_clear(&follower->ledger);
    g_free(follower);
}
