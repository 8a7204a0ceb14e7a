/* usage: misbehaves overrun|overflow|leak|race. Gives a sanitizer something to report. */
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static int number = INT_MAX;
static char *block;

static void *write_number(void *unused)
{
    number = 1;
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t threads[2];
    block = calloc(1, 1);
    if (strcmp(argv[1], "overrun") == 0)
        block[argc] = 1;
    if (strcmp(argv[1], "overflow") == 0)
        number += argc;
    for (int i = 0; strcmp(argv[1], "leak") == 0 && i < 100; i++)
        block = calloc(1, 1);
    for (int i = 0; strcmp(argv[1], "race") == 0 && i < 2; i++)
        pthread_create(&threads[i], NULL, write_number, NULL);
    for (int i = 0; strcmp(argv[1], "race") == 0 && i < 2; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
