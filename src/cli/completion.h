/* Completion for every shell. The scripts in packaging/ only pass words in and show the answer. */
#pragma once

/*
 * `words` follow "jitscope", and the last is the one being typed. The first line printed says what
 * may stand there: "files", "folders", "processes", "command N" (a command line that starts at
 * word N, counted from 1), or "words", which then follow as WORD:DESCRIPTION, one to a line.
 * Returns the exit status.
 */
int completion_print(int count, char **words);
