#include "ops/reader/node.h"

#include "core/base/clock.h"

/* Nodes call each other, so a chain of them must not be deep. */
enum { MOST_NODES = 64 };

static void unlink_node(hr_node *node)
{
    pthread_mutex_lock(&node->source->family);
    hr_node **link = &node->input->first_above;
    while (*link && *link != node) link = &(*link)->beside;
    if (*link) *link = node->beside;
    pthread_mutex_unlock(&node->source->family);
    atomic_fetch_sub(&node->input->users, 1);
}

static void destroy(hr_object *object)
{
    hr_node *node = (hr_node *)object;
    if (node->input) unlink_node(node);
    if (node->state && node->type->close) node->type->close(node);
    hr_reader_close(node->pipe.reader);
    hr_object_release((hr_object *)node->input);
    hr_item_pool_release(node->items);
    hr_object_release(&node->runtime->object);
    pthread_mutex_destroy(&node->family);
    pthread_mutex_destroy(&node->lock);
    hr_arena_free(&node->arena);
    hr_free(node);
}

hr_node *hr_node_of(const hr_variable *variable)
{
    hr_object *object = variable ? variable->object : NULL;
    return object && object->destroy == destroy ? (hr_node *)object : NULL;
}

static hr_status take_input(hr_node *node, const hr_op *op, hr_error *err)
{
    if (!op->in_count || op->inputs[0].role->kind != HR_ROLE_READER) return HR_OK;
    hr_node *input = hr_node_of(op->in[0]);
    if (!input) return hr_no_object(op->inputs[0].name, "reader", err);
    int depth = 1;
    for (const hr_node *at = input; at; at = at->input) depth++;
    if (depth > MOST_NODES)
        return hr_fail(err, HR_EINVAL, "more than %d readers in a row", MOST_NODES);
    node->input = hr_object_retain(&input->object);
    node->source = input->source;
    atomic_fetch_add(&input->users, 1);
    return HR_OK;
}

static hr_status fill(hr_node *node, const hr_op *op, hr_error *err)
{
    void *state = hr_arena_alloc(&node->arena, op->def->state_size);
    if (!state) return hr_no_memory(err);
    node->items = hr_item_pool_create();
    if (!node->items) return hr_no_memory(err);
    memcpy(state, op->state, op->def->state_size);
    if (!hr_own_attrs(op->def->attrs, state, &node->arena)) return hr_no_memory(err);
    node->state = state;
    hr_status status = take_input(node, op, err);
    if (!status && node->type->create) status = node->type->create(node, op, err);
    if (status || !node->input) return status;
    pthread_mutex_lock(&node->source->family);
    node->beside = node->input->first_above;
    node->input->first_above = node;
    pthread_mutex_unlock(&node->source->family);
    return HR_OK;
}

static hr_status make(hr_op *op, const hr_node_type *type, hr_error *err)
{
    static atomic_uint_least64_t last_id;
    hr_node *node = hr_calloc(1, sizeof *node);
    if (!node) return hr_no_memory(err);
    node->object = (hr_object){1, destroy};
    node->type = type;
    node->id = atomic_fetch_add(&last_id, 1) + 1;
    node->source = node;
    node->runtime = hr_object_retain(&op->context->runtime->object);
    node->device = op->context->device;
    node->restricted = op->context->restricted;
    pthread_mutex_init(&node->family, NULL);
    pthread_mutex_init(&node->lock, NULL);
    hr_status status = fill(node, op, err);
    if (status)
        destroy(&node->object);
    else
        hr_variable_set_object(op->out[0], &node->object);
    return status;
}

