/*
 * Preloaded into jitscope, it spoils some of what that reads from other processes. GARBLE_SEED
 * chooses where, and one read in GARBLE_RARITY is spoilt.
 */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static long seed, rarity = 1;

__attribute__((constructor)) static void read_settings(void)
{
    seed = atol(getenv("GARBLE_SEED") ?: "0");
    rarity = atol(getenv("GARBLE_RARITY") ?: "1");
}

/* SplitMix64, whose state needs no lock. */
static uint64_t next(void)
{
    uint64_t bits = __atomic_add_fetch(&seed, 1, __ATOMIC_RELAXED) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

/* Another word of the same read is often a valid pointer, which makes cycles and confuses types. */
static void spoil_word(char *bytes, size_t words)
{
    uint64_t word, other;
    char *place = bytes + next() % words * sizeof word;
    memcpy(&word, place, sizeof word);
    memcpy(&other, bytes + next() % words * sizeof word, sizeof other);
    const uint64_t choices[] = {
        other,
        word ^ 1ULL << next() % 64,
        word + next() % 64 - 32,
        0,
        UINT64_MAX,
        next(),
        word | 0x7fffffffULL << next() % 2 * 32,
    };
    memcpy(place, &choices[next() % (sizeof choices / sizeof *choices)], sizeof word);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
ssize_t process_vm_readv(pid_t pid, const struct iovec *ours, unsigned long our_count,
                         const struct iovec *theirs, unsigned long their_count, unsigned long flags)
{
    ssize_t got = syscall(SYS_process_vm_readv, pid, ours, our_count, theirs, their_count, flags);
    size_t words = got > 0 && our_count == 1 ? got / sizeof(uint64_t) : 0;
    if (words && next() % rarity == 0)
        for (size_t left = 1 + next() % (1 + words / 32); left > 0; left--)
            spoil_word(ours->iov_base, words);
    return got;
}
