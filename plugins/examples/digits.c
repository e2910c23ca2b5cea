/* A parser with fields of fixed shape. A record is a label byte, then 28 x 28 pixels. */
#include <headrace/plugin.h>

static hr_status parse(hr_plugin_sample *sample)
{
    const uint8_t *record = sample->inputs[0].data;
    size_t size = sample->inputs[0].size;
    if (size != 785) return sample->fail(sample, HR_EDATA, "expected 785 bytes, not %zu", size);
    float *image = sample->output(sample, 0, NULL);
    int64_t *label = sample->output(sample, 1, NULL);
    if (!image || !label) return HR_ENOMEM;
    *label = record[0];
    for (int i = 0; i < 784; i++) image[i] = (float)record[1 + i] * (1.0f / 255);
    return HR_OK;
}

static const hr_plugin_field fields[] = {
    {.name = "image", .dtype = HR_FLOAT32, .rank = 2, .shape = {28, 28}},
    {.name = "label", .dtype = HR_INT64},
    {0},
};
static const hr_plugin_parser parser = {.fields = fields, .parse = parse};
HR_PLUGIN(&parser, NULL)
