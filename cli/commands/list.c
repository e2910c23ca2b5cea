#include "cli/common/cli.h"
#include "cli/output/json.h"

#include <string.h>

/* A name selects entries by their own name or by their kind, also in the plural. */
static bool is_selected(const hr_catalog_entry *entry, const char *name)
{
    if (!name) return true;
    size_t length = strlen(entry->kind);
    return strcmp(entry->name, name) == 0 || (strncmp(entry->kind, name, length) == 0 &&
                                              (!name[length] || strcmp(name + length, "s") == 0));
}

static void print_option(const hr_catalog_option *option)
{
    cli_text help = {0};
    cli_add(&help, "%s (%s", option->help, option->type);
    if (option->required) cli_add(&help, ", required");
    if (option->positional) cli_add(&help, ", positional");
    if (option->default_value) cli_add(&help, ", default %s", option->default_value);
    cli_add(&help, ")");
    cli_print_wrapped(help.data, printf("    %s ", option->name), 24);
    cli_text_free(&help);
}

static void print_entry(const hr_catalog_entry *entry)
{
    if (strcmp(entry->kind, "options") == 0)
        puts("options");
    else
        printf("%s %s\n", entry->kind, entry->name);
    cli_print_wrapped(entry->help, 0, 2);
    for (const hr_catalog_option *const *option = entry->options; *option; option++)
        print_option(*option);
}

static void json_entry(const hr_catalog_entry *entry)
{
    json_open(NULL, '{');
    json_string("kind", entry->kind);
    json_string("name", entry->name);
    json_string("help", entry->help);
    json_open("options", '[');
    for (const hr_catalog_option *const *option = entry->options; *option; option++) {
        json_open(NULL, '{');
        json_string("name", (*option)->name);
        json_string("type", (*option)->type);
        json_string("default", (*option)->default_value);
        json_string("help", (*option)->help);
        json_bool("required", (*option)->required);
        json_bool("positional", (*option)->positional);
        json_close();
    }
    json_close();
    json_close();
}

static cli_exit check_name(const hr_catalog *catalog, const char *name)
{
    cli_nearest nearest = {.given = name};
    for (size_t i = 0; hr_catalog_entry_at(catalog, i); i++) {
        const hr_catalog_entry *entry = hr_catalog_entry_at(catalog, i);
        if (is_selected(entry, name)) return CLI_OK;
        cli_offer(&nearest, entry->name);
        cli_offer(&nearest, entry->kind);
    }
    if (nearest.best)
        return cli_fail(CLI_BAD_USAGE, "nothing is named '%s'; did you mean '%s'?", name,
                        nearest.best);
    return cli_fail(CLI_BAD_USAGE, "nothing is named '%s'; 'headrace list' shows all", name);
}

static void report_blas(bool json)
{
    hr_error err;
    const char *kernel = hr_blas_kernel(&err);
    if (json)
        json_string("blas_kernel", kernel);
    else if (kernel)
        printf("\nMatrix products run on OpenBLAS's %s kernel.\n", kernel);
    else
        cli_warn("%s", err.message);
}

static cli_exit run(const cli_arguments *arguments)
{
    if (arguments->operand_count > 1) return cli_fail(CLI_BAD_USAGE, "list takes at most one NAME");
    const char *name = arguments->operands[0];
    if (name && check_name(arguments->catalog, name)) return CLI_BAD_USAGE;

    if (arguments->json) {
        json_open(NULL, '{');
        json_open("entries", '[');
    }
    for (size_t i = 0, shown = 0; hr_catalog_entry_at(arguments->catalog, i); i++) {
        const hr_catalog_entry *entry = hr_catalog_entry_at(arguments->catalog, i);
        if (!is_selected(entry, name)) continue;
        if (arguments->json) {
            json_entry(entry);
            continue;
        }
        if (shown++) putchar('\n');
        print_entry(entry);
    }
    if (arguments->json) json_close();
    if (!name || strcmp(name, "ops") == 0 || strcmp(name, "op") == 0) report_blas(arguments->json);
    if (arguments->json) json_close();
    return CLI_OK;
}

const cli_command cli_command_list = {
    .name = "list",
    .operands = "[NAME]",
    .summary = "List the readers, parsers, writers and ops, with their options",
    .details =
        "NAME is one of them, such as decode_jpeg, or a kind: readers, parsers, writers, ops "
        "or options.",
    .run = run,
};
