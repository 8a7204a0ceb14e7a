/* Runs a program's main(), and keeps libjitscope told of the code. */
#include <dlfcn.h>
#include <err.h>
#include <execinfo.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "calc.h"

#define USAGE "usage: calc [--seconds S] [--replace PER_SECOND] [--unregistered] FILE NUMBER"

/* A global, so that plugin.c can find it from outside. */
struct program calc_program;

struct engine {
    bool registers;
    double seconds;
    double replacements_per_second;
    uint8_t *free_slot;
    struct assembly *assembly;
};

static jitscope_code *describe(const struct function *function, const struct assembly *assembly,
                               const void *address)
{
    struct jitscope_code_desc desc = {
        .struct_size = sizeof desc,
        .name = function->name,
        .code = address,
        .code_size = assembly->size,
        .frame_steps = assembly->steps,
        .frame_step_count = assembly->step_count,
        .tier = "baseline",
        .file = calc_program.path,
        .lines = assembly->lines,
        .line_count = assembly->line_count,
    };
    jitscope_code *code;
    int result = jitscope_register(&desc, &code);
    if (result < 0)
        errx(1, "cannot register %s: %s", function->name, strerror(-result));
    return code;
}

/* Compiles into the free slot. The function's old slot is then the free one. */
static void install(struct engine *engine, struct function *function)
{
    uint8_t *slot = engine->free_slot;
    compile(&calc_program, function, engine->assembly);
    memcpy(slot, engine->assembly->code, engine->assembly->size);
    __builtin___clear_cache((char *)slot, (char *)slot + engine->assembly->size);
    if (function->registration)
        jitscope_unregister(function->registration);
    if (engine->registers)
        function->registration = describe(function, engine->assembly, slot);

    engine->free_slot = function->entry ? (uint8_t *)function->entry : slot + SLOT_SIZE;
    function->entry = (int64_t(*)(int64_t))slot;
    function->size = engine->assembly->size;
    function->frame_size = engine->assembly->frame_size;
}

/* The language's one built-in function: prints the stack, and returns its argument. */
static int64_t trace(int64_t value)
{
    void *frames[64];
    int count = backtrace(frames, sizeof frames / sizeof *frames);
    for (int i = 0; i < count; i++) {
        const char *call = (const char *)frames[i] - 1;
        char name[MAX_NAME];
        Dl_info native;
        if (jitscope_lookup(call, NULL, name, sizeof name) == 0)
            printf("  %s\n", name);
        else if (dladdr(call, &native))
            printf("  [%s]\n", basename(native.dli_fname));
    }
    return value;
}

static char *load(struct engine *engine, const char *path)
{
    char *source = NULL;
    FILE *file = fopen(path, "r");
    if (!file || getdelim(&source, &(size_t){0}, '\0', file) < 0)
        errx(1, "cannot read a program from %s", path);
    fclose(file);
    calc_program = (struct program){path, 1, {{.name = "trace", .entry = trace}}};
    declare_functions(&calc_program, source);

    engine->assembly = malloc(sizeof *engine->assembly);
    engine->free_slot =
        mmap(NULL, calc_program.count * SLOT_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!engine->assembly || engine->free_slot == MAP_FAILED)
        err(1, "no memory for code");
    for (size_t i = 1; i < calc_program.count; i++)
        install(engine, &calc_program.functions[i]);
    return source;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

/* Code is replaced between calls, when none of it is on the stack: each function at most once. */
static void run(struct engine *engine, const struct function *root, int64_t argument)
{
    uint64_t replaced = 0, count = calc_program.count - 1;
    int64_t result;
    double start = now(), elapsed;
    do {
        result = root->entry(argument);
        elapsed = now() - start;
        double due = elapsed * engine->replacements_per_second;
        for (uint64_t i = 0; i < count && replaced + 1 <= due; i++)
            install(engine, &calc_program.functions[1 + replaced++ % count]);
    } while (elapsed < engine->seconds);
    printf("%" PRId64 "\n", result);
    if (replaced)
        printf("replaced %" PRIu64 " functions in %.2f s\n", replaced, now() - start);
}

int main(int argc, char **argv)
{
    static const struct option options[] = {{"seconds", required_argument, NULL, 's'},
                                            {"replace", required_argument, NULL, 'r'},
                                            {"unregistered", no_argument, NULL, 'u'},
                                            {0}};
    struct engine engine = {.registers = true};
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 's')
            engine.seconds = strtod(optarg, NULL);
        else if (option == 'r')
            engine.replacements_per_second = strtod(optarg, NULL);
        else if (option == 'u')
            engine.registers = false;
        else
            errx(2, USAGE);
    }
    if (argc - optind != 2)
        errx(2, USAGE);

    char *source = load(&engine, argv[optind]);
    const struct function *root = find_function(&calc_program, "main");
    if (!root)
        errx(1, "%s has no main()", argv[optind]);
    run(&engine, root, strtoll(argv[optind + 1], NULL, 10));
    free(engine.assembly);
    free(source);
    return 0;
}
