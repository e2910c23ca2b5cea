/* A checkpoint is one file: lines of text, the parameters as a combined file has them, and the
 * CRC-32 of both.
 *
 *     headrace-checkpoint 1
 *     program READERS CRC-OF-THE-PARAMETERS'-NAMES
 *     random SEED RUNS
 *     reader EPOCH ITEMS ENDED STATE     for each reader; STATE is a pipeline's, "replay" or
 * "queue"
 */
#include "executor/model/parameters.h"
#include "io/files/file.h"
#include "io/files/output.h"
#include "io/streams/checksum.h"
#include "ops/reader/node.h"

#include <stdlib.h>

#define MAGIC "headrace-checkpoint"
#define VERSION 1

typedef struct checkpoint {
    hr_runtime *runtime;
    const hr_program *program;
    hr_scope *scope;
    hr_buf readers; /* of hr_node * */
    uint32_t names;
    hr_buf bytes;
} checkpoint;

static size_t reader_count(const checkpoint *c)
{
    return HR_BUF_COUNT(c->readers, hr_node *);
}

static hr_status add_reader(checkpoint *c, const char *name, hr_error *err)
{
    hr_node *node = hr_node_of(hr_scope_find(c->scope, name));
    if (!node) return hr_no_object(name, "reader", err);
    for (size_t i = 0; i < reader_count(c); i++) {
        const hr_node *other = HR_BUF_ITEMS(c->readers, hr_node *)[i];
        if (other == node) return HR_OK;
        if (other->source == node->source)
            return hr_fail(
                err, HR_EINVAL,
                "'%s' shares its source with another reader, so it has no position of its own",
                name);
    }
    hr_node_expose(node);
    return hr_buf_append(&c->readers, &node, sizeof(hr_node *)) ? HR_OK : hr_no_memory(err);
}

static hr_status survey(checkpoint *c, const hr_executor *executor, const char *path, hr_error *err)
{
    if (!executor || !c->scope || !path)
        return hr_fail(err, HR_EINVAL, "a checkpoint needs an executor, a scope and a path");
    c->runtime = hr_executor_runtime(executor);
    hr_status status = hr_program_status(c->program, err);
    for (size_t b = 0; !status && b < c->program->desc->n_blocks; b++) {
        const hr_block_desc *block = c->program->desc->blocks[b];
        for (size_t i = 0; !status && i < block->n_ops; i++) {
            hr_strings reader = hr_desc_slot(block->ops[i], false, "Reader");
            if (reader.count && !strcmp(block->ops[i]->type, "read"))
                status = add_reader(c, reader.items[0], err);
        }
        for (size_t i = 0; !b && i < block->n_vars; i++)
            if (hr_is_saved(block->vars[i]))
                c->names += hr_crc32(block->vars[i]->name, strlen(block->vars[i]->name));
    }
    return status;
}

static hr_status put_reader(hr_buf *text, hr_node *node, hr_error *err)
{
    pthread_mutex_lock(&node->lock);
    hr_error why = node->failure;
    const char *state = NULL;
    if (!why.status && !hr_node_open(node, &why))
        state = node->pipe.reader          ? hr_reader_state(node->pipe.reader, &why)
                : node->source->type->shut ? "queue"
                                           : "replay";
    hr_status status = state ? HR_OK : hr_error_copy(err, &why);
    if (state && !hr_buf_printf(text, "reader %" PRId64 " %" PRId64 " %d %s\n", node->epoch,
                                node->count, node->ended, state))
        status = hr_no_memory(err);
    pthread_mutex_unlock(&node->lock);
    return status;
}

static hr_status encode(checkpoint *c, hr_error *err)
{
    if (!hr_buf_printf(&c->bytes,
                       MAGIC " %d\nprogram %zu %" PRIu32 "\nrandom %" PRIu64 " %" PRIu64 "\n",
                       VERSION, reader_count(c), c->names, c->runtime->seed,
                       (uint64_t)c->runtime->random_runs))
        return hr_no_memory(err);
    hr_status status = HR_OK;
    for (size_t i = 0; !status && i < reader_count(c); i++)
        status = put_reader(&c->bytes, HR_BUF_ITEMS(c->readers, hr_node *)[i], err);
    if (!status) status = hr_parameters_encode(c->program, c->scope, &c->bytes, err);
    if (status) return status;
    uint32_t crc = hr_crc32(c->bytes.data, c->bytes.size);
    return hr_buf_append(&c->bytes, &crc, sizeof crc) ? HR_OK : hr_no_memory(err);
}

hr_status hr_checkpoint_save(hr_executor *executor, const hr_program *program, hr_scope *scope,
                             const char *path, hr_error *err)
{
    checkpoint c = {.program = program, .scope = scope};
    hr_status status = survey(&c, executor, path, err);
    if (!status) status = encode(&c, err);
    if (!status) status = hr_write_whole(NULL, path, c.bytes.data, c.bytes.size, true, err);
    hr_buf_free(&c.readers);
    hr_buf_free(&c.bytes);
    return status;
}

/* Takes a line of a word and `count` numbers off `rest`. Returns what follows them in it, or NULL.
 */
static const char *take_line(hr_bytes *rest, const char *word, uint64_t *numbers, int count)
{
    char *at = (char *)rest->data, *end = memchr(at, '\n', rest->size);
    if (!end) return NULL;
    *end++ = 0;
    *rest = (hr_bytes){(const uint8_t *)end, rest->size - (size_t)(end - at)};
    if (strncmp(at, word, strlen(word)) != 0) return NULL;
    at += strlen(word);
    for (int i = 0; i < count; i++) {
        if (*at != ' ' || at[1] < '0' || at[1] > '9') return NULL;
        numbers[i] = strtoull(at + 1, &at, 10);
    }
    return at + (*at == ' ');
}

