#include "cli/manual.h"

#include <stdio.h>
#include <string.h>

#include "cli/commands.h"

/* As text, not as markup. */
static void print_plain(const char *text)
{
    for (const char *next = text; *next; next++) {
        if (strchr(next == text ? "\\*_#-.;[|]`" : "\\*_", *next))
            putchar('\\');
        putchar(*next);
    }
}

static void print_description(void)
{
    puts("\n# DESCRIPTION\n");
    for (int byte; (byte = getchar()) != EOF;)
        putchar(byte);
}

static void print_synopsis(const struct command *command)
{
    g_auto(GStrv) forms = g_strsplit(*command->operands ? command->operands : " ", "  or  ", -1);
    for (char **form = forms; *form; form++)
        printf("\n*jitscope %s* [OPTION...] %s\n", command->name, *form);
}

static void print_options(const GOptionEntry *options)
{
    for (; options->long_name; options++) {
        putchar('\n');
        if (options->short_name)
            printf("*-%c*, ", options->short_name);
        printf("*--%s*", options->long_name);
        if (options->arg_description)
            printf(" _%s_", options->arg_description);
        fputs("\n\t", stdout);
        print_plain(options->description);
        puts(".");
    }
    puts("\n*-h*, *--help*\n\tShow the options, with examples.");
}

static void print_examples(const char *examples)
{
    g_autoptr(GString) text = g_string_new(examples);
    g_string_replace(text, "\\", "\\\\", 0);
    printf("\n```\n%s\n```\n", g_strchomp(text->str));
}

static void print_page(const struct command *command, const GOptionEntry *options,
                       G_GNUC_UNUSED void *context)
{
    printf("jitscope-%s(1) \"jitscope " JITSCOPE_VERSION "\"\n\n# NAME\n\njitscope-%s - ",
           command->name, command->name);
    print_plain(command->summary);
    puts("\n\n# SYNOPSIS");
    print_synopsis(command);
    print_description();
    puts("\n# OPTIONS");
    print_options(options);
    puts("\n# EXAMPLES");
    print_examples(command->examples);
}

static void print_coverage_form(const struct command *command, const GOptionEntry *options,
                                G_GNUC_UNUSED void *context)
{
    puts("\n# ON COVERAGE");
    print_synopsis(command);
    putchar('\n');
    print_plain(command->summary);
    puts(". These are then the options:");
    print_options(options);
    print_examples(command->examples);
}

static void print_main_page(void)
{
    puts("jitscope(1) \"jitscope " JITSCOPE_VERSION "\"\n\n"
         "# NAME\n\njitscope - Show what JIT-compiled code really does\n\n"
         "# SYNOPSIS\n\n*jitscope* COMMAND [OPTION...]\n\n*jitscope* *--help* | *--version*\n\n"
         "# COMMANDS");
    g_autofree const struct command **commands = commands_list();
    for (size_t i = 0; commands[i]; i++) {
        printf("\n*jitscope-%s*(1)\n\t", commands[i]->name);
        print_plain(commands[i]->summary);
        puts(".");
    }
    print_description();
}

int manual_print(const char *name)
{
    if (!name) {
        print_main_page();
        return EXIT_SUCCESS;
    }
    const struct command *command = commands_find(name);
    if (!command)
        return EXIT_USAGE;
    int status = commands_show_options(command, &(struct command_reader){.read = print_page});
    if (command->on_coverage)
        status |= commands_show_options(command->on_coverage,
                                        &(struct command_reader){.read = print_coverage_form});
    puts("\n# SEE ALSO\n\n*jitscope*(1)");
    return status;
}
