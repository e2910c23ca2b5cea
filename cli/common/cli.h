/* Commands, and their arguments. A new command is one file, and one line in main.c's table. */
#pragma once

#include "cli/output/report.h"

typedef struct cli_flag {
    const char *name;  /* without its dashes */
    char letter;       /* its short form, or 0 */
    const char *value; /* names its value in the help; NULL for a switch */
    const char *help;
} cli_flag;

typedef struct cli_arguments cli_arguments;

typedef struct cli_command {
    const char *name;
    const char *operands; /* for the usage line */
    const char *summary;
    const char *details;   /* a paragraph for --help; may be NULL */
    const cli_flag *flags; /* ends with {0}; may be NULL. --help and --json need no entry */
    bool reads;            /* its operands are sources, and every reader option is a flag */
    cli_exit (*run)(const cli_arguments *arguments);
} cli_command;

typedef struct cli_given {
    const cli_flag *flag;
    const char *value;
} cli_given;

struct cli_arguments {
    const cli_command *command;
    const hr_catalog *catalog;
    bool help, json;
    const char **operands;
    size_t operand_count;
    cli_given *given; /* the command's own flags, in order */
    size_t given_count;
    hr_options *options; /* NULL unless the command reads */
};

/* Reports what is wrong. Free the arguments either way. */
cli_exit cli_parse(const cli_command *command, const hr_catalog *catalog, char **words,
                   cli_arguments *arguments);
void cli_arguments_free(cli_arguments *arguments);

/* The last value of one of the command's own flags: "" for a switch, NULL if it is not given. */
const char *cli_value(const cli_arguments *arguments, const char *flag);
/* These leave `*value` alone if the flag is not given, and report a bad value. An integer
 * may end in K, M or G (powers of 1024). */
bool cli_integer(const cli_arguments *arguments, const char *flag, int64_t min, int64_t *value);
bool cli_number(const cli_arguments *arguments, const char *flag, double min, double max,
                double *value);

/* The catalog's table of what hr_options_set() takes. */
const hr_catalog_option *const *cli_reader_options(const hr_catalog *catalog);
void cli_print_help(const cli_command *command, const hr_catalog *catalog);
