// Throws and takes backtraces through registered code. It is a program, or a library for host.c.
#include <execinfo.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unwind.h>

#include "thunk.h"

extern "C" void __register_frame(void *), __deregister_frame(void *);

static int frames_seen, traced_frames_seen;

static bool is_thunk(uintptr_t return_address)
{
    return jitscope_lookup((void *)(return_address - 1), nullptr, nullptr, 0) == 0;
}

static _Unwind_Reason_Code count_frame(_Unwind_Context *context, void *is_beyond_thunk)
{
    traced_frames_seen += *(bool *)is_beyond_thunk;
    *(bool *)is_beyond_thunk |= is_thunk(_Unwind_GetIP(context));
    return _URC_NO_REASON;
}

// Counts the frames that lie beyond the thunk, in both ways.
static void look_and_throw()
{
    void *frames[64];
    int count = backtrace(frames, 64);
    frames_seen = traced_frames_seen = 0;
    for (int i = 0; i < count; i++) {
        if (is_thunk((uintptr_t)frames[i]))
            frames_seen = count - i - 1;
    }
    bool is_beyond_thunk = false;
    _Unwind_Backtrace(count_frame, &is_beyond_thunk);
    throw 42;
}

static void cross(const uint8_t *code)
{
    // The thunk clears this register, which the unwinder must bring back.
    register long kept asm(THUNK_CLEARS) = 7;
    asm volatile("" : "+r"(kept));
    int caught = 0;
    try {
        ((thunk_function *)code)(look_and_throw);
    } catch (int value) {
        caught = value;
    }
    asm volatile("" : "+r"(kept));
    REQUIRE(caught == 42 && kept == 7);
    REQUIRE(frames_seen >= 2 && traced_frames_seen >= 2);
}

static void cross_in_child(const uint8_t *code, jitscope_code *handle)
{
    if (fork() == 0) {
        cross(code);
        _exit(jitscope_unregister(handle));
    }
    int status;
    REQUIRE(wait(&status) > 0 && status == 0);
}

extern "C" int run_all()
{
#ifdef PRIVATE_LIBGCC
    REQUIRE(jitscope_mirror_to_unwinder(__register_frame, __deregister_frame) == 0);
#endif
    uint8_t *code = thunk_map(3), *second = code + THUNK_SPACING, *third = second + THUNK_SPACING;
    auto *eh_frame = (thunk_eh_frame *)(third + THUNK_SPACING);
    thunk_write_eh_frame(eh_frame, second);
    jitscope_code *handles[] = {thunk_register("by_steps", code, nullptr),
                                thunk_register("by_eh_frame", second, eh_frame)};
    memset(eh_frame, 0xff, sizeof *eh_frame);
    cross(code);
    cross(second);
    REQUIRE(jitscope_move(handles[1], third) == 0);
    cross_in_child(third, handles[1]);
    cross(third);
    for (jitscope_code *handle : handles)
        REQUIRE(jitscope_unregister(handle) == 0);
    printf("mirrored %d\n", jitscope_mirrored_unwinders());
    return 0;
}

int main()
{
    return run_all();
}
