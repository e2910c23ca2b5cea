/* Flags: a command's own, and one for each reader option in the library's catalog. */
#include "cli/common/cli.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define HELP_COLUMN 28

static const cli_flag common_flags[] = {{"json", 0, NULL, "Print the results as one JSON object"},
                                        {"help", 'h', NULL, "Show this help"},
                                        {0}};

const hr_catalog_option *const *cli_reader_options(const hr_catalog *catalog)
{
    static const hr_catalog_option *const none[] = {NULL};
    for (size_t i = 0; hr_catalog_entry_at(catalog, i); i++) {
        const hr_catalog_entry *entry = hr_catalog_entry_at(catalog, i);
        if (strcmp(entry->kind, "options") == 0) return entry->options;
    }
    return none;
}

static char *replace(char *text, char from, char to)
{
    for (char *at = text; *at; at++)
        if (*at == from) *at = to;
    return text;
}

/* The caller frees it. */
static char *flag_name(const char *option)
{
    return replace(cli_format("%s", option), '_', '-');
}

static bool is_switch(const hr_catalog_option *option)
{
    return strcmp(option->type, "bool") == 0;
}

static bool splits_on_commas(const hr_catalog_option *option)
{
    /* Paths, chains and formats may hold commas, so their flags are given once for each source. */
    return strncmp(option->type, "list", 4) == 0 && strncmp(option->name, "source", 6) != 0;
}

/* A flag as it was typed. */
typedef struct typed_flag {
    char *name; /* with underscores for dashes; NULL for a short one */
    char letter;
    const char *value; /* NULL unless it came in the same word */
    const char *word;
} typed_flag;

static typed_flag split_flag(const char *word)
{
    if (word[1] != '-') return (typed_flag){NULL, word[1], word[2] ? word + 2 : NULL, word};
    int length = (int)strcspn(word + 2, "=");
    char *name = replace(cli_format("%.*s", length, word + 2), '-', '_');
    return (typed_flag){name, 0, word[2 + length] ? word + 3 + length : NULL, word};
}

static const cli_flag *find_flag(const cli_flag *flags, const typed_flag *typed)
{
    char *name = typed->name ? flag_name(typed->name) : NULL;
    while (flags && flags->name &&
           !(name ? strcmp(flags->name, name) == 0 : flags->letter == typed->letter))
        flags++;
    free(name);
    return flags && flags->name ? flags : NULL;
}

static const hr_catalog_option *find_option(const cli_arguments *arguments, const char *name)
{
    if (!arguments->options || !name) return NULL;
    const hr_catalog_option *const *option = cli_reader_options(arguments->catalog);
    while (*option && strcmp((*option)->name, name) != 0) option++;
    return *option;
}

/* The value of --format, among the flags so far or in the `words` that are left; or NULL. */
static const char *named_format(const cli_arguments *arguments, char **words)
{
    static const char joined[] = "--format=";
    for (; *words; words++) {
        if (strcmp(*words, "--format") == 0) return words[1];
        if (strncmp(*words, joined, strlen(joined)) == 0) return *words + strlen(joined);
    }
    return hr_options_struct(arguments->options)->format;
}

/* The name of the reader that `format` calls, if it has that option; or NULL. */
static const char *reader_with_option(const hr_catalog *catalog, const char *format,
                                      const char *name)
{
    size_t length = strcspn(format, "( ");
    for (size_t i = 0; hr_catalog_entry_at(catalog, i); i++) {
        const hr_catalog_entry *entry = hr_catalog_entry_at(catalog, i);
        bool is_called = strlen(entry->name) == length && strncmp(entry->name, format, length) == 0;
        if (!is_called || strcmp(entry->kind, "reader") != 0) continue;
        for (const hr_catalog_option *const *option = entry->options; *option; option++)
            if (strcmp((*option)->name, name) == 0) return entry->name;
    }
    return NULL;
}

