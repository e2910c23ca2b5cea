#include "cli/commands/pack_writers.h"

#include "cli/output/values.h"

#include <string.h>

/* A tf.Example keeps neither types nor shapes, so the chain has to state them. */
static void add_feature(cli_text *chain, cli_text *after, const char *name, const hr_tensor *tensor)
{
    cli_sample sample = cli_sample_at(tensor, 0);
    bool ragged = hr_tensor_lod_levels(tensor), as_bytes = sample.dtype == HR_UINT8 && sample.rank;
    cli_text feature = {0};
    cli_add(&feature, "%s", name);
    bool is_float = strstr(hr_dtype_name(sample.dtype), "float");
    if (!as_bytes) cli_add(&feature, is_float ? ":float32" : ":int64");
    if (!as_bytes && sample.rank) cli_add(&feature, ragged ? ":ragged" : ":%zu", sample.count);
    cli_add_literal(chain, feature.data);
    cli_text_free(&feature);
    if (!as_bytes && sample.dtype != HR_FLOAT32 && sample.dtype != HR_INT64) {
        cli_add(after, " | cast(%s, in=", hr_dtype_name(sample.dtype));
        cli_add_literal(after, name);
        cli_add(after, ")");
    }
    if (!sample.rank || (sample.rank == 1 && (ragged || (!as_bytes && sample.count > 1)))) return;
    if (ragged) sample.shape[0] = -1;
    cli_add(after, " | reshape(");
    cli_add_shape(after, sample.shape, sample.rank);
    cli_add(after, ", in=");
    cli_add_literal(after, name);
    cli_add(after, ")");
}

static void read_back_examples(cli_text *chain, const hr_batch *batch)
{
    cli_text after = {0};
    cli_add(chain, "tf_example(");
    for (int field = 0; field < hr_batch_field_count(batch); field++) {
        if (cli_is_of_whole_batch(batch, field)) continue;
        if (field) cli_add(chain, ", ");
        add_feature(chain, &after, hr_batch_field_name(batch, field), cli_field(batch, field));
    }
    cli_add(chain, ")%s", cli_string(&after));
    cli_text_free(&after);
}

static void read_back_tensors(cli_text *chain, const hr_batch *batch)
{
    cli_add(chain, "lod_tensors(");
    for (int field = 0; field < hr_batch_field_count(batch); field++) {
        if (cli_is_of_whole_batch(batch, field)) continue;
        if (field) cli_add(chain, ", ");
        cli_add_literal(chain, hr_batch_field_name(batch, field));
    }
    cli_add(chain, ")");
}

/* The first is the default. */
static const cli_pack_writer writers[] = {
    {"recordio", .compresses_inside = true, .read_back = read_back_tensors},
    {"tfrecord", .read_back = read_back_examples},
    {"tar", .names_fields = true},
    {"megatron", .names_fields = true, .wide_tokens = "int32", .has_index = true},
    {"tokens", .names_fields = true, .wide_tokens = "uint32"},
};

const cli_pack_writer *cli_pack_writer_named(const char *name)
{
    static const cli_pack_writer unknown;
    for (size_t i = 0; i < CLI_COUNT(writers); i++)
        if (!name || strcmp(writers[i].name, name) == 0) return &writers[i];
    return &unknown;
}
