/* `jitscope code -- COMMAND`: the log of what a program compiles, written while it runs. */
#pragma once

#include "inspect/code_log.h"
#include "view/listing/code_list.h"

/*
 * Runs the command to its end. Each function that matches the log's choice goes to `list`, unless
 * that is NULL. `status` is the program's.
 */
bool code_follow(char **command, struct runtime_options runtimes, struct code_log *log,
                 struct code_list *list, int *status, GError **error);
