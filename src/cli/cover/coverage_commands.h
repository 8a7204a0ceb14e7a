/* `report`, `annotate` and `export` as they work on coverage, where they have other options. */
#pragma once

#include "cli/cli.h"

/* Whether the words name a coverage file, or name no file where only that default exists. */
bool cli_means_coverage(int argc, char **argv);

extern const struct command coverage_report_command, coverage_annotate_command,
    coverage_export_command;
