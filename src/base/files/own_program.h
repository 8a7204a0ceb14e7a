/*
 * Where our own program is. In the release archive, bin/jitscope (packaging/launcher.c) runs a copy
 * of the C library's loader, which loads the program and its libraries from the folder that it is
 * in.
 */
#pragma once

#define ARCHIVE_FOLDER "libexec/jitscope"
#define ARCHIVE_LOADER "jitscope" /* it names the process */
#define ARCHIVE_PROGRAM "program"

/* The folder of the archive's libraries, or NULL if we were installed in another way. */
char *own_program_archive_folder(void);

/* What starts another jitscope. */
char *own_program_path(void);

/* Sets LC_CTYPE, which the host of an archive may have no file for. Call it before any thread
 * starts. */
void own_program_use_utf8(void);
