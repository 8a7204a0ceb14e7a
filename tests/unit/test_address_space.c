/* Code that nothing describes is read from the process, which may replace it at any time. */
#include <string.h>
#include <unistd.h>

#include "code/address_space.h"
#include "unit.h"

/* Returns the byte that the unwinder would go by. */
static uint8_t sample(struct address_space *space, uint64_t address)
{
    struct code *window = address_space_unknown(space, address);
    image_site(&window->image, address, false);
    const uint8_t *bytes = g_bytes_get_data(window->bytes, NULL);
    return bytes[address - window->address];
}

UNIT_TEST(new_code_is_noticed_even_if_every_sample_is_at_a_known_address)
{
    static uint8_t code[64];
    uint64_t address = (uintptr_t)code;
    struct target target = {.pid = getpid()};
    struct address_space space;
    address_space_init(&space, &target);
    address_space_map(
        &space, &(struct map_entry){.start = address, .end = address + sizeof code, .path = ""},
        NULL);
    for (uint8_t version = 1; version < 4; version++) {
        memset(code, version, sizeof code);
        int stale = 0;
        for (int i = 0; i < 1000; i++)
            stale += sample(&space, address) != version;
        assert_in_range(stale, 0, 20);
    }
    address_space_clear(&space);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(new_code_is_noticed_even_if_every_sample_is_at_a_known_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
