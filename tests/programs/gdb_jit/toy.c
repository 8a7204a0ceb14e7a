/*
 * A JIT that speaks the GDB JIT interface in the most awkward ways. Its last argument is the way.
 * After `paced`, it reads a byte each time that it has said "ready".
 * Function `left` is only ever called by `run_left`, and `right` by `run_right`.
 */
#include <elf.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

struct entry {
    struct entry *next, *previous;
    const void *image;
    uint64_t size;
};

struct {
    uint32_t version, action;
    struct entry *relevant, *first;
} __jit_debug_descriptor = {.version = 1};

__attribute__((noinline)) void __jit_debug_register_code(void)
{
    __asm__ volatile("" ::: "memory");
}

struct object {
    struct entry entry;
    struct image {
        Elf64_Ehdr header;
        Elf64_Shdr sections[4];
        Elf64_Sym symbols[2];
        char names[64];
    } image;
};

#if defined(__aarch64__)
#define MACHINE EM_AARCH64
/* 1: subs x0, x0, 1; b.ne 1b; ret */
static const uint32_t countdown[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
#else
#define MACHINE EM_X86_64
/* 1: dec rdi; jnz 1b; ret */
static const uint8_t countdown[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
#endif
static uint8_t *memory;
static volatile int runs[2];
static bool is_paced;

static void say_ready(void)
{
    puts("ready");
    fflush(stdout);
    if (is_paced && read(STDIN_FILENO, &(char){0}, 1) != 1)
        exit(1);
}

static void describe(struct object *object, const char *name, const void *code)
{
    enum {
        NAME = sizeof "\0.text\0.symtab"
    };
    object->image = (struct image){
        .header = {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                   ET_REL,
                   MACHINE,
                   EV_CURRENT,
                   .e_shoff = offsetof(struct image, sections),
                   .e_shentsize = sizeof(Elf64_Shdr),
                   .e_shnum = 4,
                   .e_shstrndx = 3},
        .sections[1] = {1, SHT_NOBITS, SHF_ALLOC | SHF_EXECINSTR, (uintptr_t)code,
                        .sh_size = sizeof countdown},
        .sections[2] = {7, SHT_SYMTAB, .sh_offset = offsetof(struct image, symbols),
                        .sh_size = sizeof object->image.symbols, .sh_link = 3},
        .sections[3] = {0, SHT_STRTAB, .sh_offset = offsetof(struct image, names),
                        .sh_size = sizeof object->image.names},
        .symbols[1] = {NAME, ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), 0, 1, 0, sizeof countdown},
        .names = "\0.text\0.symtab",
    };
    snprintf(object->image.names + NAME, sizeof object->image.names - NAME, "%s", name);
    object->entry = (struct entry){.image = &object->image, .size = sizeof object->image};
}

static void notify(struct entry *entry, uint32_t action)
{
    __jit_debug_descriptor.relevant = entry;
    __jit_debug_descriptor.action = action;
    __jit_debug_register_code();
}

static void add(struct entry *entry)
{
    entry->next = __jit_debug_descriptor.first;
    if (entry->next)
        entry->next->previous = entry;
    __jit_debug_descriptor.first = entry;
    notify(entry, 1);
}

static void drop(struct entry *entry)
{
    *(entry->previous ? &entry->previous->next : &__jit_debug_descriptor.first) = entry->next;
    if (entry->next)
        entry->next->previous = entry->previous;
    notify(entry, 2);
}

static inline __attribute__((always_inline)) void spin(long microseconds)
{
    for (clock_t start = clock(); clock() - start < microseconds;)
        ((void (*)(long))memory)(200000);
}

__attribute__((noinline)) void run_left(long microseconds)
{
    spin(microseconds);
    runs[0]++;
}

__attribute__((noinline)) void run_right(long microseconds)
{
    spin(microseconds);
    runs[1]++;
}

/* The entry, the image and the code are at the same addresses each time. */
static void *reuse(void *unused)
{
    static struct object object;
    for (int round = 0; round < 600; round++) {
        describe(&object, round % 2 ? "right" : "left", memory);
        add(&object.entry);
        (round % 2 ? run_right : run_left)(500);
        drop(&object.entry);
    }
    return unused;
}

static void reuse_in_child(void)
{
    static struct object object;
    describe(&object, "left", memory);
    add(&object.entry);
    run_left(50000);
    if (fork() > 0) {
        wait(NULL);
        return;
    }
    run_left(100000);
    say_ready();
    drop(&object.entry);
    describe(&object, "right", memory);
    add(&object.entry);
    run_right(300000);
}

/* `right` takes the place of `left` at once, and leaves a list that shows nothing of that. */
static void reuse_early(bool in_child)
{
    static struct object object;
    describe(&object, "left", memory);
    add(&object.entry);
    if (in_child) {
        say_ready();
        if (fork() > 0) {
            wait(NULL);
            return;
        }
    }
    run_left(30000);
    drop(&object.entry);
    describe(&object, "right", memory);
    add(&object.entry);
    run_right(30000);
    say_ready();
    run_right(30000);
}

static void reuse_until_input_ends(void)
{
    while (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) == 0)
        reuse(NULL);
    reuse(NULL);
}

