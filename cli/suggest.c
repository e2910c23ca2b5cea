#include "suggest.h"

#include "content.h"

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
static void add_image_steps(cli_text *chain, const cli_preview *images)
{
    const int64_t *first = hr_tensor_shape(hr_batch_get(images->samples[0], "image"));
    int64_t longest = 0;
    bool alike = images->count > 1;
    for (int i = 0; i < images->count; i++) {
        const int64_t *shape = hr_tensor_shape(hr_batch_get(images->samples[i], "image"));
        alike &= shape[1] == first[1] && shape[2] == first[2];
        longest = CLI_MAX(longest, CLI_MAX(shape[1], shape[2]));
    }
    if (longest > 128)
        add_step(chain, "resize(256) | center_crop(224)");
    else if (!alike)
        add_step(chain, "resize(64) | center_crop(64)");
    add_step(chain, "normalize(imagenet)");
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
    if (images.count) add_image_steps(&suggestion->chain, &images);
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

cli_suggestion cli_suggest(hr_reader_options options)
{
    cli_suggestion suggestion = {0};
    cli_preview preview;
    cli_preview_read(&preview, options, NULL, CLI_PREVIEW_RECORDS);
    suggest_for_records(&suggestion, options, &preview);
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
