/* print: a line for the host's callback, or a scalar in a VisualDL log. */
#include "ops/common/common.h"
#include "ops/io/visualdl.h"

#include <locale.h>

enum { FORWARD, BACKWARD, BOTH };

typedef struct printing {
    int64_t first_n, summarize;
    const char *message, *logdir, *tag;
    bool print_tensor_name, print_tensor_type, print_tensor_shape, print_tensor_lod, is_forward;
    int print_phase;

    bool silent;
    hr_counter *runs; /* shared by all plans of the executor */
    hr_visualdl log;
    locale_t plain;
    hr_buf line;
} printing;

static hr_status setup(hr_op *op, hr_env *env, hr_error *err)
{
    printing *s = op->state;
    bool is_gradient = op->def != &hr_op_print, backward = is_gradient || !s->is_forward;
    s->silent = s->print_phase == (backward ? FORWARD : BACKWARD) || (s->logdir && is_gradient);
    if (!s->tag) s->tag = op->inputs[0].name;
    if (s->logdir && strchr(s->tag, '%'))
        return hr_fail(err, HR_EINVAL, "a VisualDL tag cannot contain %%");
    hr_runtime *runtime = op->context->runtime;
    const char *key =
        hr_arena_printf(&env->context->plan->arena, "%s\n%s\n%s", s->logdir ? s->logdir : "",
                        s->tag, s->message ? s->message : "");
    if (!key) return hr_no_memory(err);
    s->runs = hr_runtime_counter(runtime, &runtime->run_counts, key);
    if (!s->runs) return hr_no_memory(err);
    s->plain = newlocale(LC_ALL_MASK, "C", NULL);
    return s->plain ? HR_OK : hr_no_memory(err);
}

static bool put_lod(hr_buf *line, const hr_tensor *tensor)
{
    bool fine = true;
    for (int level = 0; level < tensor->lod_levels; level++) {
        hr_offsets lod = tensor->lod[level];
        for (size_t i = 0; i < lod.count; i++)
            fine &= hr_buf_printf(line, "%s%" PRId64, i ? " " : " lod[", lod.items[i]);
        fine &= hr_buf_printf(line, "]");
    }
    return fine;
}

static bool put_elements(hr_buf *line, const hr_tensor *tensor, int64_t most)
{
    int64_t count = hr_count(tensor), shown = most < 0 ? count : HR_MIN(most, count);
    bool fine = hr_buf_printf(line, " =");
    for (int64_t i = 0; fine && i < shown; i++) {
        const uint8_t *at = (const uint8_t *)tensor->data + (size_t)i * hr_item_size(tensor->dtype);
        double real = 0;
        int64_t whole = 0;
        hr_cast_elements(&real, HR_FLOAT64, at, tensor->dtype, 1);
        hr_cast_elements(&whole, HR_INT64, at, tensor->dtype, 1);
        fine = hr_dtype_is_float(tensor->dtype) ? hr_buf_printf(line, " %g", real)
                                                : hr_buf_printf(line, " %" PRId64, whole);
    }
    return fine && (shown == count || hr_buf_printf(line, " ..."));
}

static hr_status print_line(hr_op *op, printing *s, hr_error *err)
{
    const hr_runtime *runtime = op->context->runtime;
    const hr_tensor *tensor = hr_in(op, 0);
    hr_buf *line = &s->line;
    if (!runtime->on_print) return HR_OK;
    line->size = 0;
    locale_t before = uselocale(s->plain);
    bool fine =
        (!s->message || !*s->message || hr_buf_printf(line, " %s", s->message)) &&
        (!s->print_tensor_name || hr_buf_printf(line, " %s", op->inputs[0].name)) &&
        (!s->print_tensor_type || hr_buf_printf(line, " %s", hr_dtype_name(tensor->dtype))) &&
        (!s->print_tensor_shape ||
         hr_buf_printf(line, " %s", hr_shape_text(tensor->shape, tensor->rank).text)) &&
        (!s->print_tensor_lod || put_lod(line, tensor)) && put_elements(line, tensor, s->summarize);
    uselocale(before);
    if (!fine) return hr_no_memory(err);
    for (size_t i = 0; i < line->size; i++)
        if (line->data[i] < ' ' || line->data[i] == 0x7F) line->data[i] = ' ';
    runtime->on_print(runtime->on_print_data, (const char *)line->data + 1);
    return HR_OK;
}

static hr_status log_scalar(hr_op *op, printing *s, int64_t step, hr_error *err)
{
    const hr_tensor *tensor = hr_in(op, 0);
    if (hr_count(tensor) != 1) return hr_bad_inputs(op, err, "a log takes a tensor of one element");
    float value = 0;
    hr_cast_elements(&value, HR_FLOAT32, tensor->data, tensor->dtype, 1);
    return hr_visualdl_add(&s->log, hr_op_filesystem(op), s->logdir, op->context->runtime->started,
                           s->tag, step, value, err);
}

static hr_status infer(hr_op *op, hr_tensor *out, hr_error *err)
{
    return hr_is_building(op) ? hr_infer_same(op, out, err) : HR_OK;
}

static hr_status run(hr_op *op, hr_error *err)
{
    printing *s = op->state;
    hr_status status = op->out[0] ? hr_variable_copy(op->out[0], op->in[0], err) : HR_OK;
    if (status || s->silent || op->context->replays) return status;
    int64_t step = atomic_fetch_add(&s->runs->calls, 1);
    if (s->first_n > 0 && step >= s->first_n) return HR_OK;
    return s->logdir ? log_scalar(op, s, step, err) : print_line(op, s, err);
}

static void free_state(void *state)
{
    printing *s = state;
    if (s->plain) freelocale(s->plain);
    hr_visualdl_close(&s->log);
    hr_buf_free(&s->line);
}

static const hr_option attrs[] = {
    HR_ATTR(printing, message, STRING, "Starts the line"),
    HR_ATTR(printing, first_n, INT, "Print only so many times; -1 for always", .def = "-1"),
    HR_ATTR(printing, summarize, INT, "Print only so many elements; -1 for all", .def = "20"),
    HR_ATTR(printing, print_tensor_name, BOOL, "Print the name", .def = "true"),
    HR_ATTR(printing, print_tensor_type, BOOL, "Print the type", .def = "true"),
    HR_ATTR(printing, print_tensor_shape, BOOL, "Print the shape", .def = "true"),
    HR_ATTR(printing, print_tensor_lod, BOOL, "Print the offsets", .def = "true"),
    HR_ATTR(printing, print_phase, CHOICE, "Print the value, its gradient through Out, or both",
            .def = "BOTH", .choices = "FORWARD|BACKWARD|BOTH"),
    HR_ATTR(printing, is_forward, BOOL, "False where In is a gradient", .def = "true"),
    HR_ATTR(printing, logdir, STRING,
            "In place of a line, add a scalar to a VisualDL log in this folder"),
    HR_ATTR(printing, tag, STRING, "Of that scalar, if not the name of In"),
    {0},
};

#define PRINT                                                       \
    .attrs = attrs, .state_size = sizeof(printing), .infer = infer, \
    .kernels = {{run, .any_layout = true}}, .setup = setup, .free_state = free_state

const hr_op_def hr_op_print = {"print",
                               "Passes a line to the executor's on_print, or logs a scalar",
                               .inputs = "In:host", .outputs = "Out?", PRINT};
const hr_op_def hr_op_print_grad = {"print_grad", .inputs = "Out@GRAD:host", .outputs = "In@GRAD?",
                                    PRINT};
