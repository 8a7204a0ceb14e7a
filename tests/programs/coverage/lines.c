/* Plain statements, one to a line, for comparing with gcov. */
#include <stdio.h>

static int steps(unsigned number)
{
    int count = 0;
    while (number != 1) {
        if (number % 2)
            number = 3 * number + 1;
        else
            number /= 2;
        count++;
    }
    return count;
}

__attribute__((noinline)) static void complain(int count)
{
    printf("too long: %d\n", count);
}

int main(void)
{
    int total = 0;
    for (unsigned number = 1; number <= 100; number++) {
        int count = steps(number);
        if (count > 1000)
            complain(count);
        total += count;
    }
    printf("%d\n", total);
    return 0;
}
