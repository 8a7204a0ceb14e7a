// Registers two of its own functions as one, with the program's whole .eh_frame. The unwinder then
// runs on the library's copy of a real compiler's rules, personality routine and landing pads.
#include "thunk.h"

#define REGISTERED __attribute__((noinline, section("registered")))

extern "C" const char __start_registered[], __stop_registered[], __GNU_EH_FRAME_HDR[], _end[];
extern "C" const void *_Unwind_Find_FDE(const void *pc, void *bases[3]);

struct guard {
    ~guard()
    {
        printf("cleaned up, ");
    }
};

static REGISTERED void thrower()
{
    guard on_the_way;
    throw 7;
}

static REGISTERED void catcher()
{
    try {
        thrower();
    } catch (int value) {
        printf("caught %d\n", value);
    }
}

static const void *rules_for(void (*function)())
{
    void *bases[3];
    return _Unwind_Find_FDE((const void *)function, bases);
}

int main()
{
    const void *originals[] = {rules_for(thrower), rules_for(catcher)};
    int32_t distance;
    memcpy(&distance, __GNU_EH_FRAME_HDR + 4, sizeof distance);
    jitscope_code_desc desc = {sizeof desc, "both", __start_registered};
    desc.code_size = __stop_registered - __start_registered;
    desc.eh_frame = __GNU_EH_FRAME_HDR + 4 + distance;
    desc.eh_frame_size = _end - (const char *)desc.eh_frame; // a zero word ends it sooner
    REQUIRE(jitscope_register(&desc, nullptr) == 0);
    REQUIRE(rules_for(thrower) != originals[0] && rules_for(catcher) != originals[1]);
    catcher();
}
