/* Prints its id and each signal that it gets, and obeys the lines "work", "suspend" and "exit". */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static void report(int number)
{
    char line[16];
    if (write(STDOUT_FILENO, line, snprintf(line, sizeof line, "got %d\n", number)) < 0)
        _exit(1);
}

__attribute__((noinline)) static void work(void)
{
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 10;)
        for (volatile int i = 0; i < 100000; i++)
            ;
    puts("worked");
}

int main(void)
{
    const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    struct sigaction action = {.sa_handler = report, .sa_flags = SA_RESTART};
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        sigaction(numbers[i], &action, NULL);
    setvbuf(stdin, NULL, _IONBF, 0);
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("%d\n", getpid());
    for (char line[32]; fgets(line, sizeof line, stdin) && strcmp(line, "exit\n") != 0;) {
        if (strcmp(line, "work\n") == 0)
            work();
        if (strcmp(line, "suspend\n") == 0)
            raise(SIGTSTP);
        if (strcmp(line, "default\n") == 0 && signal(SIGINT, SIG_DFL) != SIG_ERR)
            puts("restored");
    }
    return 7;
}
