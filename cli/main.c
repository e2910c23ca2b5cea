/* The table of commands. */
#include "cli/common/cli.h"

#include <signal.h>
#include <string.h>

/* One line per command, in the order of the help. */
/* clang-format off */
#define COMMANDS(X) \
    X(peek) \
    X(bench) \
    X(dump) \
    X(pack) \
    X(check) \
    X(stats) \
    X(index) \
    X(cache) \
    X(run) \
    X(list) \
    /* end */
/* clang-format on */

#define DECLARE(name) extern const cli_command cli_command_##name;
#define ADDRESS(name) &cli_command_##name,
COMMANDS(DECLARE)

static const cli_command *const commands[] = {COMMANDS(ADDRESS)};

static void print_overview(FILE *stream)
{
    fputs("Usage: headrace COMMAND [ARGUMENTS]\n\n"
          "Turns files into batches of tensors for training.\n\nCommands:\n",
          stream);
    for (size_t i = 0; i < CLI_COUNT(commands); i++)
        fprintf(stream, "  %-7s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nStart with 'headrace peek YOUR_DATA'. 'headrace COMMAND --help' lists the flags, and\n"
          "'headrace --version' prints the version.\n"
          "Exit status: 0, 1 for bad data, 2 for bad usage.\n",
          stream);
}

static cli_exit run(const cli_command *command, char **words)
{
    hr_error err;
    hr_catalog *catalog = hr_catalog_open(&err);
    if (!catalog) return cli_fail_with(&err);
    cli_arguments arguments;
    cli_exit result = cli_parse(command, catalog, words, &arguments);
    if (!result && arguments.help)
        cli_print_help(command, catalog);
    else if (!result)
        result = command->run(&arguments);
    cli_arguments_free(&arguments);
    hr_catalog_close(catalog);
    return result;
}

static cli_exit dispatch(const char *name, char **words)
{
    cli_nearest nearest = {.given = name};
    for (size_t i = 0; i < CLI_COUNT(commands); i++) {
        if (strcmp(commands[i]->name, name) == 0) return run(commands[i], words);
        cli_offer(&nearest, commands[i]->name);
    }
    if (nearest.best)
        return cli_fail(CLI_BAD_USAGE, "unknown command '%s'; did you mean '%s'?", name,
                        nearest.best);
    return cli_fail(CLI_BAD_USAGE, "unknown command '%s'; see 'headrace --help'", name);
}

static bool is_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_overview(stderr);
        return CLI_BAD_USAGE;
    }
    /* A file that outgrows its limit is then a failed write, which cleans up after itself. */
    signal(SIGXFSZ, SIG_IGN);

    cli_exit result = CLI_OK;
    if (strcmp(argv[1], "--version") == 0)
        printf("headrace %s\n", hr_version());
    else if (!is_help(argv[1]))
        result = dispatch(argv[1], argv + 2);
    else if (argc > 2)
        result = dispatch(argv[2], (char *[]){"--help", NULL});
    else
        print_overview(stdout);

    if (fflush(stdout) != 0 || ferror(stdout)) return cli_fail_errno("standard output", "write");
    return result;
}
