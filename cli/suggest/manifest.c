/* Finding the columns of a table that name files, and the tables that describe a folder. */
#include "cli/suggest/manifest.h"

#include "cli/common/feed.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define LONGEST_EXTENSION 5

/* Ever more surely the name of a file. */
typedef enum likeness { NO_NAME, SOME_NAME, MEDIA_NAME, URL, LIKENESSES } likeness;

bool cli_is_media_name(const char *text)
{
    static const char *const extensions[] = {"jpg",  "jpeg", "png",  "webp", "bmp",
                                             "gif",  "tif",  "tiff", "wav",  "mp3",
                                             "flac", "opus", "ogg",  "mp4",  "npy"};
    const char *dot = strrchr(text, '.');
    for (size_t i = 0; dot && i < CLI_COUNT(extensions); i++)
        if (strcasecmp(dot + 1, extensions[i]) == 0) return true;
    return false;
}

static likeness likeness_of(const char *text)
{
    const char *scheme_end = strstr(text, "://"), *dot = strrchr(text, '.');
    if (strchr(text, '\n')) return NO_NAME;
    if (scheme_end && strncasecmp(text, "file://", strlen("file://")) != 0)
        return !strchr(text, ' ') && cli_is_media_name(text) ? URL : NO_NAME;
    if (cli_is_media_name(text)) return MEDIA_NAME;
    if (!dot || dot == text || strlen(dot + 1) > LONGEST_EXTENSION) return NO_NAME;
    return isalpha((unsigned char)dot[1]) && !strchr(dot, ' ') ? SOME_NAME : NO_NAME;
}

/* A sample's text, or the first of its list of texts. The caller frees it. */
static char *first_text(const hr_tensor *tensor)
{
    size_t count;
    const int64_t *ends = hr_tensor_lod(tensor, hr_tensor_lod_levels(tensor) - 1, &count);
    int size = count > 1 ? (int)CLI_MIN(ends[1], 4096) : 0;
    return cli_format("%.*s", size, size ? (const char *)hr_tensor_data(tensor) : "");
}

/* In any of its texts, whatever that ends with. */
static bool names_server(const hr_tensor *tensor)
{
    size_t size = (size_t)hr_tensor_count(tensor);
    const char *text = hr_tensor_data(tensor);
    for (size_t at = 0; at + strlen("://") <= size; at++) {
        if (memcmp(text + at, "://", strlen("://")) != 0) continue;
        size_t scheme = CLI_MIN(at, strlen("file"));
        if (strncasecmp(text + at - scheme, "file", strlen("file")) != 0) return true;
    }
    return false;
}

static likeness column_likeness(const cli_preview *rows, const char *column)
{
    int votes[LIKENESSES] = {0};
    bool has_url = false;
    for (int row = 0; row < rows->count; row++) {
        const hr_tensor *tensor = hr_batch_get(rows->samples[row], column);
        if (hr_tensor_dtype(tensor) != HR_UINT8 || hr_tensor_rank(tensor) != 1 ||
            !hr_tensor_lod_levels(tensor))
            return NO_NAME;
        char *text = first_text(tensor);
        votes[likeness_of(text)]++;
        has_url |= names_server(tensor);
        free(text);
    }
    if (2 * votes[NO_NAME] > rows->count) return NO_NAME;
    if (has_url) return URL;
    return votes[MEDIA_NAME] ? MEDIA_NAME : SOME_NAME;
}

static bool names_media(const hr_batch *row)
{
    bool found = false;
    for (int i = 0; i < hr_batch_field_count(row) && !found; i++) {
        char *text = first_text(cli_field(row, i));
        found = cli_is_media_name(text);
        free(text);
    }
    return found;
}

static void read_cells(cli_preview *cells, hr_reader_options options, const char *header, int rows)
{
    char *chain = cli_format("csv(text=\"0:\"%s)", header);
    cli_preview_read(cells, options, chain, rows);
    free(chain);
}

const char *cli_preview_cells(cli_preview *cells, hr_reader_options options)
{
    read_cells(cells, options, "", CLI_PREVIEW_RECORDS);
    if (cells->count) return "";
    const char *header = "";
    read_cells(cells, options, ", header=false", 2);
    if (cells->count == 2 && names_media(cells->samples[1]))
        header = names_media(cells->samples[0]) ? ", header=false" : ", header=true";
    cli_preview_free(cells);
    if (*header) read_cells(cells, options, header, CLI_PREVIEW_RECORDS);
    return header;
}

static void add_read_file(cli_text *chain, const char *column, const char *root, bool keeps_name)
{
    cli_add_step(chain, "read_file(in=");
    cli_add_literal(chain, column);
    if (*root) {
        cli_add(chain, ", root=");
        cli_add_literal(chain, root);
    }
    if (keeps_name) {
        cli_add(chain, ", out=");
        cli_add_literal(chain, column);
    }
    cli_add(chain, ")");
}

