/*
 * usage: renames tasks    a thread takes turns at two tasks, and is named after each
 *        renames late     threads run for an instant before they name themselves
 *        renames forks    a named thread makes a process, which does the work
 *        renames main     the first thread names itself
 *        renames sleeps   a thread sleeps under one name, and then under another
 */
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

static void be_named(const char *name)
{
    pthread_setname_np(pthread_self(), name);
}

KEPT static void import(void)
{
    burn(20);
}

KEPT static void export(void)
{
    burn(20);
}

static void *tasks(void *unused)
{
    for (int i = 0; i < 8; i++) {
        be_named("importing");
        import();
        be_named("exporting");
        export();
    }
    be_named("idle");
    return unused;
}

static void *late(void *unused)
{
    burn(0.5);
    be_named("worker");
    import();
    return unused;
}

static void *forks(void *unused)
{
    be_named("forking");
    if (fork() == 0) {
        burn(100);
        _exit(0);
    }
    wait(NULL);
    return unused;
}

static void *sleeps(void *unused)
{
    be_named("napping");
    usleep(300000);
    be_named("dozing");
    usleep(300000);
    return unused;
}

static void on_thread(void *(*run)(void *))
{
    pthread_t thread;
    pthread_create(&thread, NULL, run, NULL);
    pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    const char *way = argv[argc - 1];
    if (strcmp(way, "main") == 0)
        tasks(NULL);
    else if (strcmp(way, "late") == 0)
        for (int i = 0; i < 10; i++)
            on_thread(late);
    else
        on_thread(strcmp(way, "tasks") == 0 ? tasks : strcmp(way, "forks") == 0 ? forks : sleeps);
    return 0;
}
