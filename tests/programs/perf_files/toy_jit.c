/* toy_jit SCENE [VARIANT]: one way in which a JIT may treat its perf files. It prints its pid. */
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "toy.h"

#define FIRST FUNCTION("first", COUNT_BY_DEC)
#define SECOND FUNCTION("second", COUNT_BY_SUB)
#define NOW now(CLOCK_MONOTONIC)

static bool is(const char *text, const char *other)
{
    return strcmp(text, other) == 0;
}

static char *place(char *code, struct function function)
{
    memcpy(code, function.bytes, function.size);
    __builtin___clear_cache(code, code + function.size);
    return code;
}

static void reuse(const char *variant)
{
    char *code = allocate(4096);
    int file = strstr(variant, "dump") ? open_dump(0) : open_map();
    const struct function functions[] = {FIRST, SECOND};
    uint64_t times[2];
    for (int i = 0; i < 2; i++) {
        place(code, functions[i]);
        times[i] = NOW;
        if (is(variant, "dump") || is(variant, "untimed-dump"))
            dump_load(file, code, functions[i], is(variant, "dump") ? times[i] : 0);
        if (is(variant, "map"))
            map_line(file, code, functions[i]);
        usleep(is(variant, "dump") ? 0 : 100000); /* so that the time of a look is close enough */
        run(code, 300);
        usleep(is(variant, "dump") ? 0 : 100000);
    }
    if (is(variant, "dump-at-exit"))
        for (int i = 0; i < 2; i++)
            dump_load(file, code, functions[i], times[i]);
    if (is(variant, "map-at-exit"))
        dprintf(file, "%p 10 first\n%p 10 second\n", code, code);
}

static void wrong_clock(const char *variant)
{
    int dump = open_dump(is(variant, "flag") || is(variant, "counter"));
    char *code = allocate(4096);
    for (int i = 0; i < 20; i++, code += 64) {
        uint64_t time = is(variant, "zero")       ? 0
                        : is(variant, "counter")  ? 3 * NOW + UINT64_C(1000000000000)
                        : is(variant, "late")     ? NOW + 100000
                        : is(variant, "shuffled") ? NOW + (i * 7 % 20 - 10) * 20000000L
                                                  : NOW;
        dump_load(dump, place(code, FIRST), FIRST, time);
        run(code, 4);
    }
}

static void torn_map(const char *variant)
{
    (void)variant;
    int map = open_map();
    char *first = place(allocate(4096), FIRST), *second = place(first + 64, SECOND);
    dprintf(map, "12 z bad\n%p 10 first\n\xff\xfe\n%p 10 sec", first, second);
    run(first, 100);
    run(second, 50);
    dprintf(map, "ond\n");
    run(second, 50);
}

/* As HotSpot does each time that it is asked for a map. */
static void rewritten_map(const char *variant)
{
    (void)variant;
    int map = open_map();
    char *first = place(allocate(4096), FIRST), *second = place(first + 64, SECOND);
    map_line(map, first, FIRST);
    run(first, 100);
    if (ftruncate(map, 0) == 0)
        dprintf(map, "%p 10 second\n%p %zx first\n", second, first, FIRST.size);
    run(second, 100);
}

static void map_and_dump(const char *variant)
{
    (void)variant;
    int dump = open_dump(0), map = open_map();
    char *first = place(allocate(4096), FIRST), *second = place(first + 64, SECOND);
    dump_load(dump, first, FIRST, NOW);
    dprintf(map, "%p 10 rival\n%p 10 second\n", first, second);
    run(first, 100);
    run(second, 100);
}

static void foreign_map(const char *variant)
{
    char path[64], *code = place(allocate(4096), FIRST);
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    int map = open("names", O_WRONLY | O_CREAT, 0644);
    map_line(map, code, FIRST);
    const struct timespec long_ago[] = {{1, 0}, {1, 0}};
    bool failed = is(variant, "stale")   ? futimens(map, long_ago)
                  : is(variant, "owner") ? fchown(map, 12345, 12345)
                                         : false;
    if (failed ||
        (is(variant, "link") ? symlink(realpath("names", NULL), path) : rename("names", path)))
        abort();
    run(code, 100);
}

static void file_backed(const char *variant)
{
    int count = atoi(variant), map = open_map(), memory = memfd_create("doublemapper", 0);
    long stride = 2L * getpagesize();
    if (ftruncate(memory, count * stride) < 0)
        abort();
    for (int i = 0; i < count; i++) {
        place(mmap(NULL, 4096, PROT_WRITE, MAP_SHARED, memory, i * stride), FIRST);
        char *code = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_SHARED, memory, i * stride);
        map_line(map, code, FIRST);
        if (i % 100 == 0)
            run(code, 100 / (1 + count / 200));
    }
}