hr_status hr_node_make(hr_op *op, const hr_node_type *type, bool replaces, hr_error *err)
{
    /* Threads that share a program and a scope all come by here. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    hr_status status = replaces || !hr_node_of(op->out[0]) ? make(op, type, err) : HR_OK;
    pthread_mutex_unlock(&lock);
    return status;
}

/* `alone`: the items of the nodes below go nowhere else, or need not. */
static bool lower(const hr_node *node, bool alone, hr_lowering *lowering)
{
    alone |= node->type->parses;
    if (node->input && ((!alone && node->input->users > 1) || !lower(node->input, alone, lowering)))
        return false;
    return node->type->lower && node->type->lower(node, lowering);
}

hr_status hr_node_open(hr_node *node, hr_error *err)
{
    if (node->opened) return HR_OK;
    hr_lowering lowering = {0};
    hr_status status = HR_OK;
    bool is_lowered = lower(node, false, &lowering) && lowering.has_fields;
    if (!is_lowered && node->type->batches) hr_note_late_batching(&lowering);
    if (is_lowered)
        status = hr_pipe_open(&node->pipe, &lowering, err);
    else if (node->type->open)
        status = node->type->open(node, err);
    hr_buf_free(&lowering.chain);
    node->opened = !status;
    return status;
}

bool hr_node_resume_outer_shuffle(hr_node *node, const char *state)
{
    hr_lowering lowering = {.outer_shuffle_only = true};
    hr_pipe pipe = {.notes_told = node->pipe.notes_told};
    hr_error ignored;
    bool resumed = lower(node, false, &lowering) && lowering.shuffles > 1 &&
                   !hr_pipe_open(&pipe, &lowering, &ignored) &&
                   !hr_reader_restore(pipe.reader, state, &ignored);
    hr_buf_free(&lowering.chain);
    hr_reader_close(resumed ? node->pipe.reader : pipe.reader);
    if (resumed) node->pipe = pipe;
    return resumed;
}

static hr_status next_item(hr_node *node, hr_batch **item, hr_error *err)
{
    hr_status status = hr_node_open(node, err);
    if (status) return status;
    return node->pipe.reader ? hr_pipe_next(&node->pipe, node->deadline, item, err)
                             : node->type->next(node, item, err);
}

/* Another thread may hold the lock while it waits with no deadline. */
static bool lock_until(hr_node *node, int64_t deadline)
{
    if (!deadline) return pthread_mutex_lock(&node->lock) == 0;
    if (pthread_mutex_trylock(&node->lock) == 0) return true;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    struct timespec until =
        hr_timespec((int64_t)now.tv_sec * 1000000000 + now.tv_nsec + deadline - hr_now());
    return pthread_mutex_timedlock(&node->lock, &until) == 0;
}

hr_status hr_node_next(hr_node *node, int64_t deadline, hr_batch **item, hr_error *err)
{
    *item = NULL;
    if (!lock_until(node, deadline)) return HR_PENDING;
    node->deadline = deadline;
    hr_status status = node->ended ? HR_END : node->failure.status;
    if (!status) status = next_item(node, item, &node->failure);
    node->count += !status;
    node->ended = status == HR_END;
    node->failure.status = HR_MIN(status, HR_OK);
    if (status < 0) hr_error_copy(err, &node->failure);
    pthread_mutex_unlock(&node->lock);
    return status;
}

static hr_status restart(hr_node *node, hr_error *err)
{
    if (node->pipe.reader) return hr_pipe_restart(&node->pipe, node->epoch, err);
    if (node->type->restart) return node->type->restart(node, err);
    return node->input ? hr_node_restart(node->input, node->epoch, err) : HR_OK;
}

hr_status hr_node_restart(hr_node *node, int64_t epoch, hr_error *err)
{
    pthread_mutex_lock(&node->lock);
    node->epoch = epoch;
    node->count = 0;
    node->ended = false;
    hr_status status = hr_node_open(node, &node->failure);
    if (!status) status = restart(node, &node->failure);
    node->failure.status = status;
    if (status) hr_error_copy(err, &node->failure);
    pthread_mutex_unlock(&node->lock);
    return status;
}

void hr_node_expose(hr_node *node)
{
    if (!atomic_exchange(&node->is_read, true)) atomic_fetch_add(&node->users, 1);
}

/* A restart stops a node's threads before it reaches the input, so the last to reach a shared node
 * finds all threads above it stopped. */
static hr_status restart_from_above(hr_node *node, int64_t epoch, hr_error *err)
{
    hr_status status = HR_OK;
    for (hr_node *above = node->first_above; !status && above; above = above->beside)
        status = restart_from_above(above, epoch, err);
    bool is_outermost = !node->first_above || node->is_read;
    return !status && is_outermost ? hr_node_restart(node, epoch, err) : status;
}

hr_status hr_node_reset(hr_node *node, int64_t epoch, hr_error *err)
{
    hr_node *source = node->source;
    pthread_mutex_lock(&source->family);
    source->resets = epoch < 0 ? source->resets + 1 : epoch;
    if (source->type->shut) source->type->shut(source, true);
    hr_status status = restart_from_above(source, source->resets, err);
    if (source->type->shut) source->type->shut(source, false);
    pthread_mutex_unlock(&source->family);
    return status;
}