typedef struct position {
    uint64_t numbers[3];
    const char *state;
} position;

enum { EPOCH, ITEMS, ENDED };

static hr_status restore_pipe(hr_node *node, const position *at, hr_error *err)
{
    hr_error why;
    if (hr_reader_restore(node->pipe.reader, at->state, &why) &&
        !hr_node_resume_outer_shuffle(node, at->state))
        return hr_error_copy(err, &why);
    node->epoch = (int64_t)at->numbers[EPOCH];
    node->count = (int64_t)at->numbers[ITEMS];
    node->ended = node->pipe.at_start = at->numbers[ENDED] != 0;
    node->pipe.epoch = node->epoch + node->ended;
    node->failure.status = HR_OK;
    return HR_OK;
}

/* Readers on finished items have no short state, but they repeat themselves exactly. */
static hr_status replay(hr_node *node, const position *at, hr_error *err)
{
    hr_status status = hr_node_reset(node, (int64_t)at->numbers[EPOCH], err);
    uint64_t items = 0;
    while (!status && items < at->numbers[ITEMS] + at->numbers[ENDED]) {
        hr_batch *item = NULL;
        status = hr_node_next(node, 0, &item, err);
        if (!status) items++;
        hr_batch_release(item);
    }
    if (status < 0 || items == at->numbers[ITEMS]) return HR_MIN(status, HR_OK);
    return hr_fail(err, HR_EINVAL, "a reader has other data than when it was saved");
}

static hr_status restore(hr_node *node, const position *at, hr_error *err)
{
    pthread_mutex_lock(&node->lock);
    hr_error why;
    hr_status status = hr_node_open(node, &why) ? hr_error_copy(err, &why) : HR_OK;
    bool is_pipe = node->pipe.reader != NULL;
    if (!status && is_pipe) status = restore_pipe(node, at, err);
    pthread_mutex_unlock(&node->lock);
    if (!status && is_pipe) {
        pthread_mutex_lock(&node->source->family);
        node->source->resets = (int64_t)at->numbers[EPOCH];
        pthread_mutex_unlock(&node->source->family);
    }
    if (status || is_pipe) return status;
    if (strcmp(at->state, node->source->type->shut ? "queue" : "replay") != 0)
        return hr_fail(err, HR_EINVAL, "it was saved with other reader ops");
    return node->source->type->shut ? HR_OK : replay(node, at, err);
}

static hr_status check_frame(const hr_buf *bytes, hr_bytes *rest, hr_error *err)
{
    *rest = (hr_bytes){bytes->data, bytes->size - HR_MIN(bytes->size, sizeof(uint32_t))};
    bool is_whole =
        rest->size && hr_crc32(rest->data, rest->size) == hr_load_le32(rest->data + rest->size);
    uint64_t version = 0;
    if (!rest->size || !take_line(rest, MAGIC, &version, 1))
        return hr_fail(err, HR_EDATA, "it is no checkpoint");
    if (version != VERSION)
        return hr_fail(err, HR_EDATA, "its version, %" PRIu64 ", needs another headrace", version);
    return is_whole ? HR_OK : hr_fail(err, HR_EDATA, "it is cut off or damaged");
}

static hr_status decode(checkpoint *c, position *positions, hr_error *err)
{
    hr_bytes rest;
    uint64_t program[2], random[2];
    hr_status status = check_frame(&c->bytes, &rest, err);
    if (status) return status;
    bool valid = take_line(&rest, "program", program, 2) && take_line(&rest, "random", random, 2);
    if (valid && (program[0] != reader_count(c) || program[1] != c->names))
        return hr_fail(err, HR_EINVAL, "it is of a program with other %s",
                       program[1] != c->names ? "parameters" : "readers");
    for (position *at = positions; valid && at < positions + reader_count(c); at++) {
        at->state = take_line(&rest, "reader", at->numbers, 3);
        valid = at->state && at->numbers[EPOCH] <= INT32_MAX &&
                at->numbers[ITEMS] < INT64_MAX / 2 && at->numbers[ENDED] <= 1;
    }
    if (!valid) return hr_fail(err, HR_EDATA, "its header is damaged");
    status = hr_parameters_decode(c->program, NULL, rest, err);
    for (size_t i = 0; !status && i < reader_count(c); i++)
        status = restore(HR_BUF_ITEMS(c->readers, hr_node *)[i], &positions[i], err);
    if (!status) status = hr_parameters_decode(c->program, c->scope, rest, err);
    if (status) return status;
    c->runtime->seed = random[0];
    c->runtime->random_runs = random[1];
    return HR_OK;
}

hr_status hr_checkpoint_load(hr_executor *executor, const hr_program *program, hr_scope *scope,
                             const char *path, hr_error *err)
{
    checkpoint c = {.program = program, .scope = scope};
    position *positions = NULL;
    hr_status status = survey(&c, executor, path, err);
    if (!status) status = hr_read_whole(NULL, path, INT64_MAX / 2, &c.bytes, err);
    if (!status) {
        positions = hr_calloc(reader_count(&c), sizeof *positions);
        if (!positions) status = hr_no_memory(err);
    }
    if (!status) {
        status = decode(&c, positions, err);
        if (status) hr_error_prefix(err, "%s", path);
    }
    hr_free(positions);
    hr_buf_free(&c.readers);
    hr_buf_free(&c.bytes);
    return status;
}
