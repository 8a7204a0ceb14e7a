/* Two callers take turns to raise a signal, whose handler runs on a stack of its own. */
#include <signal.h>
#include <stdlib.h>

#include "burn.h"

enum {
    STACK_SIZE = 64 << 10,
    STEPS = 300000
};

KEPT static void left_leaf(void)
{
    burn_steps(STEPS);
}

KEPT static void right_leaf(void)
{
    burn_steps(STEPS);
}

KEPT static void handler(int number)
{
    if (number == SIGUSR1)
        left_leaf();
    else
        right_leaf();
}

KEPT static void left(void)
{
    raise(SIGUSR1);
}

KEPT static void right(void)
{
    raise(SIGUSR2);
}

int main(void)
{
    static char stack[STACK_SIZE];
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK};
    if (sigaltstack(&(stack_t){stack, .ss_size = sizeof stack}, NULL) ||
        sigaction(SIGUSR1, &action, NULL) || sigaction(SIGUSR2, &action, NULL))
        abort();
    while (cpu_milliseconds() < 1000) {
        left();
        right();
    }
    return 0;
}
