#include "cli/suggest/suggest.h"

#include "cli/output/content.h"

#include <stdlib.h>
#include <string.h>

#define IMAGES_TRIED 8

static const char pickle_advice[] =
    "only Python can read pickles, and loading one runs its code. If you trust the files, convert "
    "them once: 'headrace dump' them, call pickle.loads on data[lod0[i]:lod0[i+1]] for each i, and "
    "write the results with numpy.save";

static void add_step(cli_text *chain, const char *step)
{
    cli_add(chain, "%s%s", chain->size ? " | " : "", step);
}

bool cli_try_decoder(cli_suggestion *suggestion, hr_reader_options options, const char *content,
                     const char *decoder)
{
    cli_preview trial;
    cli_preview_read(&trial, options, decoder, CLI_PREVIEW_RECORDS);
    bool works = cli_preview_works(&trial);
    cli_preview_free(&trial);
    if (!works) return false;
    suggestion->content = content;
    add_step(&suggestion->decoder, decoder);
    return true;
}

/* The first field of encoded images, or NULL. */
static const char *find_images(const cli_preview *preview)
{
    for (int i = 0; preview->count && i < hr_batch_field_count(preview->samples[0]); i++) {
        const char *name = hr_batch_field_name(preview->samples[0], i);
        if (cli_is_image(cli_usual_content(preview, name))) return name;
    }
    return NULL;
}

/* Images of one small size need no resizing; other small ones should not grow to 224. */
static const char *resizing(const cli_preview *images)
{
    const int64_t *first = hr_tensor_shape(hr_batch_get(images->samples[0], "image"));
    int64_t longest = 0;
    bool alike = images->count > 1;
    for (int i = 0; i < images->count; i++) {
        const int64_t *shape = hr_tensor_shape(hr_batch_get(images->samples[i], "image"));
        alike &= shape[1] == first[1] && shape[2] == first[2];
        longest = CLI_MAX(longest, CLI_MAX(shape[1], shape[2]));
    }
    if (longest > 128) return "resize(256) | center_crop(224)";
    return alike ? NULL : "resize(64) | center_crop(64)";
}

static int count_bytes_fields(const hr_batch *batch)
{
    int count = 0;
    for (int i = 0; i < hr_batch_field_count(batch); i++)
        count += cli_is_bytes(cli_field(batch, i));
    return count;
}

/* `fields` is what the decoder so far gives. The images may all be bad, which is for `check` to
 * say, so their magic bytes are enough. */
static void suggest_for_images(cli_suggestion *suggestion, hr_reader_options options,
                               const cli_preview *fields)
{
    const char *field = find_images(fields);
    if (!field) return;
    add_step(&suggestion->decoder, "decode_image");
    if (count_bytes_fields(fields->samples[0]) > 1) {
        cli_add(&suggestion->decoder, "(in=");
        cli_add_literal(&suggestion->decoder, field);
        cli_add(&suggestion->decoder, ")");
    }
    if (!suggestion->content) suggestion->content = "images";
    cli_add(&suggestion->chain, "%s", suggestion->decoder.data);
    cli_preview images;
    cli_preview_read(&images, options, suggestion->decoder.data, IMAGES_TRIED);
    if (images.count && !resizing(&images)) { /* small, so more of them are cheap to try */
        cli_preview_free(&images);
        cli_preview_read(&images, options, suggestion->decoder.data, CLI_PREVIEW_RECORDS);
    }
    if (images.count && resizing(&images)) add_step(&suggestion->chain, resizing(&images));
    if (images.count) add_step(&suggestion->chain, "normalize(imagenet)");
    cli_preview_free(&images);
}

/* A record does not store its tensors' names. One or two are usually data and its label. */
static void suggest_for_fluid(cli_suggestion *suggestion, hr_reader_options options,
                              const cli_preview *records)
{
    uint32_t count = 0;
    for (int i = 0; i < records->count && !count; i++) {
        cli_sample record = cli_preview_at(records, i, "data");
        if (cli_content_of(record.data, record.count) == CLI_FLUID_RECORD)
            count = cli_fluid_tensor_count(record.data);
    }
    cli_text decoder = {0};
    cli_add(&decoder, "lod_tensors(%s", count == 1 ? "data" : count == 2 ? "data, label" : "");
    for (uint32_t i = 0; count > 2 && i < count; i++)
        cli_add(&decoder, "%sfield%u", i ? ", " : "", i);
    char *plain = cli_format("%s)", decoder.data);
    cli_add(&decoder, ", batched=true)");
    if (!cli_try_decoder(suggestion, options, "Fluid tensors", plain))
        cli_try_decoder(suggestion, options, "batches of Fluid tensors", decoder.data);
    free(plain);
    cli_text_free(&decoder);
}

