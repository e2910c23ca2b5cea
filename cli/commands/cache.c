#include "cli/commands/cache_files.h"
#include "cli/common/cli.h"
#include "cli/output/json.h"

#define MOST_DAYS 1e6

typedef struct tally {
    size_t files;
    int64_t bytes;
} tally;

static tally count(const cli_cache_files *files, bool removed)
{
    tally sum = {0};
    for (size_t i = 0; i < files->count; i++) {
        if (files->items[i].is_removed != removed) continue;
        sum.files++;
        sum.bytes += files->items[i].bytes;
    }
    return sum;
}

/* Either limit is negative if it is not given. It goes on after a failure. */
static cli_exit prune(cli_cache_files *files, int64_t most_bytes, double most_days)
{
    int64_t bytes = count(files, false).bytes;
    time_t now = time(NULL);
    cli_exit result = CLI_OK;
    for (size_t i = 0; i < files->count; i++) {
        cli_cache_file *file = &files->items[i];
        bool is_old =
            most_days >= 0 && difftime(now, file->last_used) >= most_days * CLI_DAY_SECONDS;
        if (!is_old && (most_bytes < 0 || bytes <= most_bytes)) continue;
        if (cli_cache_file_remove(file))
            result = CLI_BAD_DATA;
        else
            bytes -= file->bytes;
    }
    return result;
}

static void print_json(const cli_cache_files *files)
{
    json_open(NULL, '{');
    json_open("files", '[');
    for (size_t i = 0; i < files->count; i++) {
        const cli_cache_file *file = &files->items[i];
        json_open(NULL, '{');
        json_string("path", file->path);
        json_string("kind", file->kind);
        json_integer("bytes", file->bytes);
        json_integer("last_used", file->last_used);
        json_bool("removed", file->is_removed);
        json_close();
    }
    json_close();
    json_integer("bytes", count(files, false).bytes);
    json_integer("removed_bytes", count(files, true).bytes);
    json_close();
}

static void print_file(const cli_cache_file *file)
{
    char day[32] = "";
    struct tm parts;
    if (localtime_r(&file->last_used, &parts)) strftime(day, sizeof day, "%Y-%m-%d", &parts);
    cli_print_row(day, "%-12s %10.2f MB  %s", file->kind, (double)file->bytes / 1e6, file->path);
}

static void print_tally(const char *label, tally sum)
{
    cli_print_row(label, "%zu file%s, %.2f MB", sum.files, sum.files == 1 ? "" : "s",
                  (double)sum.bytes / 1e6);
}

static void print_text(const cli_cache_files *files, bool pruned)
{
    for (size_t i = 0; i < files->count; i++)
        if (files->items[i].is_removed == pruned) print_file(&files->items[i]);
    if (pruned) print_tally("removed", count(files, true));
    print_tally("stored", count(files, false));
}

static cli_exit run(const cli_arguments *arguments)
{
    int64_t most_bytes = -1;
    double most_days = -1;
    if (!cli_integer(arguments, "prune-to", 0, &most_bytes) ||
        !cli_number(arguments, "prune-older-than", 0, MOST_DAYS, &most_days))
        return CLI_BAD_USAGE;
    cli_cache_files files = {0};
    cli_exit result = arguments->operand_count ? CLI_OK : cli_find_in_user_cache(&files);
    for (size_t i = 0; !result && i < arguments->operand_count; i++)
        result = cli_find_in_folder(&files, arguments->operands[i]);
    if (!result) {
        cli_cache_files_sort(&files);
        result = prune(&files, most_bytes, most_days);
        if (arguments->json)
            print_json(&files);
        else
            print_text(&files, most_bytes >= 0 || most_days >= 0);
    }
    cli_cache_files_free(&files);
    return result;
}

const cli_command cli_command_cache = {
    .name = "cache",
    .operands = "[FOLDER...]",
    .summary = "List the stored indexes and cache files, or prune them",
    .details = "Lists those in the user's cache folder, or else those in each FOLDER and its "
               ".headrace, with the day of their last use. Removing them costs only the time to "
               "make them again.",
    .flags =
        (const cli_flag[]){
            {"prune-to", 0, "SIZE",
             "Remove the least recently used until the rest fit; 0 removes all"},
            {"prune-older-than", 0, "DAYS", "Remove those that have not been used for so long"},
            {0}},
    .run = run,
};
