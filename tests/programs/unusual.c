/* usage: unusual [moved]. Runs a while under each kind of frame that tables do not lead out of. */
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <ucontext.h>
#endif

#include "burn.h"

enum {
    MILLISECONDS = 100,
    PAGE = 1 << 16
};

KEPT static void spin(void)
{
    burn(MILLISECONDS);
}

KEPT static void in_handler(int number)
{
    (void)number;
    spin();
}

KEPT static void *in_thread(void *unused)
{
    spin();
    return unused;
}

#ifdef __GLIBC__
KEPT static void in_coroutine(void)
{
    spin();
}

static void run_coroutine(void)
{
    static char stack[PAGE];
    static ucontext_t outside, inside;
    getcontext(&inside);
    inside.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    inside.uc_link = &outside;
    makecontext(&inside, in_coroutine, 0);
    swapcontext(&outside, &inside);
}
#endif

#ifdef __x86_64__
#define ROUTINE(name, body) \
    __asm__(".text; .type " #name ", @function; " #name ":" body ".size " #name ", .-" #name); \
    void name(void)
#define LOOP "mov $1000000, %ecx; 1: dec %ecx; jnz 1b;"

ROUTINE(leaves_rax_alone, ".cfi_startproc;" LOOP "ret; .cfi_endproc;");
ROUTINE(frame_in_rax, ".cfi_startproc; mov %rsp, %rax; .cfi_def_cfa_register %rax; and $-64, %rsp;"
                      "call leaves_rax_alone; mov %rax, %rsp; ret; .cfi_endproc;");
/* The table says that the frame is at [rsp - 8], which no sample has. */
ROUTINE(frame_in_red_zone, ".cfi_startproc; mov %rsp, -24(%rsp); sub $16, %rsp;"
                           ".cfi_escape 0x0f, 5, 0x77, 0x78, 0x06, 0x23, 8;" LOOP
                           "mov -8(%rsp), %rsp; ret; .cfi_endproc;");
/* It has no table, and more instructions before its end than are followed. */
ROUTINE(long_and_aligned, "push %rbx; mov %rsp, %rbx; sub $9000, %rsp; and $-64, %rsp;" LOOP
                          "jz 2f; .rept 9000; nop; .endr; 2: mov %rbx, %rsp; pop %rbx; ret;");

INLINED void in_assembly(void (*routine)(void))
{
    for (double end = cpu_milliseconds() + MILLISECONDS; cpu_milliseconds() < end;)
        routine();
}
#endif

/* It has pages of its own, so that the code that moves it can run meanwhile. */
__attribute__((section("movable"), aligned(PAGE))) KEPT static void in_moved_code(void)
{
    burn_steps(1000000);
}

static void run_moved(void)
{
    static char copy[PAGE];
    void *start = (void *)in_moved_code;
    size_t size = getpagesize();
    memcpy(copy, start, size);
    if (mmap(start, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
        start)
        return;
    memcpy(start, copy, size);
    mprotect(start, size, PROT_READ | PROT_EXEC);
    __builtin___clear_cache(start, (char *)start + size);
    write(STDOUT_FILENO, "\n", 1);
    while (cpu_milliseconds() < 10 * MILLISECONDS)
        in_moved_code();
}

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1) {
        run_moved();
        return 0;
    }
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
    signal(SIGUSR1, in_handler);
    raise(SIGUSR1);
#ifdef __GLIBC__
    run_coroutine();
#endif
#ifdef __x86_64__
    in_assembly(frame_in_rax);
    in_assembly(frame_in_red_zone);
    in_assembly(long_and_aligned);
#endif
    return 0;
}
