#include "cli/commands/run_feeds.h"
#include "cli/common/cli.h"
#include "cli/output/arrays.h"
#include "cli/output/json.h"
#include "cli/output/values.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { SHOWN_VALUES = 8 };

typedef struct job {
    const cli_arguments *arguments;
    hr_executor *executor;
    hr_scope *scope;
    hr_program *program;
    cli_run_feeds feeds;
    hr_batch *results; /* of the last step */
    int64_t steps;
    cli_arrays arrays;
    hr_error err;
} job;

/* All values of a flag, ending with NULL. The caller frees the list. */
static const char **values_of(const cli_arguments *arguments, const char *flag)
{
    const char **values = cli_need(calloc(arguments->given_count + 1, sizeof *values));
    const char **end = values;
    for (size_t i = 0; i < arguments->given_count; i++)
        if (strcmp(arguments->given[i].flag->name, flag) == 0) *end++ = arguments->given[i].value;
    return values;
}

static void print_line(void *unused, const char *line)
{
    (void)unused;
    cli_warn("%s", line);
}

static cli_exit create_executor(job *work)
{
    const cli_arguments *arguments = work->arguments;
    int64_t threads = 0, seed = 0;
    if (!cli_integer(arguments, "threads", 1, &threads) ||
        !cli_integer(arguments, "seed", 1, &seed))
        return CLI_BAD_USAGE;
    const char **lists[] = {values_of(arguments, "device"), values_of(arguments, "allow-read"),
                            values_of(arguments, "allow-write"),
                            values_of(arguments, "allow-plugin")};
    work->executor =
        hr_executor_with(&work->err, .places = lists[0], .readable = lists[1], .writable = lists[2],
                         .plugins = lists[3], .threads = threads, .seed = (uint64_t)seed,
                         .profile = cli_value(arguments, "profile") != NULL, .on_print = print_line,
                         .on_note = print_line);
    for (size_t i = 0; i < CLI_COUNT(lists); i++) free(lists[i]);
    return work->executor ? CLI_OK : cli_fail_with(&work->err);
}

static cli_exit load_program(job *work, const char *path)
{
    struct stat about;
    bool is_model = stat(path, &about) == 0 && S_ISDIR(about.st_mode);
    work->program =
        is_model ? hr_model_load(path, work->scope, &work->err) : hr_program_load(path, &work->err);
    return work->program ? CLI_OK : cli_fail_with(&work->err);
}

static hr_op_arg strings_arg(const char *name, const char **values)
{
    hr_op_arg arg = {.kind = HR_ARG_STRING, .name = name, .strings = values};
    while (values[arg.count]) arg.count++;
    return arg;
}

/* Puts reader ops in the place of the feed ops. The user has named their files, so they need no
 * --allow-read. */
static cli_exit read_sources(job *work)
{
    const cli_arguments *arguments = work->arguments;
    const char *chain = cli_value(arguments, "parser-chain");
    int64_t batch_size = 1;
    if (!cli_integer(arguments, "batch-size", 1, &batch_size)) return CLI_BAD_USAGE;
    if (cli_value(arguments, "feed"))
        return cli_fail(CLI_BAD_USAGE, "--source gives all inputs, so --feed cannot come with it");
    hr_program *program = work->program;
    const char **sources = values_of(arguments, "source"),
               **options = values_of(arguments, "reader-option");
    const char *reader = hr_add_op(program, "open_files", strings_arg("file_names", sources),
                                   strings_arg("options", options));
    free(sources);
    free(options);
    if (chain)
        reader = hr_add_op(program, "create_parser_reader", HR_IN("UnderlyingReader", reader),
                           HR_STRING("parser_chain", chain));
    reader = hr_add_op(program, "create_batch_reader", HR_IN("UnderlyingReader", reader),
                       HR_INT("batch_size", batch_size), HR_INT("discard_leftover", 0));
    hr_add_op(program, "read", HR_IN("Reader", reader));
    return hr_program_status(program, &work->err) ? cli_fail_with(&work->err) : CLI_OK;
}

static cli_exit add_reader(job *work)
{
    if (cli_value(work->arguments, "source")) return read_sources(work);
    const char *const flags[] = {"parser-chain", "batch-size", "reader-option"};
    for (size_t i = 0; i < CLI_COUNT(flags); i++)
        if (cli_value(work->arguments, flags[i]))
            return cli_fail(CLI_BAD_USAGE, "--%s needs --source", flags[i]);
    return CLI_OK;
}

