// Calls each function a known number of times, by every way that control can take.
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

#define KEPT extern "C" __attribute__((noinline, used))

static thread_local volatile long sink;
static jmp_buf escape;

#define MARKER(name) \
    KEPT void name() \
    { \
        sink = sink + __LINE__; \
    }
MARKER(tick)
MARKER(cleaned)
MARKER(caught)
MARKER(survived)
MARKER(handled)
MARKER(escaped)
MARKER(after_fork)
MARKER(case_two)
MARKER(label_one)
MARKER(never)

struct Guard {
    ~Guard()
    {
        cleaned();
    }
};

KEPT void thrower(int number)
{
    Guard guard;
    if (number % 4 == 0)
        throw std::runtime_error("four");
    survived();
}

KEPT long choose(int number)
{
    switch (number % 7) {
    case 0:
        return sink * 3;
    case 1:
        sink = 5;
        __attribute__((fallthrough));
    case 2:
        case_two();
        return 2;
    case 3:
        return sink ^ 77;
    case 4:
        return sink / 9;
    case 5:
        return sink - number;
    default:
        return 0;
    }
}

KEPT void interpret(const char *program)
{
    static const void *const labels[] = {&&stop, &&one, &&two};
    goto *labels[*program++ - '0'];
one:
    label_one();
    goto *labels[*program++ - '0'];
two:
    sink = 2;
    goto *labels[*program++ - '0'];
stop:;
}

KEPT void leave()
{
    longjmp(escape, 1);
}

KEPT void work()
{
    for (int i = 0; i < 1000000; i++)
        tick();
    for (int i = 0; i < 700; i++) {
        try {
            thrower(i);
        } catch (const std::runtime_error &) {
            caught();
        }
        sink = choose(i);
    }
}

int main(int argc, char **argv)
{
    signal(SIGTRAP, [](int) { handled(); });
    raise(SIGTRAP);
    sigset_t trap;
    sigemptyset(&trap);
    sigaddset(&trap, SIGTRAP);
    sigprocmask(SIG_BLOCK, &trap, nullptr);
    if (setjmp(escape) == 0)
        leave();
    escaped();
    interpret("1211210");
    if (argc > 2)
        never();

    pid_t child = fork();
    for (int i = 0; i < 5000000; i++)
        after_fork();
    std::vector<std::thread> threads(argc > 1 ? strtol(argv[1], nullptr, 10) : 4);
    for (auto &thread : threads)
        thread = std::thread(work);
    for (auto &thread : threads)
        thread.join();
    if (child == 0)
        _exit(7);
    int status;
    waitpid(child, &status, 0);
    printf("child: %d\n", WEXITSTATUS(status));
    return 3;
}
