/* A JIT that describes one function to libjitscope. It answers each line of input with one. */
#include <jitscope/jit.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

static const unsigned addend = 0x5678;

/* mix(x) = (x ^ 0x1234) * x + addend */
static const uint8_t template[] = {
    0x89, 0xf8,                            /* mov eax, edi */
    0x35, 0x34, 0x12, 0, 0,                /* xor eax, 0x1234 */
    0x48, 0xb9, 0,    0, 0, 0, 0, 0, 0, 0, /* movabs rcx, &addend */
    0x0f, 0xaf, 0xc7,                      /* imul eax, edi */
    0x03, 0x01,                            /* add eax, [rcx] */
    0xc3,
};

int main(void)
{
    uint8_t *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const void *address = &addend;
    memcpy(code, template, sizeof template);
    memcpy(code + 9, &address, sizeof address);
    mprotect(code, 4096, PROT_READ | PROT_EXEC);
    const struct jitscope_relocation relocations[] = {
        {7, 10, JITSCOPE_RELOCATION_SYMBOL, "addend", address},
        {20, 2, JITSCOPE_RELOCATION_PINNED, "may fault", NULL},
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
