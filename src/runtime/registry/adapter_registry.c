/* Programs that describe their code to libjitscope. Each copy of the library has a registry. */
#include <inttypes.h>
#include <jitscope/registry.h>

#include "code/elf/parts.h"
#include "runtime/registry/entry.h"
#include "runtime/registry/follower.h"

#define JOURNAL_SETTING "registry.journal"

static bool start(struct runtime_host *host, void **shared, G_GNUC_UNUSED GError **error)
{
    const char *journal = runtime_option(host, JOURNAL_SETTING);
    struct registry_watch *watch = *shared = g_new0(struct registry_watch, 1);
    watch->wants_journal = !runtime_options(host)->is_snapshot && !g_str_equal(journal, "off");
    if (watch->wants_journal && g_str_equal(journal, "on"))
        watch->mailbox = registry_mailbox_create();
    return true;
}

static void prepare_launch(void *shared, struct runtime_launch *launch)
{
    const struct registry_watch *watch = shared;
    if (!watch->wants_journal || runtime_launch_is_node(launch))
        return;
    g_autofree char *watcher =
        g_strdup_printf("%" PRIx64, watch->mailbox ? registry_mailbox_watcher(watch->mailbox)
                                                   : JITSCOPE_WATCHER_WITHOUT_SOCKET);
    launch->environment =
        g_environ_setenv(launch->environment, JITSCOPE_WATCHER_VARIABLE, watcher, true);
}

static void stop(void *shared)
{
    struct registry_watch *watch = shared;
    registry_mailbox_destroy(watch->mailbox);
    g_free(watch);
}

static uint64_t search_notes(Elf *elf, const GElf_Phdr *segment)
{
    Elf_Data *notes = elf_getdata_rawchunk(elf, segment->p_offset, segment->p_filesz,
                                           segment->p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
    GElf_Nhdr note;
    for (size_t at = 0, name, content;
         notes && (at = gelf_getnote(notes, at, &note, &name, &content));) {
        const char *bytes = notes->d_buf;
        uint64_t distance;
        if (note.n_type != JITSCOPE_NOTE_TYPE || note.n_descsz != sizeof distance ||
            note.n_namesz != sizeof JITSCOPE_NOTE_NAME ||
            memcmp(bytes + name, JITSCOPE_NOTE_NAME, note.n_namesz) != 0)
            continue;
        memcpy(&distance, bytes + content, sizeof distance);
        return segment->p_vaddr + content + distance;
    }
    return 0;
}

extern const struct runtime_adapter adapter_registry;

/* The address of the registry in the file, as a pointer. */
static void *find_registry(struct elf_image *file)
{
    g_autoptr(GArray) segments = elf_segments(file->elf, PT_NOTE);
    uint64_t address = 0;
    for (size_t i = 0; i < segments->len && !address; i++)
        address = search_notes(file->elf, &g_array_index(segments, GElf_Phdr, i));
    return (void *)address;
}

static void *mapped(void *shared, void *state, struct runtime_process *process,
                    G_GNUC_UNUSED const struct map_entry *entry, const struct mapping *mapping)
{
    uint64_t address = (uint64_t)runtime_file_data(mapping, &adapter_registry);
    if (!address)
        return state;
    address += mapping->bias;
    GPtrArray *followers = state ?: g_ptr_array_new();
    for (size_t i = 0; i < followers->len; i++)
        if (registry_follower_address(followers->pdata[i]) == address)
            return followers;
    struct registry_follower *follower = registry_follower_create(shared, process, address);
    g_ptr_array_add(followers, follower);
    /* Samples that follow may be unwound before the next poll. */
    registry_follower_poll(follower);
    return followers;
}

static void *find_remains(void *shared, struct runtime_process *process)
{
    const struct registry_watch *watch = shared;
    uint64_t address =
        watch->mailbox ? registry_mailbox_find(watch->mailbox, process->target.pid) : 0;
    if (!address)
        return NULL;
    GPtrArray *followers = g_ptr_array_new();
    g_ptr_array_add(followers, registry_follower_create(watch, process, address));
    return followers;
}

static void poll(void *state)
{
    const GPtrArray *followers = state;
    for (size_t i = 0; i < followers->len; i++)
        registry_follower_poll(followers->pdata[i]);
}

static void *fork_state(void *state, struct runtime_process *child)
{
    const GPtrArray *parents = state;
    GPtrArray *followers = g_ptr_array_new();
    for (size_t i = 0; i < parents->len; i++)
        g_ptr_array_add(followers, registry_follower_fork(parents->pdata[i], child));
    poll(followers);
    return followers;
}

static bool find_pins(G_GNUC_UNUSED void *state, const struct code *code, struct pins *pins)
{
    return registry_entry_pin(code, pins);
}

static void finish(void *state, enum runtime_end end)
{
    g_autoptr(GPtrArray) followers = state;
    for (size_t i = 0; i < followers->len; i++)
        registry_follower_finish(followers->pdata[i], end);
}

const struct runtime_adapter adapter_registry = {
    .name = "libjitscope",
    .settings =
        (const struct runtime_setting[]){
            {JOURNAL_SETTING, "on|memory|off",
             "How libjitscope reports short-lived code; 'memory' uses no socket, for sandboxes"},
            {0},
        },
    .start = start,
    .prepare_launch = prepare_launch,
    .stop = stop,
    .inspect_file = find_registry,
    .mapped = mapped,
    .find_remains = find_remains,
    .fork = fork_state,
    .poll = poll,
    .find_pins = find_pins,
    .finish = finish,
};
