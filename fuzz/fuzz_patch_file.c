/* A patch file, and the plan for its edit. Its assembly goes through GNU as, so this is slow. */
#include <unistd.h>

#include "patch/plan/binding.h"
#include "patch/plan/plan.h"
#include "support.h"

/* We stand in for its process, and the file's original for the function there. */
static void make_plans(const struct patch_file *file)
{
    const GByteArray *original = file->original->bytes;
    struct runtime_process process = {.target.pid = getpid()};
    address_space_init(&process.space, &process.target);
    AUTO(code) code = code_create(CODE_JIT, 0x10000000, original->len);
    code_set_function(code, (struct function_name){.name = file->identity.function});
    g_autoptr(GBytes) bytes = g_bytes_new(original->data, original->len);
    AUTO(pins) pins = pins_find(NULL, arch_host(), code, bytes);
    struct subject subject = {&process, code, .pins = pins};

    g_assert_true(binding_matches(file, &subject));
    for (int is_control = false; is_control <= true; is_control++) {
        g_autoptr(GError) error = NULL;
        AUTO(patch_plan) plan = patch_plan_create(
            file, &subject, (struct plan_options){is_control, .is_unsafe = true}, &error);
        g_assert_true(!plan != !error);
    }
    address_space_clear(&process.space);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    AUTO(patch_file) file = patch_file_read(fuzz_file(data, size), true, &error);
    g_assert_true(!file != !error);
    if (file && file->original->bytes->len)
        make_plans(file);
    return 0;
}
