/* Does with libjitscope what its arguments say, one after another. */
#include <elf.h>
#include <jitscope/registry.h>
#include <link.h>
#include <signal.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "thunk.h"

enum {
    SLOTS = 2000
};

static uint8_t *code;

static __attribute__((noinline)) void burn(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

static void add_many(const char *prefix, int count, int is_brief)
{
    for (int i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "%s_%d", prefix, i);
        jitscope_code *handle =
            thunk_register(name, code + (is_brief ? 2 : 3 + i) * THUNK_SPACING, NULL);
        if (is_brief)
            jitscope_unregister(handle);
    }
}

static __attribute__((noinline)) void burn_more(void)
{
    burn();
    burn();
}

/* Takes the place of the last one that ran. */
static void run_as(const char *name, void (*callee)(void))
{
    static jitscope_code *handle;
    jitscope_unregister(handle);
    handle = thunk_register(name, code, NULL);
    ((thunk_function *)code)(callee);
}

/* Its call is in `inner`, inlined in `middle`, inlined in `outer`. It runs after a move. */
static void run_detailed(void (*callee)(void))
{
    struct jitscope_code_desc desc = thunk_desc("outer", code + (SLOTS - 1) * THUNK_SPACING, NULL);
    desc.tier = "tier 9";
    desc.file = "outer.x";
    desc.lines = (struct jitscope_line[]){
        {0, 10, 0, NULL}, {THUNK_CALL, 33, 2, NULL}, {THUNK_CALL_END, 12, 0, NULL}};
    desc.line_count = 3;
    desc.inlined_calls = (struct jitscope_inlined_call[]){{"middle", "middle.x", 0, 11},
                                                          {"inner", "inner.x", 1, 22}};
    desc.inlined_call_count = 2;
    desc.relocations = &(struct jitscope_relocation){THUNK_CALL, THUNK_CALL_END - THUNK_CALL,
                                                     JITSCOPE_RELOCATION_PINNED, "a cache", 0};
    desc.relocation_count = 1;
    jitscope_code *handle;
    REQUIRE(jitscope_register(&desc, &handle) == 0);
    REQUIRE(jitscope_move(handle, code + THUNK_SPACING) == 0);
    ((thunk_function *)(code + THUNK_SPACING))(callee);
}

static int find_registry(struct dl_phdr_info *object, size_t size, void *found)
{
    (void)size;
    for (const Elf64_Phdr *segment = object->dlpi_phdr;
         segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        char *start = (char *)object->dlpi_addr + segment->p_vaddr;
        char *name = segment->p_type == PT_NOTE
                         ? memmem(start, segment->p_memsz, JITSCOPE_NOTE_NAME, 9)
                         : NULL;
        int64_t distance;
        if (name && memcpy(&distance, name + 12, sizeof distance))
            *(void **)found = name + 12 + distance;
    }
    return 0;
}

static struct jitscope_registry *registry(void)
{
    struct jitscope_registry *found = NULL;
    dl_iterate_phdr(find_registry, &found);
    REQUIRE(found);
    return found;
}

static void scribble(void *bytes, size_t size)
{
    for (int i = 0; i < 8; i++)
        ((uint8_t *)bytes)[random() % size] = random();
}

/* For a second, spoils the blocks and the journal in ever new ways, and claims news. */
static void corrupt(void)
{
    struct jitscope_registry *own = registry();
    struct jitscope_chunk *chunk = (void *)own->chunks;
    struct jitscope_journal *journal = (void *)own->journal;
    size_t used = chunk->used, written = journal->written;
    uint8_t *ring = (uint8_t *)journal + journal->ring_offset, *blocks = malloc(used);
    memcpy(blocks, chunk, used);
    for (int round = 1; round < 300; round++) {
        memcpy(chunk, blocks, used);
        scribble(chunk, round % 8 ? used : sizeof *chunk);
        if (round % 5 == 0)
            chunk->older = own->chunks;
        uint8_t *copy = memcpy(ring + round * written, ring, written);
        for (size_t at = 0; at < written; at += ((struct jitscope_entry *)(ring + at))->size)
            ((struct jitscope_entry *)(copy + at))->sequence = ++own->sequence;
        scribble(copy, written);
        journal->written = journal->claimed = (round + 1) * written;
        own->sequence += round % 3;
        usleep(3000);
    }
    free(blocks);
}

static void wait_for_input(void)
{
    puts("waiting");
    fflush(stdout);
    getchar();
}

int main(int argc, char **argv)
{
    code = thunk_map(SLOTS);
    for (int i = 1; i < argc; i++) {
        const char *word = argv[i];
        int status;
        if (strcmp(word, "lasting") == 0 || strcmp(word, "brief") == 0)
            add_many(word, strtol(argv[++i], NULL, 10), *word == 'b');
        else if (strcmp(word, "run") == 0 || strcmp(word, "run-more") == 0)
            run_as(argv[++i], word[3] ? burn_more : burn);
        else if (strncmp(word, "detailed", 8) == 0)
            run_detailed(word[8] ? wait_for_input : burn);
        else if (strcmp(word, "inherited") == 0)
            ((thunk_function *)(code + 3 * THUNK_SPACING))(burn);
        else if (strcmp(word, "wait") == 0)
            wait_for_input();
        else if (strcmp(word, "fork") == 0 && fork() > 0)
            return wait(&status) < 0 || status;
        else if (strcmp(word, "exec") == 0)
            execv(argv[0], argv + i);
        else if (strcmp(word, "watched") == 0)
            printf("%d %d\n", !!registry()->watcher, !!registry()->journal);
        else if (strcmp(word, "await-watcher") == 0)
            while (!__atomic_load_n(&registry()->watcher, __ATOMIC_ACQUIRE))
                usleep(1000);
        else if (strcmp(word, "future") == 0)
            registry()->version++;
        else if (strcmp(word, "corrupt") == 0)
            corrupt();
        else if (strcmp(word, "crash") == 0)
            raise(SIGKILL);
    }
    return 0;
}