static cli_exit unknown_flag(const cli_arguments *arguments, const typed_flag *typed, char **words)
{
    int length = (int)strcspn(typed->word, "=");
    const char *format = arguments->options && typed->name ? named_format(arguments, words) : NULL;
    const char *reader =
        format ? reader_with_option(arguments->catalog, format, typed->name) : NULL;
    if (reader)
        return cli_fail(
            CLI_BAD_USAGE,
            "unknown flag %.*s; it belongs to the format, so write --format '%s(%s=...)'", length,
            typed->word, reader, typed->name);

    const cli_command *command = arguments->command;
    cli_nearest nearest = {.given = typed->name ? typed->name : typed->word + 1};
    for (const cli_flag *flag = command->flags; flag && flag->name; flag++)
        cli_offer(&nearest, flag->name);
    for (const cli_flag *flag = common_flags; flag->name; flag++) cli_offer(&nearest, flag->name);
    const hr_catalog_option *const *option = cli_reader_options(arguments->catalog);
    for (; command->reads && *option; option++)
        cli_offer_known_as(&nearest, (*option)->name, (*option)->other_names);

    if (!nearest.best)
        return cli_fail(CLI_BAD_USAGE, "unknown flag %.*s; see 'headrace %s --help'", length,
                        typed->word, command->name);
    char *best = flag_name(nearest.best);
    cli_warn("unknown flag %.*s; did you mean --%s?", length, typed->word, best);
    free(best);
    return CLI_BAD_USAGE;
}

static cli_exit set_option(hr_options *options, const char *name, const char *value, bool split)
{
    for (;; value++) {
        hr_error err;
        int length = (int)strcspn(value, split ? "," : "");
        char *item = cli_format("%.*s", length, value);
        hr_status status = hr_options_set(options, name, item, &err);
        free(item);
        if (status != HR_OK) return cli_fail_with(&err);
        value += length;
        if (!*value) return CLI_OK;
    }
}

/* `*words` is at the flag, and moves on to its value if that is a word of its own. */
static cli_exit take_flag(cli_arguments *arguments, const typed_flag *typed, char ***words)
{
    const cli_flag *flag = find_flag(arguments->command->flags, typed);
    if (!flag) flag = find_flag(common_flags, typed);
    const hr_catalog_option *option = flag ? NULL : find_option(arguments, typed->name);
    if (!flag && !option) return unknown_flag(arguments, typed, *words);

    const char *value = typed->value;
    bool needs_value = flag ? flag->value != NULL : !is_switch(option);
    if (needs_value && !value) {
        value = (*words)[1];
        if (!value || strncmp(value, "--", 2) == 0)
            return cli_fail(CLI_BAD_USAGE, "%s needs a value", typed->word);
        ++*words;
    }
    if (option)
        return set_option(arguments->options, option->name, value ? value : "true",
                          splits_on_commas(option));
    if (!needs_value && value) return cli_fail(CLI_BAD_USAGE, "--%s takes no value", flag->name);
    arguments->given[arguments->given_count++] = (cli_given){flag, value ? value : ""};
    return CLI_OK;
}

static cli_exit take_sources(cli_arguments *arguments)
{
    cli_exit result = CLI_OK;
    for (size_t i = 0; i < arguments->operand_count && !result; i++)
        result = set_option(arguments->options, "sources", arguments->operands[i], false);
    const hr_reader_options *options = hr_options_struct(arguments->options);
    if (result || options->source || options->sources) return result;
    return cli_fail(CLI_BAD_USAGE, "%s needs a SOURCE: a file, folder or glob",
                    arguments->command->name);
}

