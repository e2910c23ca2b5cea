/* The layer helpers. */
#include "ops/common/common.h"
#include "ops/layers/parameter.h"

#include <headrace/layers.h>

typedef struct layer {
    hr_program *program;
    const char *kind, *input;
    hr_tensor form; /* of the input, as NCHW */
    hr_layer_options options;
} layer;

static const char *lacks(const layer *l, const char *what)
{
    return hr_program_refuse(l->program, "%s of '%s' needs %s", l->kind, l->input, what);
}

static const char *add_weights(const layer *l, hr_tensor form, double fan_in, double fan_out)
{
    double bound = l->options.init > 0 ? l->options.init : sqrt(6 / (fan_in + fan_out));
    return hr_add_parameter(l->program, l->options.name, "w_0",
                            (hr_parameter){form, .bound = bound, .trained = true});
}

static const char *add_vector(const layer *l, const char *suffix, int64_t size, double value,
                              bool trained)
{
    return hr_add_parameter(l->program, l->options.name, suffix,
                            (hr_parameter){hr_vector(HR_FLOAT32, size), value, .trained = trained});
}

static const char *add_bias(const layer *l, const char *x)
{
    if (l->options.no_bias) return x;
    const char *bias = add_vector(l, "b_0", l->options.size, 0, true);
    return hr_add_op(l->program, "elementwise_add", HR_IN("X", x), HR_IN("Y", bias),
                     HR_INT("axis", 1));
}

static const char *add_fc(const layer *l)
{
    int64_t width = l->form.rank ? hr_sizes_product(&l->form, 1, l->form.rank) : 0,
            size = l->options.size;
    if (size < 1) return lacks(l, "a size");
    if (width < 1) return lacks(l, "known sizes after the first");
    const char *weights =
        add_weights(l, (hr_tensor){.rank = 2, .shape = {width, size}}, (double)width, (double)size);
    return add_bias(l, hr_add_op(l->program, "mul", HR_IN("X", l->input), HR_IN("Y", weights)));
}

static const char *add_embedding(const layer *l)
{
    int64_t rows = l->options.rows, size = l->options.size;
    if (rows < 1 || size < 1) return lacks(l, "rows and a size");
    const char *table =
        add_weights(l, (hr_tensor){.rank = 2, .shape = {rows, size}}, (double)rows, (double)size);
    bool column = l->form.rank > 1 && l->form.shape[l->form.rank - 1] == 1;
    return hr_add_op(l->program, column ? "lookup_table" : "lookup_table_v2", HR_IN("W", table),
                     HR_IN("Ids", l->input), HR_INT("is_sparse", l->options.sparse != 0));
}

static const char *add_conv2d(const layer *l)
{
    const hr_layer_options *o = &l->options;
    int64_t groups = o->groups ? o->groups : 1, stride = o->stride ? o->stride : 1;
    if (o->size < 1 || o->kernel < 1 || groups < 1) return lacks(l, "a size and a kernel");
    if (l->form.rank != 4 || l->form.shape[1] < groups)
        return lacks(l, "images with known channels");
    hr_tensor form = {.rank = 4,
                      .shape = {o->size, l->form.shape[1] / groups, o->kernel, o->kernel}};
    double taps = (double)o->kernel * (double)o->kernel;
    const char *filter = add_weights(l, form, taps * (double)form.shape[1], taps * (double)o->size);
    return add_bias(l, hr_add_op(l->program, "conv2d", HR_IN("Input", l->input),
                                 HR_IN("Filter", filter), HR_INT("strides", stride, stride),
                                 HR_INT("paddings", o->padding, o->padding),
                                 HR_INT("groups", groups)));
}

static const char *add_batch_norm(const layer *l)
{
    int64_t channels = l->form.rank > 1 ? l->form.shape[1] : 0;
    if (channels < 1) return lacks(l, "known channels");
    const char *scale = add_vector(l, "w_0", channels, 1, true);
    const char *bias = add_vector(l, "b_0", channels, 0, true);
    const char *mean = add_vector(l, "w_1", channels, 0, false);
    const char *variance = add_vector(l, "w_2", channels, 1, false);
    return hr_add_op(l->program, "batch_norm", HR_IN("X", l->input), HR_IN("Scale", scale),
                     HR_IN("Bias", bias), HR_IN("Mean", mean), HR_IN("Variance", variance),
                     HR_INT("is_test", l->options.is_test != 0));
}

const char *hr_program_add_layer(hr_program *program, const char *kind, const char *input,
                                 const hr_layer_options *options)
{
    static const char kinds[] = "fc|embedding|conv2d|batch_norm";
    static const char *(*const builders[])(const layer *) = {add_fc, add_embedding, add_conv2d,
                                                             add_batch_norm};
    if (!hr_program_edit(program)) return NULL;
    layer l = {.program = program, .kind = kind ? kind : "", .input = input ? input : ""};
    int index = hr_choice_index(kinds, l.kind);
    if (index < 0) return hr_program_refuse_choice(program, "layer", l.kind, kinds);
    const hr_var_desc *var = hr_visible_var(program, program->current, l.input);
    if (!var) return hr_program_refuse(program, "%s: '%s' is not declared here", kind, l.input);
    l.form = hr_var_tensor(var);
    if (hr_var_is_nhwc(var)) hr_shape_to_nchw(&l.form);
    hr_error why;
    if (hr_take_options(&l.options, sizeof l.options, options, &why) ||
        hr_check_size(&l.form, true, &why))
        return hr_program_fail(program, &why);
    if (!l.options.name) l.options.name = hr_program_serial(program, kind);
    const char *out = builders[index](&l);
    return l.options.act ? hr_add_op(program, l.options.act, HR_IN("X", out)) : out;
}
