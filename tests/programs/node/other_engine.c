/* A large program that offers add-ons Node's interface, and runs generated code of its own. */
#include <string.h>
#include <sys/mman.h>

__asm__(".text\n"
        ".globl node_module_register\n"
        "node_module_register: .fill 9 << 20, 1, 0");

__attribute__((noinline)) static void spin(void)
{
    for (volatile int i = 0; i < 100000000; i++)
        continue;
}

int main(void)
{
    void *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, (const void *)spin, 256);
    __builtin___clear_cache(code, (char *)code + 256);
    ((void (*)(void))code)();
    return 0;
}
