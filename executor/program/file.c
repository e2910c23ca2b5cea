/* Programs as bytes: loading, checking, saving and copying. */
#include "executor/program/program.h"

#include "io/files/file.h"
#include "io/files/output.h"

#define MAX_PROGRAM_BYTES (64 << 20)

static void *allocate(void *program, size_t size)
{
    return hr_program_alloc(program, size);
}

static void leave_to_arena(void *program, void *memory)
{
    (void)program, (void)memory;
}

static hr_status too_deep(hr_error *err)
{
    return hr_fail(err, HR_EDATA, "blocks nest more than %d deep", HR_MAX_BLOCK_DEPTH);
}

/* Blocks must form a tree of bounded depth, both by their parents and by the ops that run them, so
 * that every walk over them ends soon. `depths` holds 0 for a block that no op has claimed. */
static hr_status check_block(const Hr__ProgramDesc *desc, int index, int *depths, hr_error *err)
{
    const hr_block_desc *block = desc->blocks[index];
    if (block->idx != index || block->parent_idx >= index || block->parent_idx < (index ? 0 : -1))
        return hr_fail(err, HR_EDATA, "block %d has number %d and parent %d", index, block->idx,
                       block->parent_idx);
    int ancestors = 0;
    for (int at = index; at > 0; at = desc->blocks[at]->parent_idx)
        if (++ancestors > HR_MAX_BLOCK_DEPTH) return too_deep(err);
    for (size_t i = 0; i < block->n_ops; i++) {
        const hr_op_desc *op = block->ops[i];
        const hr_attr_desc *attr = hr_desc_attr(op, "sub_block");
        if (!attr) continue;
        int sub = hr_desc_sub_block(op);
        if (sub <= index || (size_t)sub >= desc->n_blocks || depths[sub])
            return hr_fail(err, HR_EDATA, "op '%s' of block %d has no sub-block of its own: %d",
                           op->type, index, sub);
        depths[sub] = depths[index] + 1;
        if (depths[sub] > HR_MAX_BLOCK_DEPTH) return too_deep(err);
    }
    return HR_OK;
}

/* No ProgramDesc starts with a brace, which would open a group of field 15. */
static hr_status refuse_json(const hr_buf *bytes, hr_error *err)
{
    if (!bytes->size || bytes->data[0] != '{') return HR_OK;
    return hr_fail(err, HR_EDATA,
                   "JSON programs, which Paddle 3 saves by default, are not supported: run the "
                   "script that saves the model again, with FLAGS_enable_pir_api=0 in its "
                   "environment, to get a *.pdmodel");
}

static hr_status unpack(hr_program *program, const hr_buf *bytes, hr_error *err)
{
    ProtobufCAllocator allocator = {allocate, leave_to_arena, program};
    program->desc = hr__program_desc__unpack(&allocator, bytes->size, bytes->data);
    size_t count = program->desc ? program->desc->n_blocks : 0;
    int *depths = hr_program_alloc(program, count * sizeof *depths);
    if (!depths) return hr_no_memory(err);
    if (!count) return hr_fail(err, HR_EDATA, "not a Fluid program, or one that is cut off");
    for (size_t i = 0; i < count; i++) {
        hr_status status = check_block(program->desc, (int)i, depths, err);
        if (status) return status;
    }
    return hr_program_index(program, err);
}

static hr_status decode(const hr_buf *bytes, const hr_op_def *const *ops, bool loaded,
                        hr_program **out, hr_error *err)
{
    hr_program *program = hr_program_blank(ops);
    if (!program) return hr_no_memory(err);
    program->loaded = loaded;
    hr_status status = unpack(program, bytes, err);
    if (status)
        hr_program_free(program);
    else
        *out = program;
    return status;
}

static hr_status encode(const hr_program *program, hr_buf *bytes, hr_error *err)
{
    hr_status status = hr_program_status(program, err);
    if (status) return status;
    uint8_t *room = hr_buf_extend(bytes, hr__program_desc__get_packed_size(program->desc));
    if (!room) return hr_no_memory(err);
    hr__program_desc__pack(program->desc, room);
    return HR_OK;
}

hr_status hr_program_read(const char *path, const hr_op_def *const *ops, hr_program **program,
                          hr_error *err)
{
    hr_buf bytes = {0};
    hr_status status = hr_read_whole(NULL, path, MAX_PROGRAM_BYTES, &bytes, err);
    if (!status) status = refuse_json(&bytes, err);
    if (!status) status = decode(&bytes, ops, true, program, err);
    if (status && !(err && strstr(err->message, path))) hr_error_prefix(err, "%s", path);
    hr_buf_free(&bytes);
    return status;
}

hr_status hr_program_save(const hr_program *program, const char *path, hr_error *err)
{
    hr_buf bytes = {0};
    hr_status status = encode(program, &bytes, err);
    if (!status) status = hr_write_whole(NULL, path, bytes.data, bytes.size, true, err);
    hr_buf_free(&bytes);
    return status;
}

hr_status hr_program_clone(const hr_program *program, hr_program **copy, hr_error *err)
{
    hr_buf bytes = {0};
    hr_status status = encode(program, &bytes, err);
    if (!status) status = decode(&bytes, program->ops, program->loaded, copy, err);
    hr_buf_free(&bytes);
    return status;
}