/* `right` takes the place of `left` when the input ends, shortly before the exit. */
static void reuse_at_exit(void)
{
    static struct object object;
    describe(&object, "left", memory);
    add(&object.entry);
    while (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 10) == 0)
        run_left(10000);
    drop(&object.entry);
    describe(&object, "right", memory);
    add(&object.entry);
    run_right(30000);
}

/* Around one good object: mangled ones, wild pointers, a claim on our own code, and a cycle. */
static void garbage(void)
{
    static struct object good, liar, mangled[1500];
    static struct entry wild = {.image = (void *)8, .size = -1};
    add(&wild);
    for (size_t i = 0; i < sizeof mangled / sizeof *mangled; i++) {
        describe(&mangled[i], "mangled", memory + 4096);
        for (int j = 0; j < 6; j++)
            ((uint8_t *)&mangled[i].image)[random() % sizeof mangled->image] =
                random() % 2 ? random() : random() % 8;
        add(&mangled[i].entry);
    }
    describe(&liar, "liar", (void *)clock);
    add(&liar.entry);
    describe(&good, "left", memory);
    add(&good.entry);
    wild.next = &good.entry;
    notify((struct entry *)16, 2);
    run_left(300000);
}

/* As fast as it can, with many objects in the list. */
static void storm(void)
{
    static struct object good, many[5000];
    describe(&good, "left", memory);
    add(&good.entry);
    for (int round = 0; round < 100; round++) {
        for (size_t i = 0; i < sizeof many / sizeof *many; i++) {
            describe(&many[i], "brief", memory + 4096 + i * 8);
            add(&many[i].entry);
        }
        for (size_t i = 0; i < sizeof many / sizeof *many; i++)
            drop(&many[i].entry);
    }
    run_left(300000);
}

int main(int argc, char **argv)
{
    memory =
        mmap(NULL, 1 << 16, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(memory, countdown, sizeof countdown);
    __builtin___clear_cache((char *)memory, (char *)memory + sizeof countdown);
    is_paced = argc > 2;
    say_ready();
    const char *way = argv[argc - 1];
    pthread_t thread;
    if (strcmp(way, "reuse") == 0 && pthread_create(&thread, NULL, reuse, NULL) == 0)
        pthread_join(thread, NULL);
    else if (strcmp(way, "forever") == 0)
        reuse_until_input_ends();
    else if (strcmp(way, "at-exit") == 0)
        reuse_at_exit();
    else if (strncmp(way, "early", strlen("early")) == 0)
        reuse_early(strcmp(way, "early-in-child") == 0);
    else if (strcmp(way, "fork") == 0)
        reuse_in_child();
    else if (strcmp(way, "garbage") == 0)
        garbage();
    else
        storm();
    puts("done");
    return 0;
}