static cli_exit initialise(job *work)
{
    const char *startup_path = cli_value(work->arguments, "startup");
    const char *parameters = cli_value(work->arguments, "parameters");
    hr_program *startup = startup_path ? hr_program_load(startup_path, &work->err) : NULL;
    bool failed = startup_path && (!startup || hr_run(work->executor, startup, .scope = work->scope,
                                                      .error = &work->err) < 0);
    hr_program_free(startup);
    if (!failed && cli_value(work->arguments, "source"))
        failed = hr_run(work->executor, hr_program_startup(work->program), .scope = work->scope,
                        .error = &work->err) < 0;
    if (failed ||
        (parameters && hr_parameters_load(work->program, work->scope, parameters, &work->err)))
        return cli_fail_with(&work->err);
    return CLI_OK;
}

static cli_exit load_feeds(job *work)
{
    const char **given = values_of(work->arguments, "feed");
    cli_exit result = cli_run_feeds_load(&work->feeds, given);
    free(given);
    return result;
}

static cli_exit run_steps(job *work, int64_t most, bool writes)
{
    const char **fetch = values_of(work->arguments, "fetch");
    cli_exit result = CLI_OK;
    for (; !result && work->steps < most && !cli_stop_requested(); work->steps++) {
        hr_batch *results;
        hr_status status =
            hr_run(work->executor, work->program, .scope = work->scope, .feeds = work->feeds.items,
                   .feed_count = work->feeds.count, .fetch = *fetch ? fetch : NULL,
                   .results = &results, .error = &work->err);
        if (status < 0) result = cli_fail_with(&work->err);
        if (status) break;
        hr_batch_release(work->results);
        work->results = results;
        if (writes) result = cli_arrays_append(&work->arrays, results);
        cli_progress(work->steps, most == INT64_MAX ? -1 : (double)work->steps / (double)most);
    }
    cli_progress_clear();
    free(fetch);
    return !result && cli_stop_requested() ? CLI_BAD_DATA : result;
}

static void report_result(const char *name, const hr_tensor *tensor, bool json)
{
    cli_sample all = {hr_tensor_dtype(tensor), .count = (size_t)hr_tensor_count(tensor),
                      .data = hr_tensor_data(tensor)};
    size_t shown = CLI_MIN(all.count, SHOWN_VALUES);
    if (json) {
        json_open(NULL, '{');
        json_string("name", name);
        json_string("dtype", hr_dtype_name(all.dtype));
        json_integers("shape", hr_tensor_shape(tensor), (size_t)hr_tensor_rank(tensor));
        json_open("first_values", '[');
        for (size_t i = 0; i < shown; i++) json_number(NULL, cli_element(all.dtype, all.data, i));
        json_close();
        json_close();
        return;
    }
    cli_text text = {0};
    cli_add_shape(&text, hr_tensor_shape(tensor), hr_tensor_rank(tensor));
    for (size_t i = 0; i < shown; i++) {
        cli_add(&text, i ? " " : "  ");
        cli_add_element(&text, &all, i, 7);
    }
    cli_print_row("fetch", "%s  %s %s%s", name, hr_dtype_name(all.dtype), text.data,
                  shown < all.count ? " ..." : "");
    cli_text_free(&text);
}

static int slowest_first(const void *a, const void *b)
{
    double first = ((const hr_profile_entry *)a)->seconds,
           second = ((const hr_profile_entry *)b)->seconds;
    return (first < second) - (first > second);
}

static void report_profile(hr_executor *executor, bool json)
{
    size_t count = 0;
    while (hr_executor_profile(executor, count).name) count++;
    hr_profile_entry *entries = cli_need(calloc(count + 1, sizeof *entries));
    for (size_t i = 0; i < count; i++) entries[i] = hr_executor_profile(executor, i);
    qsort(entries, count, sizeof *entries, slowest_first);
    if (json) json_open("profile", '[');
    for (const hr_profile_entry *entry = entries; entry->name; entry++) {
        if (json) {
            json_open(NULL, '{');
            json_string("name", entry->name);
            json_integer("calls", entry->calls);
            json_number("seconds", entry->seconds);
            json_close();
        } else {
            cli_print_row("time", "%10.3f ms %8" PRId64 " x  %s", entry->seconds * 1e3,
                          entry->calls, entry->name);
        }
    }
    if (json) json_close();
    free(entries);
}

static void report(const job *work)
{
    bool json = work->arguments->json;
    if (json) {
        json_open(NULL, '{');
        json_integer("steps", work->steps);
        json_open("fetches", '[');
    } else {
        cli_print_row("steps", "%" PRId64, work->steps);
    }
    for (int i = 0; work->results && i < hr_batch_field_count(work->results); i++)
        report_result(hr_batch_field_name(work->results, i), cli_field(work->results, i), json);
    if (json) json_close();
    cli_arrays_report(&work->arrays, json);
    if (cli_value(work->arguments, "profile")) report_profile(work->executor, json);
    if (json) json_close();
}

