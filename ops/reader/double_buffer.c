/* The reader op that reads ahead, and brings items to a device. */
#include "ops/reader/node.h"

#include "backends/devices.h"
#include "queues/device/double_buffer.h"

typedef struct buffering {
    hr_stage input_stage; /* first: the node below, as the buffer's input */
    const char *place;
    hr_node *input;
    hr_device *device;
    hr_stage *buffer;
} buffering;

static hr_status input_next(hr_stage *stage, int64_t deadline, hr_stage_result *result,
                            hr_error *err)
{
    return hr_node_next(((buffering *)stage)->input, deadline, &result->batch, err);
}

static hr_status input_reset(hr_stage *stage, const hr_position *position, hr_error *err)
{
    return hr_node_restart(((buffering *)stage)->input, position->epoch, err);
}

/* A node keeps its own position. */
static hr_position input_position(const hr_stage *stage)
{
    (void)stage;
    return (hr_position){0};
}

static void input_close(hr_stage *stage)
{
    (void)stage;
}

static hr_status create(hr_node *node, const hr_op *op, hr_error *err)
{
    (void)op;
    static const hr_stage_ops input_ops = {
        .next = input_next, .reset = input_reset, .position = input_position, .close = input_close};
    buffering *s = node->state;
    s->input_stage.ops = &input_ops;
    s->input = node->input;
    s->device = node->device;
    return strcmp(s->place, "AUTO") != 0 ? hr_device_get(s->place, &s->device, err) : HR_OK;
}

/* A pipeline reads ahead by itself. */
static bool lower(const hr_node *node, hr_lowering *lowering)
{
    const hr_device *device = ((const buffering *)node->state)->device;
    lowering->device = device ? device->name : "cpu";
    return true;
}

static hr_status open_node(hr_node *node, hr_error *err)
{
    buffering *s = node->state;
    return hr_double_buffer_open(&s->input_stage, &(hr_double_buffer_options){.device = s->device},
                                 &s->buffer, err);
}

static hr_status next(hr_node *node, hr_batch **item, hr_error *err)
{
    hr_stage_result result = {0};
    hr_status status =
        hr_stage_read(((buffering *)node->state)->buffer, node->deadline, &result, err);
    *item = result.batch;
    return status;
}

static hr_status restart(hr_node *node, hr_error *err)
{
    return hr_stage_reset(((buffering *)node->state)->buffer, &(hr_position){.epoch = node->epoch},
                          err);
}

static void close_node(hr_node *node)
{
    hr_stage *buffer = ((buffering *)node->state)->buffer;
    if (buffer && node->source->type->shut) node->source->type->shut(node->source, true);
    hr_stage_close(buffer);
}

static hr_status run(hr_op *op, hr_error *err)
{
    static const hr_node_type type = {.lower = lower,
                                      .create = create,
                                      .open = open_node,
                                      .next = next,
                                      .restart = restart,
                                      .close = close_node};
    return hr_node_make(op, &type, false, err);
}

static const hr_option attrs[] = {
    HR_ATTR(buffering, place, STRING, "CPU, CUDA:N, or AUTO for the place that runs this op",
            .def = "AUTO"),
    {0},
};

const hr_op_def hr_op_create_double_buffer_reader = {
    .name = "create_double_buffer_reader",
    .help = "Makes the next items, and uploads them, while the program works on this one",
    HR_DECORATOR_OP(buffering, attrs, run),
};
