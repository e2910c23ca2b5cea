/* A parser with a ragged field, options and random numbers. It hashes each run of `n` bytes of a
 * line to a bucket, and forgets a random share of them. Lines that start with # are left out. */
#include <headrace/plugin.h>

typedef struct settings {
    int64_t n, buckets;
    double dropout;
} settings;

static const hr_plugin_option options[] = {
    {"n", HR_PLUGIN_INT, offsetof(settings, n), "3"},
    {"buckets", HR_PLUGIN_INT, offsetof(settings, buckets), NULL},
    {"dropout", HR_PLUGIN_FLOAT, offsetof(settings, dropout), "0"},
    {0},
};

static hr_status setup(hr_plugin_setup *setup)
{
    const settings *given = setup->state;
    if (given->n < 1 || given->buckets < 1)
        return setup->fail(setup, HR_EINVAL, "n and buckets must be at least 1");
    return HR_OK;
}

static uint32_t fnv1a(const uint8_t *bytes, int64_t size)
{
    uint32_t hash = 2166136261u;
    for (int64_t i = 0; i < size; i++) hash = (hash ^ bytes[i]) * 16777619u;
    return hash;
}

static hr_status parse(hr_plugin_sample *sample)
{
    const settings *given = sample->state;
    const uint8_t *line = sample->inputs[0].data;
    int64_t size = (int64_t)sample->inputs[0].size;
    if (size && line[0] == '#') return HR_DROP;

    int64_t most = size < given->n ? 0 : size - given->n + 1, kept = 0;
    int64_t *ids = sample->output(sample, 0, &most);
    if (!ids) return HR_ENOMEM;
    for (int64_t at = 0; at < most; at++) {
        double uniform = (double)(sample->random(sample) >> 11) / (double)(1ull << 53);
        if (uniform >= given->dropout) ids[kept++] = fnv1a(line + at, given->n) % given->buckets;
    }
    return sample->trim(sample, 0, kept);
}

static const hr_plugin_field fields[] = {
    {.name = "ids", .dtype = HR_INT64, .rank = 1, .shape = {HR_VARIES}, .lod_levels = 1},
    {0},
};
static const hr_plugin_parser parser = {
    .fields = fields,
    .parse = parse,
    .options = options,
    .state_size = sizeof(settings),
    .setup = setup,
    .random = true,
};
HR_PLUGIN(&parser, NULL)
