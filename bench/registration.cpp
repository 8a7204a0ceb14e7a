// usage: registration eh_frame|steps COUNT
// Registers COUNT functions, throws through some, and removes all in random order. Prints the
// nanoseconds for one addition, one removal and one throw.
#include <algorithm>
#include <chrono>
#include <random>
#include <string>
#include <vector>

#include "library/thunk.h"

#ifdef WITH_LIBGCC
extern "C" void __register_frame(void *), __deregister_frame(void *);

static void *add(const uint8_t *, thunk_eh_frame *eh_frame, bool)
{
    __register_frame(eh_frame);
    return eh_frame;
}

static void drop(void *handle)
{
    __deregister_frame(handle);
}
#else
static void *add(const uint8_t *code, thunk_eh_frame *eh_frame, bool by_steps)
{
    return thunk_register("a_generated_function", code, by_steps ? nullptr : eh_frame);
}

static void drop(void *handle)
{
    REQUIRE(jitscope_unregister((jitscope_code *)handle) == 0);
}
#endif

template <typename Action> static double nanoseconds_each(size_t count, Action action)
{
    auto start = std::chrono::steady_clock::now();
    for (size_t i = 0; i < count; i++)
        action(i);
    std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
    return taken.count() / (double)count;
}

static void throw_through(const uint8_t *code)
{
    try {
        ((thunk_function *)code)([] { throw 1; });
    } catch (int) {
    }
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 3);
    bool by_steps = std::string(argv[1]) == "steps";
    size_t count = std::stoul(argv[2]);
    uint8_t *code = thunk_map(count);
    auto eh_frame = [&](size_t i) {
        return (thunk_eh_frame *)(code + (count + i) * THUNK_SPACING);
    };
    for (size_t i = 0; i < count; i++)
        thunk_write_eh_frame(eh_frame(i), code + i * THUNK_SPACING);
    std::vector<void *> handles(count);
    std::mt19937 random(1);

    double added = nanoseconds_each(count, [&](size_t i) {
        handles[i] = add(code + i * THUNK_SPACING, eh_frame(i), by_steps);
    });
    throw_through(code); // the old libgcc sorts its list now
    double thrown = nanoseconds_each(std::min<size_t>(count / 10, 50000), [&](size_t) {
        throw_through(code + random() % count * THUNK_SPACING);
    });
    std::shuffle(handles.begin(), handles.end(), random);
    double removed = nanoseconds_each(count, [&](size_t i) { drop(handles[i]); });
    printf("%f %f %f\n", added, removed, thrown);
}
