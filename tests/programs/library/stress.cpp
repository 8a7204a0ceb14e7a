// Threads register, move, remove and throw, while signal handlers look up their neighbours' code.
#include <atomic>
#include <chrono>
#include <csignal>
#include <random>
#include <thread>
#include <vector>

#include "thunk.h"

// Neighbouring slots belong to different threads. The last of each group is never removed.
constexpr size_t THREADS = 3, GROUP = THREADS + 1, SLOTS = GROUP * 300;

static uint8_t *code;
static std::atomic<bool> is_over;
static std::atomic<long> throws, lookups;

// Names differ in length and letter, so that a torn one shows.
static void name_slot(size_t slot, char *name)
{
    size_t length = 1 + slot % 60;
    for (size_t i = 0; i < length; i++)
        name[i] = 'a' + slot % 26;
    name[length] = '\0';
}

static jitscope_code *register_slot(size_t slot)
{
    char name[64];
    name_slot(slot, name);
    return thunk_register(name, code + slot * THUNK_SPACING, nullptr);
}

static void look_up_some(int)
{
    for (int i = 0; i < 20; i++) {
        size_t slot = lookups.fetch_add(1, std::memory_order_relaxed) * 7 % SLOTS;
        char name[64], expected[64];
        jitscope_code_info info = {sizeof info, nullptr, 0, 0};
        if (jitscope_lookup(code + slot * THUNK_SPACING + 3, &info, name, sizeof name) != 0) {
            REQUIRE(slot % GROUP != THREADS);
            continue;
        }
        name_slot(slot, expected);
        REQUIRE(strcmp(name, expected) == 0 && info.code == code + slot * THUNK_SPACING);
    }
}

static void throw_through(const uint8_t *thunk)
{
    try {
        ((thunk_function *)thunk)([] { throw 1; });
    } catch (int) {
        throws.fetch_add(1, std::memory_order_relaxed);
    }
}

static void churn(size_t thread)
{
    std::minstd_rand random(thread + 1);
    std::vector<jitscope_code *> handles(SLOTS);
    while (!is_over) {
        size_t slot = random() % (SLOTS / GROUP) * GROUP + thread;
        uint8_t *thunk = code + slot * THUNK_SPACING;
        if (!handles[slot]) {
            handles[slot] = register_slot(slot);
            continue;
        }
        if (random() % 8 == 0) {
            // Far away, where the index has to grow nodes and free them again.
            REQUIRE(jitscope_move(handles[slot], (void *)((random() % 64 + 1) << 20 | slot << 4)) ==
                    0);
            REQUIRE(jitscope_move(handles[slot], thunk) == 0);
            throw_through(thunk);
        }
        REQUIRE(jitscope_unregister(handles[slot]) == 0);
        handles[slot] = nullptr;
    }
}

int main()
{
    code = thunk_map(SLOTS);
    for (size_t slot = THREADS; slot < SLOTS; slot += GROUP)
        register_slot(slot);
    signal(SIGUSR1, look_up_some);
    std::vector<std::thread> threads(THREADS);
    for (size_t i = 0; i < THREADS; i++)
        threads[i] = std::thread(churn, i);
    while (throws < 5000 || lookups < 50000) {
        for (std::thread &thread : threads)
            pthread_kill(thread.native_handle(), SIGUSR1);
        std::this_thread::sleep_for(std::chrono::microseconds(500));
    }
    is_over = true;
    for (std::thread &thread : threads)
        thread.join();
    puts("done");
}
