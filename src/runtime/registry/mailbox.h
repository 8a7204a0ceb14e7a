/*
 * The socket to which watched processes hand the files of their journals. A file outlives its
 * process, so even the last events of a program that crashes are read.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* NULL if no socket can be had. */
struct registry_mailbox *registry_mailbox_create(void);
void registry_mailbox_destroy(struct registry_mailbox *mailbox);

/* The value of a registry's `watcher` that leads here. */
uint64_t registry_mailbox_watcher(const struct registry_mailbox *mailbox);

/* The oldest journal of that registry that started after `time`, for the caller to close; or -1. */
int registry_mailbox_take(struct registry_mailbox *mailbox, pid_t pid, uint64_t registry,
                          uint64_t time);

/* The address of the registry whose journal the process sent last, or 0. */
uint64_t registry_mailbox_find(struct registry_mailbox *mailbox, pid_t pid);

/* Gives a file back, because it may be that of the program which the process has executed. */
void registry_mailbox_return(struct registry_mailbox *mailbox, pid_t pid, int file);
