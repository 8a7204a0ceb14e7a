#include "target/stop/exec_rights.h"

#include <elf.h>
#include <limits.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <unistd.h>

#include "target/target.h"

#define OWN_FILE "/proc/self/exe"

enum {
    WORD = sizeof(uint64_t),
    SCRATCH = 256, /* below the stack pointer */
};

/* What the kernel has put on a new program's stack. */
struct start_block {
    uint64_t arguments, environment;
    uint64_t values[AT_EXECFN + 1]; /* of the auxiliary vector */
};

static bool has_just_started(const struct stopper *thread)
{
    for (size_t i = 0; i < thread->abi->zeroed_words; i++)
        if (thread->words[i])
            return false;
    return thread->words_size == thread->abi->words_size;
}

static bool read_start_block(const struct stopper *thread, struct start_block *block)
{
    const struct target target = {.pid = thread->tid};
    uint64_t at = thread->words[thread->abi->sp_word], count, word = 1;
    if (!target_read(&target, at, &count, WORD))
        return false;
    *block = (struct start_block){at + WORD, .environment = at + (count + 2) * WORD};
    for (at = block->environment; word; at += WORD)
        if (!target_read(&target, at, &word, WORD))
            return false;
    for (Elf64_auxv_t pair; target_read(&target, at, &pair, sizeof pair); at += sizeof pair) {
        if (pair.a_type == AT_NULL)
            return true;
        if (pair.a_type < G_N_ELEMENTS(block->values))
            block->values[pair.a_type] = pair.a_un.a_val;
    }
    return false;
}

static bool read_if_lost(const struct stopper *thread, struct start_block *block)
{
    return has_just_started(thread) && geteuid() != 0 && read_start_block(thread, block) &&
           block->values[AT_SECURE] && block->values[AT_EUID] == block->values[AT_UID] &&
           block->values[AT_EGID] == block->values[AT_GID];
}

bool exec_rights_are_lost(const struct stopper *thread)
{
    struct start_block block;
    return read_if_lost(thread, &block);
}

/* The path that was executed may be that of a script, or of a descriptor that is now closed. */
static bool names_own_file(pid_t pid, uint64_t address)
{
    char name[PATH_MAX] = "";
    target_read_some(&(struct target){.pid = pid}, address, name, sizeof name - 1);
    g_autofree char *path =
        g_strdup_printf("/proc/%d/%s/%s", pid, *name == '/' ? "root" : "cwd", name);
    g_autofree char *own = g_strdup_printf("/proc/%d/exe", pid);
    struct stat named, running;
    return stat(path, &named) == 0 && stat(own, &running) == 0 && named.st_dev == running.st_dev &&
           named.st_ino == running.st_ino;
}

void exec_rights_restore(struct stopper *thread)
{
    struct start_block block;
    if (!read_if_lost(thread, &block))
        return;
    uint64_t path = block.values[AT_EXECFN];
    if (!names_own_file(thread->tid, path)) {
        union {
            char text[2 * WORD];
            uint64_t words[2];
        } own = {OWN_FILE};
        path = thread->words[thread->abi->sp_word] - SCRATCH;
        for (size_t i = 0; i < G_N_ELEMENTS(own.words); i++)
            ptrace(PTRACE_POKEDATA, thread->tid, path + i * WORD, own.words[i]);
    }
    uint64_t code = thread->abi->prepare_exec(
        thread->words, (const uint64_t[]){path, block.arguments, block.environment});
    if (stopper_write_registers(thread))
        ptrace(PTRACE_POKETEXT, thread->tid, thread->words[thread->abi->pc_word], code);
}