static cli_exit show(job *work, const char *format)
{
    bool graph = strcmp(format, "graphviz") == 0;
    if (!graph && strcmp(format, "text") != 0)
        return cli_fail(CLI_BAD_USAGE, "--show takes text or graphviz, not '%s'", format);
    fputs(cli_need((void *)hr_program_dump(work->program, graph ? HR_DUMP_GRAPHVIZ : HR_DUMP_TEXT)),
          stdout);
    return CLI_OK;
}

static cli_exit execute(job *work)
{
    const char *folder = cli_value(work->arguments, "output");
    bool reads = cli_value(work->arguments, "source") != NULL;
    int64_t steps = reads ? INT64_MAX : 1;
    if (!cli_integer(work->arguments, "steps", 1, &steps)) return CLI_BAD_USAGE;
    if (folder && !*folder) return cli_fail(CLI_BAD_USAGE, "-o needs a folder");
    const char **inputs = values_of(work->arguments, reads ? "source" : "feed");
    for (const char **each = inputs; !reads && *each; each++)
        if (strchr(*each, '=')) *each = strchr(*each, '=') + 1;
    work->arrays.inputs = inputs;
    cli_exit result = create_executor(work);
    if (!result) result = initialise(work);
    if (!result) result = load_feeds(work);
    if (!result && folder) result = cli_staging_open(&work->arrays.staging, folder);
    if (!result) result = run_steps(work, steps, folder != NULL);
    if (!result && folder && !work->arrays.count)
        result = cli_fail(CLI_BAD_USAGE, "%s, so nothing is written",
                          work->steps ? "the program fetches nothing and --fetch is not given"
                                      : "there is no data");
    if (!result && folder) result = cli_arrays_commit(&work->arrays);
    if (!result) report(work);
    free(inputs);
    return result;
}

static cli_exit run(const cli_arguments *arguments)
{
    if (arguments->operand_count != 1) return cli_fail(CLI_BAD_USAGE, "run takes one PROGRAM");
    job work = {.arguments = arguments, .scope = cli_need(hr_scope_create(NULL))};
    const char *format = cli_value(arguments, "show");
    cli_exit result = load_program(&work, arguments->operands[0]);
    if (!result) result = add_reader(&work);
    if (!result) result = format ? show(&work, format) : execute(&work);
    hr_batch_release(work.results);
    cli_run_feeds_free(&work.feeds);
    hr_scope_free(work.scope);
    hr_program_free(work.program);
    hr_executor_free(work.executor);
    cli_arrays_close(&work.arrays);
    return result;
}

const cli_command cli_command_run = {
    .name = "run",
    .operands = "PROGRAM",
    .summary = "Run a Fluid program, or a saved model's folder",
    .details =
        "It prints the start of each fetch of the last step. The program is data: it may use "
        "only the files that the --allow flags name. Those flags, --feed, --source, "
        "--reader-option, --fetch and --device can be repeated.",
    .flags =
        (const cli_flag[]){
            {"feed", 0, "NAME=FILE",
             "A .npy file, ragged if FILE.lod0.npy is beside it; without NAME=, for the feed op of "
             "its position"},
            {"source", 0, "SOURCE",
             "A file, folder or glob that reader ops read in place of the feed ops"},
            {"parser-chain", 0, "TEXT",
             "The steps that turn its records into the program's inputs"},
            {"batch-size", 0, "N", "Its samples in each step (1)"},
            {"reader-option", 0, "NAME=VALUE",
             "Another option of its reader, such as on_error=skip"},
            {"fetch", 0, "NAME", "A variable to give, in place of those of the fetch ops"},
            {"output", 'o', "DIR", "Write the fetches of all steps as DIR/NAME.npy"},
            {"startup", 0, "PROGRAM", "A program to run once, first"},
            {"parameters", 0, "PATH", "A folder or a combined file of parameters to load"},
            {"steps", 0, "N",
             "Run so many times, or until the data ends (1, but no limit with --source)"},
            {"device", 0, "PLACE", "cpu or cuda:N; parallel_do uses all that are given (cpu)"},
            {"threads", 0, "N", "Of the pool (the cores that this process may use)"},
            {"seed", 0, "N", "Of random ops (a random one)"},
            {"profile", 0, NULL, "Report the time of each type of op and transfer"},
            {"allow-read", 0, "PATH", "A file or folder that the program may read"},
            {"allow-write", 0, "PATH", "A file or folder that it may write"},
            {"allow-plugin", 0, "PATH", "A plugin, or a folder of them, that it may load"},
            {"show", 0, "FORMAT", "Print the program as text or graphviz, and do not run it"},
            {0}},
    .run = run,
};
