/* Two generated functions, which run as many instructions as the argument says, and twice that. */
#include "thunk.h"

#if defined(__aarch64__)
/* 1: subs x0, x0, 1; b.ne 1b; ret */
static const uint32_t countdown[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
#else
/* 1: dec rdi; jnz 1b; ret */
static const uint8_t countdown[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
#endif

typedef void countdown_function(long steps);

static countdown_function *generate(const char *name)
{
    char *code = (char *)thunk_map(1);
    memcpy(code, countdown, sizeof countdown);
    __builtin___clear_cache(code, code + sizeof countdown);
    struct jitscope_code_desc desc = {sizeof desc, name, code, sizeof countdown,
                                      .flags = JITSCOPE_FRAMELESS};
    REQUIRE(jitscope_register(&desc, NULL) == 0);
    return (countdown_function *)code;
}

int main(int argc, char **argv)
{
    const long rounds = 4, steps = strtol(argv[argc - 1], NULL, 10) / 2 / rounds;
    countdown_function *once = generate("once"), *twice = generate("twice");
    for (long i = 0; i < rounds; i++) {
        once(steps);
        twice(2 * steps);
    }
    return 0;
}
