/*
 * A JIT that describes one function to libjitscope. It answers each line of input with one.
 *
 * usage: client [shared | crowded]   its code lies in a shared mapping, or far from any free
 * address
 */
#include <jitscope/jit.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

static const unsigned addend = 0x5678;

/* mix(x) = (x ^ 0x1234) * x + addend */
#if defined(__aarch64__)
static const uint32_t template[] = {
    0x52824682,                         /* mov w2, #0x1234 */
    0x4a020002,                         /* eor w2, w0, w2 */
    0xd2800001, 0xf2a00001, 0xf2c00001, /* movz x1, &addend; movk; movk */
    0xb9400021,                         /* ldr w1, [x1] */
    0x1b000440,                         /* madd w0, w2, w0, w1 */
    0xd65f03c0,
};
enum {
    ADDRESS_AT = 8,
    ADDRESS_SIZE = 12,
    LOAD_AT = 20,
    LOAD_SIZE = 4
};

static void put_address(uint8_t *code, const void *address)
{
    for (int part = 0; part < 3; part++)
        ((uint32_t *)(code + ADDRESS_AT))[part] |= ((uintptr_t)address >> 16 * part & 0xffff) << 5;
}
#else
static const uint8_t template[] = {
    0x89, 0xf8,                            /* mov eax, edi */
    0x35, 0x34, 0x12, 0, 0,                /* xor eax, 0x1234 */
    0x48, 0xb9, 0,    0, 0, 0, 0, 0, 0, 0, /* movabs rcx, &addend */
    0x0f, 0xaf, 0xc7,                      /* imul eax, edi */
    0x03, 0x01,                            /* add eax, [rcx] */
    0xc3,
};
enum {
    ADDRESS_AT = 7,
    ADDRESS_SIZE = 10,
    LOAD_AT = 20,
    LOAD_SIZE = 2
};

static void put_address(uint8_t *code, const void *address)
{
    memcpy(code + ADDRESS_AT + 2, &address, sizeof address);
}
#endif

static uint8_t *map_code(const char *place)
{
    size_t margin = strcmp(place, "crowded") == 0 ? (size_t)3 << 30 : 0;
    int sharing = strcmp(place, "shared") == 0 ? MAP_SHARED : MAP_PRIVATE;
    uint8_t *all = mmap(NULL, 2 * margin + 4096, PROT_NONE, sharing | MAP_ANONYMOUS, -1, 0);
    mprotect(all + margin, 4096, PROT_READ | PROT_WRITE);
    return all + margin;
}

int main(int argc, char **argv)
{
    uint8_t *code = map_code(argc > 1 ? argv[1] : "");
    const void *address = &addend;
    memcpy(code, template, sizeof template);
    put_address(code, address);
    __builtin___clear_cache((char *)code, (char *)code + sizeof template);
    mprotect(code, 4096, PROT_READ | PROT_EXEC);
    const struct jitscope_relocation relocations[] = {
        {ADDRESS_AT, ADDRESS_SIZE, JITSCOPE_RELOCATION_SYMBOL, "addend", address},
        {LOAD_AT, LOAD_SIZE, JITSCOPE_RELOCATION_PINNED, "may fault", NULL},
    };
    jitscope_register(&(struct jitscope_code_desc){sizeof(struct jitscope_code_desc), "mix", code,
                                                   sizeof template, .flags = JITSCOPE_FRAMELESS,
                                                   .relocations = relocations,
                                                   .relocation_count = 2},
                      NULL);
    puts("ready");
    for (char line[16]; fflush(stdout) == 0 && fgets(line, sizeof line, stdin);)
        printf("%u\n", ((unsigned (*)(unsigned))code)(7));
}