static bool files_are_there(const char *decoder, hr_reader_options options, const char *column,
                            const char *root)
{
    cli_text chain = {0};
    cli_add(&chain, "%s", decoder);
    add_read_file(&chain, column, root, true);
    cli_preview trial;
    cli_preview_read(&trial, options, chain.data, CLI_MEDIA_TRIED);
    bool works = trial.count && trial.count >= trial.skipped;
    cli_preview_free(&trial);
    cli_text_free(&chain);
    return works;
}

/* Where a column's files are: "" for beside the table, else a folder there that corpora keep them
 * in, or NULL. The caller frees it. */
static char *find_root(const char *decoder, hr_reader_options options, const char *column)
{
    static const char *const folders[] = {"clips", "audio", "wavs"};
    if (files_are_there(decoder, options, column, "")) return cli_format("%s", "");
    const char *source = cli_source(&options, 0);
    /* A URL's password or query is not for a chain, which gets printed. */
    if (!source || (strstr(source, "://") && strpbrk(source, "?@"))) return NULL;
    const char *slash = strrchr(source, '/');
    for (size_t i = 0; i < CLI_COUNT(folders); i++) {
        char *root =
            cli_format("%.*s%s", slash ? (int)(slash + 1 - source) : 0, source, folders[i]);
        if (files_are_there(decoder, options, column, root)) return root;
        free(root);
    }
    return NULL;
}

static void advise(cli_suggestion *suggestion, const char *column, likeness kind)
{
    cli_text *advice = &suggestion->advice;
    cli_add(advice, "%sthe column '%s' %s read_file(in=", advice->size ? "; " : "", column,
            kind == URL ? "holds URLs, which were not asked for; to fetch them, add"
                        : "names files that are not beside the table; to read them, add");
    cli_add_literal(advice, column);
    cli_add(advice, "%s)", kind == URL ? "" : ", root=FOLDER");
}

bool cli_suggest_for_manifest(cli_suggestion *suggestion, hr_reader_options options,
                              const cli_preview *rows)
{
    const hr_batch *row = rows->samples[0];
    int width = hr_batch_field_count(row), count = 0, absent = -1;
    const char **columns = cli_need(calloc((size_t)width, sizeof *columns));
    char **roots = cli_need(calloc((size_t)width, sizeof *roots));
    for (int i = 0; i < width; i++) {
        const char *column = hr_batch_field_name(row, i);
        likeness kind = column_likeness(rows, column);
        /* A guess asks no server that the user has not named. */
        if (kind && kind != URL)
            roots[count] = find_root(cli_string(&suggestion->decoder), options, column);
        if (roots[count])
            columns[count++] = column;
        else if (kind >= MEDIA_NAME && absent < 0)
            absent = i;
    }
    for (int i = 0; i < count; i++) {
        add_read_file(&suggestion->decoder, columns[i], roots[i],
                      count > 1 || hr_batch_get(row, "data"));
        free(roots[i]);
    }
    if (!count && absent >= 0) {
        const char *column = hr_batch_field_name(row, absent);
        advise(suggestion, column, column_likeness(rows, column));
    }
    free((void *)columns);
    free((void *)roots);
    suggestion->is_manifest = count > 0;
    return count > 0;
}

static bool is_metadata(const char *source)
{
    const char *slash = strrchr(source, '/');
    return strncmp(slash ? slash + 1 : source, "metadata.", strlen("metadata.")) == 0;
}

static int count_titles(hr_reader_options options)
{
    cli_preview cells;
    options.format = "text";
    cli_preview_cells(&cells, options);
    int titles = 0;
    for (int i = 0; cells.count && i < hr_batch_field_count(cells.samples[0]); i++)
        titles += cli_column_has_name(cells.samples[0], i);
    cli_preview_free(&cells);
    return titles;
}

bool cli_is_more_than_list(hr_reader_options options, const cli_preview *records)
{
    const char *source = cli_source(&options, 0);
    if (options.format || options.names || !source) return false;
    bool is_list = strcmp(records->format, "list") == 0;
    /* An array of names in a line of JSON looks like the cells of a list. */
    bool is_table = cli_is_named_as_table(source) || strcasestr(source, ".json");
    if (!records->count) return is_list || (records->failed && is_table);
    return is_list && cli_is_named_as_table(source) &&
           (is_metadata(source) || count_titles(options) > 2);
}

char *cli_find_metadata(hr_reader_options options, cli_suggestion *suggestion)
{
    static const char *const tables[] = {
        "metadata.jsonl",     "metadata.csv",           "metadata.parquet", "train/metadata.jsonl",
        "train/metadata.csv", "train/metadata.parquet", "train.tsv",        "validated.tsv"};
    const char *folder = cli_source(&options, 0);
    if (!folder || !*folder || cli_source(&options, 1) || strpbrk(folder, "*?[{")) return NULL;
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    for (size_t i = 0; i < CLI_COUNT(tables); i++) {
        char *path = cli_format("%s%s%s", folder, slash, tables[i]);
        *suggestion = cli_suggest((hr_reader_options){.source = path,
                                                      .encoding = options.encoding,
                                                      .threads = options.threads},
                                  CLI_ALL);
        if (suggestion->is_manifest) return path;
        cli_suggestion_free(suggestion);
        free(path);
    }
    return NULL;
}
