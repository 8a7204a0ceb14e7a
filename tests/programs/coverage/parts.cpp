/* Functions that GCC splits and clones. A comment that is a number says how often its line runs. */
#include <algorithm>
#include <cstdio>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

volatile int sink, rounds = 1000;

__attribute__((weak)) int with_cold(int i)
{
    return i % 10 ? i : throw std::runtime_error("tenth"); // 1000
}

__attribute__((weak)) void note(int value)
{
    sink = value;
}

int with_part(int i)
{
    if (__builtin_expect(i % 8 != 0, 1)) // 2000
        return 0;
    for (int j = 0; j < rounds % 7; j++) {
        note(j), note(i), note(j * i), note(j + i), note(j - i), note(j ^ i); // 1500
        note(j), note(i), note(j * i), note(j + i), note(j - i), note(j ^ i);
        note(j), note(i), note(j * i), note(j + i), note(j - i), note(j ^ i);
    }
    return sink;
}

__attribute__((noinline)) static int cloned(int i, int mode)
{
    sink = i; // 2000
    for (int j = 0; j < mode * 3; j++)
        note(i / mode);
    return i % mode;
}

template <typename T> __attribute__((noinline)) T twice(T value)
{
    return value + value;
}

int inlined_but_kept(int i)
{
    return sink = i * 3; // 1000
}

int never(int i)
{
    return i > 3 ? sink : with_cold(i);
}

struct Shape {
    std::string name = "a name that is too long to be stored in place";
    virtual ~Shape()
    {
        sink = 1;
    }
};

int (*volatile by_pointer)(int) = with_part;

int main()
{
    std::map<std::string, std::vector<int>> groups;
    for (int i = 0; i < rounds; i++) {
        try {
            groups[std::to_string(i % 3)].push_back(with_cold(i));
        } catch (std::exception &) {
            note(0); // 100
        }
        sink = with_part(i) + by_pointer(i) + cloned(i, 3) + cloned(i, 5) + inlined_but_kept(i);
    }
    std::sort(groups["1"].begin(), groups["1"].end(), [](int a, int b) { return a > b; });
    Shape shape;
    if (sink == -1)
        sink = twice(1.5);
    std::printf("%d\n", twice(groups["1"][0]));
}
