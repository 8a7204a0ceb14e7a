/* What the commands share. This folder is the only code that prints errors or decides to exit. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

#include "profile/profile.h"
#include "view/filter.h"

#define CLI_DEFAULT_RECORDING "profile.jitscope"

enum {
    EXIT_USAGE = 2,
    CLI_NOT_GIVEN = G_MININT, /* a number that no option has set */
};

/* cli/command_NAME.c defines `const struct command command_NAME`. */
struct command {
    const char *name;
    int rank; /* its place in the list that --help prints */
    const char *operands;
    const char *summary;
    const char *examples;
    /* argv[0] is the command's name. Returns the exit status, or a program's (target/launch.h). */
    int (*run)(const struct command *command, int argc, char **argv);
    const struct command *on_coverage; /* NULL, or what stands in for it on a coverage file */
    bool takes_bare_command; /* its first operand, and all after it, is a command to launch */
    /* Set on a copy, it makes `run` only show its options. */
    const struct command_reader *reader;
};

/* What completion and the manual learn a command's options by, so that neither can lag behind. */
struct command_reader {
    void (*read)(const struct command *command, const GOptionEntry *options, void *context);
    void *context;
};

/* What is left of a command line when the options are taken out. */
struct cli_arguments {
    char **operands;
    int operand_count;
    char **launch; /* the words after "--", or NULL */
};

/* The options that select samples, as the user gave them. */
struct cli_filter_options {
    char *thread;
    char *time;
    char *tier;
    char *state;
    char *event;
    char **focus, **exclude;
    gboolean is_own, has_no_inlining;
};

/*
 * Parses the options, wherever they stand before "--". If `filter` is not NULL, the command also
 * takes the options that select samples. Strings are stored as given, whatever the locale, so
 * declare them as G_OPTION_ARG_FILENAME. Only an array may be given two values.
 */
bool cli_parse(const struct command *command, int argc, char **argv, const GOptionEntry *options,
               struct cli_filter_options *filter, struct cli_arguments *arguments, GError **error);

void cli_arguments_clear(struct cli_arguments *arguments);

void cli_filter_options_clear(struct cli_filter_options *options);

/* `words` may be NULL. */
void cli_add_operands(struct cli_arguments *arguments, char *const *words);

/* For commands that launch nothing: words after "--" are operands, at most `limit`. */
bool cli_limit_operands(struct cli_arguments *arguments, int limit, GError **error);

/* For "[FILE] [PATTERN]": returns the file. A lone operand that names no file is the pattern. */
const char *cli_split_operands(const struct cli_arguments *arguments, const char **pattern);

/* For "[FILE...] [PATTERN]": takes the pattern, if there is one, off the operands. */
char *cli_take_pattern(struct cli_arguments *arguments);

/* Whether `output`, which may be NULL, is one of the inputs or, if there are none, `fallback`. */
bool cli_overwrites_input(const char *output, char *const *inputs, const char *fallback);

/* "2.5", "2.5s", "300ms" or "5m" as nanoseconds. */
bool cli_parse_duration(const char *option, const char *text, uint64_t *duration, GError **error);

/*
 * Opens `path`, or the default recording if it is NULL, prints its warnings, and keeps the samples
 * that `filter` (which may be NULL) selects.
 */
struct profile *cli_open_profile(const char *path, const struct cli_filter_options *filter,
                                 GError **error);

/* The same for a list that NULL ends, whose files are merged. It may be empty. */
struct profile *cli_open_profiles(char *const *paths, const struct cli_filter_options *filter,
                                  GError **error);

/* Whoever owns an input may have chosen its source files, so root reads those with their rights. */
void cli_heed_owner(struct profile *profile, const char *path);

/* One line of our own on standard error. */
void cli_say(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* A line for each of these strings. */
void cli_warn(const GPtrArray *warnings);

/* These print their line and return the exit status. */
int cli_fail(const GError *error);
int cli_usage(const struct command *command, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Prints the value on standard output and releases it. */
void cli_print_json(json_t *value);