cli_exit cli_parse(const cli_command *command, const hr_catalog *catalog, char **words,
                   cli_arguments *arguments)
{
    size_t count = 0;
    while (words[count]) count++;
    *arguments = (cli_arguments){
        .command = command,
        .catalog = catalog,
        .operands = cli_need(calloc(count + 1, sizeof(const char *))),
        .given = cli_need(calloc(count + 1, sizeof(cli_given))),
        .options = command->reads ? cli_need(hr_options_create()) : NULL,
    };
    for (bool flags_ended = false; *words; words++) {
        if (flags_ended || (*words)[0] != '-' || !(*words)[1]) {
            arguments->operands[arguments->operand_count++] = *words;
        } else if (strcmp(*words, "--") == 0) {
            flags_ended = true;
        } else {
            typed_flag typed = split_flag(*words);
            cli_exit result = take_flag(arguments, &typed, &words);
            free(typed.name);
            if (result) return result;
        }
    }
    arguments->help = cli_value(arguments, "help") != NULL;
    arguments->json = cli_value(arguments, "json") != NULL;
    return command->reads && !arguments->help ? take_sources(arguments) : CLI_OK;
}

void cli_arguments_free(cli_arguments *arguments)
{
    free((void *)arguments->operands);
    free(arguments->given);
    if (arguments->options) hr_options_free(arguments->options);
}

const char *cli_value(const cli_arguments *arguments, const char *flag)
{
    for (size_t i = arguments->given_count; i-- > 0;)
        if (strcmp(arguments->given[i].flag->name, flag) == 0) return arguments->given[i].value;
    return NULL;
}

bool cli_integer(const cli_arguments *arguments, const char *flag, int64_t min, int64_t *value)
{
    static const char units[] = "KkMmGg";
    const char *text = cli_value(arguments, flag);
    if (!text) return true;
    char *end;
    errno = 0;
    int64_t number = strtoll(text, &end, 10);
    const char *unit = *end && !end[1] ? strchr(units, *end) : NULL;
    int shift = unit ? 10 * (int)((unit - units) / 2 + 1) : 0;
    if (errno || end == text || (*end && !unit) || number < min || number > INT64_MAX >> shift)
        return cli_fail(false, "--%s: '%s' is not a whole number of at least %" PRId64, flag, text,
                        min);
    *value = number << shift;
    return true;
}

bool cli_number(const cli_arguments *arguments, const char *flag, double min, double max,
                double *value)
{
    const char *text = cli_value(arguments, flag);
    if (!text) return true;
    char *end;
    double number = strtod(text, &end);
    if (end == text || *end || !(number >= min && number <= max))
        return cli_fail(false, "--%s: '%s' is not a number from %g to %g", flag, text, min, max);
    *value = number;
    return true;
}

static void print_flag(const cli_flag *flag)
{
    int column = flag->letter ? printf("  -%c, ", flag->letter) : printf("  ");
    column +=
        printf("--%s%s%s ", flag->name, flag->value ? " " : "", flag->value ? flag->value : "");
    cli_print_wrapped(flag->help, column, HELP_COLUMN);
}

static void print_option(const hr_catalog_option *option)
{
    const char *value = is_switch(option)                  ? NULL
                        : splits_on_commas(option)         ? "A,B,..."
                        : strchr(option->type, '|')        ? option->type
                        : strcmp(option->type, "int") == 0 ? "N"
                                                           : "TEXT";
    cli_text help = {0};
    cli_add(&help, "%s", option->help);
    if (value && option->default_value) cli_add(&help, " (%s)", option->default_value);
    char *name = flag_name(option->name);
    print_flag(&(cli_flag){name, 0, value, help.data});
    free(name);
    cli_text_free(&help);
}

void cli_print_help(const cli_command *command, const hr_catalog *catalog)
{
    printf("Usage: headrace %s %s [FLAGS]\n\n%s.\n", command->name, command->operands,
           command->summary);
    if (command->details) {
        putchar('\n');
        cli_print_wrapped(command->details, 0, 0);
    }
    puts("\nFlags:");
    for (const cli_flag *flag = command->flags; flag && flag->name; flag++) print_flag(flag);
    for (const cli_flag *flag = common_flags; flag->name; flag++) print_flag(flag);
    if (!command->reads) return;
    puts("\nReader options:");
    for (const hr_catalog_option *const *option = cli_reader_options(catalog); *option; option++)
        print_option(*option);
}
