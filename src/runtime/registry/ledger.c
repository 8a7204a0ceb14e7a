#include "runtime/registry/ledger.h"

#include <errno.h>

#include "base/clock.h"
#include "base/text.h"
#include "runtime/registry/blocks.h"

void registry_ledger_init(struct registry_ledger *ledger, struct runtime_process *process)
{
    *ledger = (struct registry_ledger){
        .process = process, .start_time = process->time, .sizes = g_hash_table_new(NULL, NULL)};
}

static void set_region(struct registry_ledger *ledger, bool is_open, uint64_t time)
{
    if (is_open != ledger->is_in_region)
        runtime_mark_region(ledger->process->host, is_open, time);
    ledger->is_in_region = is_open;
}

void registry_ledger_clear(struct registry_ledger *ledger)
{
    const struct runtime_process *process = ledger->process;
    set_region(ledger, false, clock_now());
    if (ledger->saw_corruption)
        runtime_warn(process->host,
                     "libjitscope's registry in process %d is corrupt, so some code has no name; "
                     "look for stray writes in the program",
                     process->target.pid);
    else if (ledger->missed && !runtime_options(process->host)->is_snapshot)
        runtime_warn(process->host,
                     "missed %s of libjitscope's events in process %d, so short-lived code has no "
                     "name; keep registry.journal on, and give jitscope more processor time",
                     TEXT_COUNT(ledger->missed), process->target.pid);
    g_hash_table_unref(ledger->sizes);
}

static void publish(struct registry_ledger *ledger, const struct registry_entry *load)
{
    AUTO(code) code = registry_entry_code(load);
    ledger->saw_corruption |= !code;
    if (!code)
        return;
    if (ledger->process->was_running && code->load_time < ledger->start_time)
        code->load_time = 0;
    g_hash_table_insert(ledger->sizes, (void *)code->address, (void *)code->size);
    runtime_publish(ledger->process, code);
}

static void retire(struct registry_ledger *ledger, uint64_t address, uint64_t size)
{
    ledger->retire_time = ledger->time;
    if (address + size > address)
        runtime_retire(ledger->process, address, address + size, ledger->time);
}

void registry_ledger_apply(struct registry_ledger *ledger, const struct registry_entry *event)
{
    const struct jitscope_entry *header = &event->header;
    ledger->missed += header->sequence - ledger->sequence - 1;
    ledger->sequence = header->sequence;
    ledger->time = header->time;
    if (header->kind == JITSCOPE_ENTRY_LOAD) {
        publish(ledger, event);
    } else if (header->kind == JITSCOPE_ENTRY_UNLOAD) {
        g_hash_table_remove(ledger->sizes, (void *)header->address);
        retire(ledger, header->address, header->code_size);
    } else if (header->kind == JITSCOPE_ENTRY_REGION_BEGIN ||
               header->kind == JITSCOPE_ENTRY_REGION_END) {
        set_region(ledger, header->open_regions > 0, header->time);
    }
}

struct reconciliation {
    struct registry_ledger *ledger;
    uint64_t sequence;
    GHashTable *unconfirmed;
    uint64_t explained; /* events */
    uint64_t latest_time;
};

static void reconcile_block(void *context, const struct registry_entry *load)
{
    struct reconciliation *work = context;
    const struct jitscope_entry *header = &load->header;
    if (header->sequence <= work->ledger->sequence) {
        g_hash_table_remove(work->unconfirmed, (void *)header->address);
        g_hash_table_insert(work->ledger->sizes, (void *)header->address,
                            (void *)header->code_size);
    } else if (header->sequence <= work->sequence) {
        publish(work->ledger, load);
        work->latest_time = MAX(work->latest_time, header->time);
        work->explained++;
    }
}

/*
 * A function that has gone is retired as of the last time that we were sure of it. Its address may
 * have been reused at any moment since, and no name is better than a wrong one.
 */
static void retire_unconfirmed(void *address, void *size, void *context)
{
    struct reconciliation *work = context;
    retire(work->ledger, (uintptr_t)address, (uintptr_t)size);
    work->explained++;
}

static bool has_ended(struct memory process)
{
    return !memory_read(process, 0, &(char){0}, 1) && errno == ESRCH;
}

void registry_ledger_reconcile(struct registry_ledger *ledger,
                               const struct jitscope_registry *registry, uint64_t sequence)
{
    g_autoptr(GHashTable) unconfirmed = ledger->sizes;
    ledger->sizes = g_hash_table_new(NULL, NULL);
    struct reconciliation work = {ledger, sequence, unconfirmed, .latest_time = ledger->time};
    struct memory memory = target_memory(&ledger->process->target);
    bool is_sound = registry_blocks_visit(memory, registry, reconcile_block, &work);
    g_hash_table_foreach(unconfirmed, retire_unconfirmed, &work);

    ledger->saw_corruption |= !is_sound && !has_ended(memory);
    uint64_t events = sequence - ledger->sequence;
    bool is_first_poll = ledger->process->was_running && ledger->sequence == 0;
    if (!is_first_poll)
        ledger->missed += events - MIN(work.explained, events);
    ledger->sequence = sequence;
    ledger->time = work.latest_time;
    if (sequence == registry->sequence)
        set_region(ledger, registry->open_regions > 0, clock_now());
}

void registry_ledger_lose_track(struct registry_ledger *ledger)
{
    if (!ledger->retire_time || ledger->time - ledger->retire_time > SECOND)
        return;
    g_hash_table_foreach(ledger->sizes, retire_unconfirmed,
                         &(struct reconciliation){.ledger = ledger});
    g_hash_table_remove_all(ledger->sizes);
}
