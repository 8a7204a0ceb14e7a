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
    block = calloc(1, 1);
    if (strcmp(argv[1], "overrun") == 0)
        block[argc] = 1;
    if (strcmp(argv[1], "overflow") == 0)
        number += argc;
    for (int i = 0; strcmp(argv[1], "leak") == 0 && i < 100; i++)
        block = calloc(1, 1);
    pthread_t thread;
    if (strcmp(argv[1], "race") == 0 && pthread_create(&thread, NULL, write_number, NULL) == 0) {
        write_number(NULL);
        pthread_join(thread, NULL);
    }
    return 0;
}