static void suggest_for_records(cli_suggestion *suggestion, hr_reader_options options,
                                const cli_preview *records)
{
    if (!records->count || !hr_batch_get(records->samples[0], "data")) return;
    switch (cli_usual_content(records, "data")) {
    case CLI_FLUID_RECORD: suggest_for_fluid(suggestion, options, records); break;
    case CLI_TEXT:
        /* A tf.Example of strings may have no control character but line feeds. */
        if (strcmp(records->format, "text") == 0 || !cli_suggest_for_examples(suggestion, options))
            cli_suggest_for_text(suggestion, options, records);
        break;
    case CLI_PICKLE:
        suggestion->content = "Python pickles";
        cli_add(&suggestion->advice, "%s", pickle_advice);
        break;
    case CLI_BINARY: cli_suggest_for_examples(suggestion, options); break;
    default: break;
    }
}

/* WebDataset's own reader inflates members that end in .gz; ours does when it is asked to. */
static void suggest_inflating(cli_suggestion *suggestion, const hr_batch *sample)
{
    bool any = false;
    for (int i = 0; i < hr_batch_field_count(sample); i++) {
        const char *name = hr_batch_field_name(sample, i);
        size_t length = strlen(name);
        bool compressed = length > 3 && strcmp(name + length - 3, ".gz") == 0;
        char *plain = cli_format("%.*s", (int)(compressed ? length - 3 : length), name);
        cli_add(&suggestion->format, i ? ", " : "tar([");
        cli_add_literal(&suggestion->format, plain);
        free(plain);
        any |= compressed;
    }
    cli_add(&suggestion->format, "])");
    if (!any) cli_text_free(&suggestion->format);
}

/* Where the reader gives numbers, all that is left is the type that models want. */
static void suggest_for_arrays(cli_suggestion *suggestion, const cli_preview *preview)
{
    const hr_tensor *data = hr_batch_get(preview->samples[0], "data");
    if (strcmp(preview->format, "cifar") == 0) {
        add_step(&suggestion->chain, "normalize(imagenet)");
    } else if (strcmp(preview->format, "tokens") == 0 || strcmp(preview->format, "megatron") == 0) {
        suggestion->content = "token ids";
        add_step(&suggestion->chain, "cast(int64)");
    } else if (data && hr_tensor_dtype(data) == HR_UINT8 && hr_tensor_rank(data) > 2) {
        add_step(&suggestion->chain, "cast(float32) | scale(1/255)");
    } else if (data && !cli_is_bytes(data)) {
        cli_add(&suggestion->advice, "these are tensors already, and need no chain");
    }
}

cli_suggestion cli_suggest(hr_reader_options options)
{
    cli_suggestion suggestion = {0};
    cli_preview preview;
    cli_preview_read(&preview, options, NULL, CLI_PREVIEW_RECORDS);
    bool is_tar = preview.count && strcmp(preview.format, "tar") == 0;
    if (is_tar && !options.format) suggest_inflating(&suggestion, preview.samples[0]);
    if (suggestion.format.size) {
        options.format = suggestion.format.data;
        cli_preview_free(&preview);
        cli_preview_read(&preview, options, NULL, CLI_PREVIEW_RECORDS);
    }
    if (preview.count) suggest_for_arrays(&suggestion, &preview);
    /* Unless the reader is named, a chain for text reads the list's lines and not its files. */
    bool is_list = !options.format && preview.count && strcmp(preview.format, "list") == 0;
    if (is_list) options.format = "list";
    suggest_for_records(&suggestion, options, &preview);
    if (is_list && (suggestion.decoder.size || suggestion.chain.size))
        cli_add(&suggestion.format, "list");
    if (is_tar && !suggestion.decoder.size)
        cli_try_decoder(&suggestion, options, NULL, "ints(in=cls, out=label) | reshape([])");
    if (suggestion.decoder.size) {
        cli_preview_free(&preview);
        cli_preview_read(&preview, options, suggestion.decoder.data, IMAGES_TRIED);
    }
    suggest_for_images(&suggestion, options, &preview);
    cli_preview_free(&preview);
    if (!suggestion.chain.size) cli_add(&suggestion.chain, "%s", cli_string(&suggestion.decoder));
    return suggestion;
}

void cli_suggestion_free(cli_suggestion *suggestion)
{
    cli_text_free(&suggestion->format);
    cli_text_free(&suggestion->decoder);
    cli_text_free(&suggestion->chain);
    cli_text_free(&suggestion->advice);
}
