/* The commands that the build found. */
#pragma once

#include "cli/cli.h"

/* By rank, and ended by NULL. Free it with g_free(). */
const struct command **commands_list(void);

/* These return NULL if there is none. */
const struct command *commands_find(const char *name);
char *commands_near(const char *name);

/* The command, or its form for coverage if that is what the words name. */
const struct command *commands_form(const struct command *command, int argc, char **argv);

/* Hands the command's options to the reader. Returns the exit status. */
int commands_show_options(const struct command *command, const struct command_reader *reader);
