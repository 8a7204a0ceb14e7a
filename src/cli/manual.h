/* Manual pages, made from the tables that parse the command line, so that they miss nothing. */
#pragma once

/*
 * Prints a command's page, or for NULL jitscope(1), in scdoc's markup. Standard input gives what no
 * table holds: the description, and any sections after it. Returns the exit status.
 */
int manual_print(const char *name);
