#include "cli/suggest/hints.h"

#include <string.h>

static const cli_reader_hints readers[] = {
    {"arrow_ipc", .suggest_chain = cli_suggest_stack},
    {"cifar", .chain = "normalize(imagenet)"},
    {"list", .needs_naming = true},
    {"megatron", .content = "token ids", .chain = "cast(int64)"},
    {"parquet", .suggest_chain = cli_suggest_stack},
    {"tar", .decoder = "ints(in=cls, out=label) | reshape([])",
     .suggest_format = cli_suggest_tar_members},
    {"text", .gives_lines = true},
    {"tokens", .content = "token ids", .chain = "cast(int64)"},
};

static void advise_on_pickles(cli_suggestion *suggestion, hr_reader_options options,
                              const cli_preview *records)
{
    (void)options;
    (void)records;
    suggestion->content = "Python pickles";
    cli_add(&suggestion->advice,
            "only Python can read pickles, and loading one runs its code. If you trust the files, "
            "convert them once: 'headrace dump' them, call pickle.loads on "
            "data[lod0[i]:lod0[i+1]] for each i, and write the results with numpy.save");
}

static const struct {
    const char *name; /* of a medium, or of a kind that is none */
    cli_hint_fn *hint;
} contents[] = {
    {"images", cli_suggest_for_images},   {"audio", cli_suggest_for_audio},
    {"arrays", cli_suggest_for_npy},      {"Fluid tensors", cli_suggest_for_fluid},
    {"Python pickle", advise_on_pickles},
};

const cli_reader_hints *cli_hints_for_reader(const char *reader)
{
    static const cli_reader_hints none;
    for (size_t i = 0; i < CLI_COUNT(readers); i++)
        if (strcmp(readers[i].reader, reader) == 0) return &readers[i];
    return &none;
}

const char *cli_reader_of_lines(void)
{
    return "text";
}

cli_hint_fn *cli_hint_for_content(const hr_media_info *content)
{
    const char *name = content->medium ? content->medium : content->name;
    for (size_t i = 0; i < CLI_COUNT(contents); i++)
        if (strcmp(contents[i].name, name) == 0) return contents[i].hint;
    return NULL;
}

const char *cli_decoder_for_medium(const char *medium)
{
    return strcmp(medium, "images") == 0 ? "decode_image" : NULL;
}
