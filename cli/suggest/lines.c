/* Guessing the parser for lines of text. */
#include "cli/suggest/suggest.h"

#include <stdlib.h>
#include <string.h>

#define MOST_SLOTS 256
#define CRITEO_FIRST_HASH 14

typedef bool line_test(const char *line);

/* The caller frees it. */
static char *line_at(const cli_preview *lines, int index)
{
    return cli_sample_text(cli_preview_at(lines, index, "data"));
}

static bool some_line(const cli_preview *lines, line_test *test)
{
    bool found = false;
    for (int i = 0; i < lines->count && !found; i++) {
        char *line = line_at(lines, i);
        found = test(line);
        free(line);
    }
    return found;
}

static bool starts_object(const char *line)
{
    return line[strspn(line, " \t[")] == '{';
}

static bool has_colon(const char *line)
{
    return strchr(line, ':');
}

static bool has_separator(const char *line)
{
    return strpbrk(line, ",;\t|");
}

/* A table of plain integers would pass the `criteo` parser too. */
static bool has_criteo_hash(const char *line)
{
    for (int column = 0; column < CRITEO_FIRST_HASH; column++) {
        const char *tab = strchr(line, '\t');
        if (!tab) return false;
        line = tab + 1;
    }
    return strspn(line, "0123456789abcdef") == 8 && strspn(line, "0123456789") < 8;
}

/* The slots of a line that is counts, each with so many numbers after it. Otherwise 0. */
static int count_slots(const char *line, bool *is_float)
{
    int slots = 0;
    for (line += strspn(line, " \t"); *line; line += strspn(line, " \t")) {
        char *end;
        long count = strtol(line, &end, 10);
        if (count < 1 || *end != ' ' || slots == MOST_SLOTS) return 0;
        for (line = end; count--; line = end) {
            strtod(line, &end);
            if (end == line) return 0;
            is_float[slots] |= strspn(line, " -0123456789") < (size_t)(end - line);
        }
        slots++;
    }
    return slots;
}

static bool try_multislot(cli_suggestion *suggestion, hr_reader_options options,
                          const cli_preview *lines)
{
    bool is_float[MOST_SLOTS] = {0}, alike = true;
    int slots = 0;
    for (int i = 0; i < lines->count && alike; i++) {
        char *line = line_at(lines, i);
        int count = count_slots(line, is_float);
        alike = count > 1 && (!i || count == slots);
        slots = count;
        free(line);
    }
    /* A few lines of small ids could be that by chance. */
    if (!alike || lines->count < 4) return false;
    cli_text decoder = {0};
    for (int i = 0; i < slots; i++)
        cli_add(&decoder, "%sslot%d:%s", i ? ", " : "multislot(", i,
                is_float[i] ? "float32" : "uint64");
    cli_add(&decoder, ")");
    bool works = cli_try_decoder(suggestion, options, "Paddle MultiSlot lines", decoder.data);
    cli_text_free(&decoder);
    return works;
}

static bool try_json(cli_suggestion *suggestion, hr_reader_options options,
                     const cli_preview *lines)
{
    if (!some_line(lines, starts_object) || !cli_suggest_for_json(suggestion, options))
        return false;
    char *first = line_at(lines, 0);
    if (first[strspn(first, " \t")] == '[') suggestion->content = "a JSON array";
    free(first);
    return true;
}

static bool try_libsvm(cli_suggestion *suggestion, hr_reader_options options)
{
    static const char *const decoders[] = {"libsvm(qid=true)", "libsvm", "libsvm(multilabel=true)"};
    for (size_t i = 0; i < CLI_COUNT(decoders); i++)
        if (cli_try_decoder(suggestion, options, "LIBSVM rows", decoders[i])) return true;
    return false;
}

static bool try_speech_table(cli_suggestion *suggestion, hr_reader_options options,
                             const cli_preview *lines)
{
    char *first = line_at(lines, 0);
    bool works = cli_suggest_for_speech_table(suggestion, options, first);
    free(first);
    return works;
}

void cli_suggest_for_text(cli_suggestion *suggestion, hr_reader_options options,
                          const cli_preview *lines)
{
    if (suggestion->scope == CLI_ALL && try_speech_table(suggestion, options, lines)) return;
    if (try_json(suggestion, options, lines)) return;
    if (some_line(lines, has_criteo_hash) &&
        cli_try_decoder(suggestion, options, "Criteo click log", "criteo"))
        return;
    if (some_line(lines, has_colon) && try_libsvm(suggestion, options)) return;
    if (try_multislot(suggestion, options, lines)) return;
    bool separated = some_line(lines, has_separator);
    if (!separated && cli_try_decoder(suggestion, options, "lines of integers", "ints")) return;
    if (cli_suggest_for_table(suggestion, options)) return;
    if (cli_try_decoder(suggestion, options, "lines of integers", "ints")) return;
    if (cli_try_decoder(suggestion, options, "lines of numbers", "floats")) return;
    suggestion->content = "text";
    cli_add(&suggestion->chain, "tokenize");
    if (!suggestion->advice.size)
        cli_add(&suggestion->advice,
                "that gives each line's bytes as ids; for words, give tokenize "
                "a vocabulary file or buckets=");
}
