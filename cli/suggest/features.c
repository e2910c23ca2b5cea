/* Guessing the features to ask of records that name their own: tf.Example and JSON. */
#include "cli/suggest/suggest.h"

#include <stdlib.h>

#define MOST_FEATURES_NAMED 40

/* How many values every sample has, or -1 if they differ. A string counts as one. */
static int64_t common_count(const cli_preview *records, const char *name)
{
    int64_t count = -1;
    for (int i = 0; i < records->count; i++) {
        const hr_tensor *tensor = hr_batch_get(records->samples[i], name);
        int64_t own = hr_tensor_lod(tensor, 0, NULL)[1];
        if (i && own != count) return -1;
        count = own;
    }
    return count;
}

/* With no names, `tf_example` gives every feature ragged. A batch of fixed shape is handier. */
static void add_feature(cli_text *decoder, const cli_preview *records, const char *name)
{
    const hr_tensor *tensor = hr_batch_get(records->samples[0], name);
    bool is_text = hr_tensor_dtype(tensor) == HR_UINT8;
    bool has_steps = hr_tensor_lod_levels(tensor) > 1 + is_text;
    int64_t count = has_steps || !hr_tensor_lod_levels(tensor) ? -1 : common_count(records, name);
    char *feature;
    if (count == 1)
        feature = cli_format("%s", name);
    else if (count > 1 && !is_text)
        feature = cli_format("%s:%s:%lld", name, hr_dtype_name(hr_tensor_dtype(tensor)),
                             (long long)count);
    else
        feature = cli_format("%s:ragged", name);
    cli_add_literal(decoder, feature);
    free(feature);
}

bool cli_suggest_for_examples(cli_suggestion *suggestion, hr_reader_options options)
{
    static const char content[] = "tf.Example records";
    cli_preview records;
    cli_preview_read(&records, options, "tf_example", CLI_PREVIEW_RECORDS);
    int count = cli_preview_works(&records) ? hr_batch_field_count(records.samples[0]) : 0;
    cli_text decoder = {0};
    for (int i = 0; i < count && count <= MOST_FEATURES_NAMED; i++) {
        cli_add(&decoder, i ? ", " : "tf_example(");
        add_feature(&decoder, &records, hr_batch_field_name(records.samples[0], i));
    }
    if (decoder.size) cli_add(&decoder, ")");
    cli_preview_free(&records);
    bool works = (decoder.size && cli_try_decoder(suggestion, options, content, decoder.data)) ||
                 (count && cli_try_decoder(suggestion, options, content, "tf_example"));
    cli_text_free(&decoder);
    return works;
}

/* Replaces the records, if most of them lack only some values. */
static bool read_with_gaps(cli_preview *records, hr_reader_options options)
{
    cli_preview filled;
    cli_preview_read(&filled, options, "json | fill_missing(0, keep=[])", CLI_PREVIEW_RECORDS);
    bool works = cli_preview_works(&filled);
    cli_preview_free(works ? records : &filled);
    if (works) *records = filled;
    return works;
}

bool cli_suggest_for_json(cli_suggestion *suggestion, hr_reader_options options)
{
    static const char content[] = "JSON Lines";
    cli_preview records;
    cli_preview_read(&records, options, "json", CLI_PREVIEW_RECORDS);
    bool has_gaps = suggestion->scope != CLI_CHECKED && !cli_preview_works(&records) &&
                    read_with_gaps(&records, options);
    bool works = cli_preview_works(&records);
    if (!works) cli_add(&suggestion->advice, "it does not read as JSON: %s", records.error.message);
    int count = works ? hr_batch_field_count(records.samples[0]) : 0;
    cli_text decoder = {0};
    cli_add(&decoder, "json");
    for (int i = 0; i < count && count <= MOST_FEATURES_NAMED; i++) {
        cli_add(&decoder, i ? ", " : "(");
        cli_add_literal(&decoder, hr_batch_field_name(records.samples[0], i));
        if (i == count - 1) cli_add(&decoder, ")");
    }
    cli_preview_free(&records);
    works = works && (has_gaps || cli_try_decoder(suggestion, options, content, decoder.data));
    if (has_gaps) {
        suggestion->content = content;
        cli_add_step(&suggestion->decoder, decoder.data);
    }
    if (works) cli_add(&suggestion->columns, "%s", decoder.data);
    cli_text_free(&decoder);
    return works;
}
