// Does what profilers that live inside a program break: it takes the loader's and the allocator's
// locks, throws, and waits in calls that are never restarted. It prints how many were interrupted.
#include <dlfcn.h>
#include <poll.h>
#include <sys/epoll.h>

#include <atomic>
#include <cstdio>
#include <stdexcept>
#include <thread>
#include <vector>

static std::atomic<bool> done;
static std::atomic<int> interrupted;

static void load()
{
    dlclose(dlopen("libz.so.1", RTLD_NOW));
}

static void allocate_and_throw()
{
    try {
        throw std::runtime_error(std::string(5000, 'x'));
    } catch (const std::exception &) {
        return;
    }
}

static void wait_briefly()
{
    static int set = epoll_create1(0);
    epoll_event event;
    timespec pause = {0, 2000000};
    interrupted += poll(nullptr, 0, 2) < 0;
    interrupted += epoll_wait(set, &event, 1, 2) < 0;
    interrupted += nanosleep(&pause, nullptr) < 0;
}

int main()
{
    std::vector<std::thread> threads;
    for (auto work : {load, allocate_and_throw, wait_briefly})
        threads.emplace_back([work] {
            while (!done)
                work();
        });
    std::puts("ready");
    std::fflush(stdout);
    std::getchar();
    done = true;
    for (auto &thread : threads)
        thread.join();
    std::printf("%d interrupted\n", interrupted.load());
}