static void large_dump(const char *variant)
{
    long count = atol(variant);
    int dump = open_dump(0);
    char *code = allocate(count * 16), name[32];
    for (long i = 0; i < count; i++) {
        snprintf(name, sizeof name, "function_%ld", i);
        dump_load(dump, place(code + i * 16, FIRST), FUNCTION(name, COUNT_BY_DEC), NOW);
    }
    run(code + (count - 1) * 16, 100);
}

/* `outer` calls `tiny` in a loop. The variant is what their names start with. */
static void half_built_frame(const char *variant)
{
    char outer_name[32], tiny_name[32];
    snprintf(outer_name, sizeof outer_name, "%souter", variant);
    snprintf(tiny_name, sizeof tiny_name, "%stiny", variant);
    struct function outer = FUNCTION(outer_name, OUTER), tiny = FUNCTION(tiny_name, TINY);
    int dump = open_dump(0);
    char *code = allocate(4096);
    dump_load(dump, place(code, outer), outer, NOW);
    dump_load(dump, place(code + 64, tiny), tiny, NOW);
    run(code, 300);
}

static void reads_clock(const char *variant)
{
    (void)variant;
    struct function relay = FUNCTION("relay", RELAY);
    char *code = place(allocate(4096), relay);
    dump_load(open_dump(0), code, relay, NOW);
    struct timespec time;
    for (int i = 0; i < 3000000; i++)
        ((void (*)(clockid_t, void *, void *))code)(CLOCK_MONOTONIC, &time, clock_gettime);
}

static void repeated_load(const char *name)
{
    int dump = open_dump(0);
    char *code = place(allocate(4096), FIRST);
    for (int i = 0; i < 2; i++)
        dump_load(dump, code, FUNCTION(name, COUNT_BY_DEC), NOW);
}

static void unwind_table(const char *variant)
{
    char frame[] = UNWIND_TABLE;
    const char index[20] = {1, 0x1b, 3, 0x3b};
    const size_t frame_size = sizeof frame - 1, size = frame_size + sizeof index;
    const uint64_t header[] = {4 | (40 + size) << 32, NOW, size, sizeof index, size};
    bool index_is_first = is(variant, "index-first");
    frame[32] = (char)(frame[32] - (index_is_first ? (int)sizeof index : 0));
    if (is(variant, "damaged")) /* it sets a rule for register 2^28 - 1 */
        memcpy(frame + 41, (uint8_t[]){7, 0xff, 0xff, 0xff, 0x7f}, 5);
    int dump = open_dump(0);
    put(dump, header, sizeof header);
    put(dump, index, index_is_first ? sizeof index : 0);
    put(dump, frame, frame_size);
    put(dump, index, index_is_first ? 0 : sizeof index);
    char *code = place(allocate(4096), FIRST);
    dump_load(dump, code, FIRST, NOW);
    usleep(100000);
    run(code, 100);
}

/* The child runs inherited code, and then code of its own that it adds to the parent's dump. */
static void forks(const char *variant)
{
    (void)variant;
    int dump = open_dump(0);
    char *code = place(allocate(4096), FIRST);
    dump_load(dump, code, FIRST, NOW);
    if (fork() == 0) {
        run(code, 100);
        dump_load(dump, place(code + 64, SECOND), SECOND, NOW);
        run(code + 64, 100);
        _exit(0);
    }
    wait(NULL);
}

static void short_lived_children(const char *variant)
{
    for (int i = atoi(variant); i > 0; i--) {
        if (fork() == 0) {
            char *code = place(allocate(4096), FIRST);
            dump_load(open_dump(0), code, FIRST, NOW);
            run(code, 4);
            _exit(0);
        }
        wait(NULL);
    }
}

static void lasting_dump(const char *variant)
{
    char path[64], *code = place(allocate(4096), FIRST);
    dump_load(open_dump(0), code, FIRST, NOW);
    snprintf(path, sizeof path, "jit-%d.dump", getpid());
    if (is(variant, "deleted"))
        unlink(path);
    dprintf(STDOUT_FILENO, "ready\n");
    run(code, 30000);
}

int main(int argc, char **argv)
{
#define SCENE(name) \
    { \
#name, name \
    }
    static const struct {
        const char *name;
        void (*play)(const char *variant);
    } scenes[] = {
        SCENE(reuse),         SCENE(wrong_clock),   SCENE(torn_map),
        SCENE(rewritten_map), SCENE(map_and_dump),  SCENE(foreign_map),
        SCENE(file_backed),   SCENE(large_dump),    SCENE(half_built_frame),
        SCENE(unwind_table),  SCENE(forks),         SCENE(short_lived_children),
        SCENE(lasting_dump),  SCENE(repeated_load), SCENE(reads_clock),
    };
    dprintf(STDOUT_FILENO, "%d\n", getpid());
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++) {
        if (is(argv[1], scenes[i].name)) {
            scenes[i].play(argc > 2 ? argv[2] : "");
            return 0;
        }
    }
    return 2;
}
