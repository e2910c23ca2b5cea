/* A program's life, and looking things up in it. */
#include "executor/program/program.h"

#include <stdatomic.h>

hr_program *hr_program_blank(const hr_op_def *const *ops)
{
    static atomic_uint_least64_t last_id;
    hr_program *program = hr_calloc(1, sizeof *program);
    if (!program) return NULL;
    program->ops = ops;
    program->id = atomic_fetch_add(&last_id, 1) + 1;
    return program;
}

hr_program *hr_program_new(const hr_op_def *const *ops)
{
    hr_program *program = hr_program_blank(ops);
    if (!program) return NULL;
    program->desc = hr_program_alloc(program, sizeof *program->desc);
    if (program->desc) hr__program_desc__init(program->desc);
    if (program->desc && hr_add_block(program, -1)) return program;
    hr_program_free(program);
    return NULL;
}

void hr_program_free(hr_program *program)
{
    if (!program || program->owner) return;
    if (program->startup) program->startup->owner = NULL;
    hr_program_free(program->startup);
    hr_buf_free(&program->var_maps);
    hr_buf_free(&program->dump);
    hr_arena_free(&program->arena);
    hr_free(program);
}

hr_status hr_program_status(const hr_program *program, hr_error *err)
{
    if (!program) return hr_no_memory(err);
    if (program->owner) program = program->owner;
    return program->failure.status ? hr_error_copy(err, &program->failure) : HR_OK;
}

bool hr_program_is_ok(const hr_program *program)
{
    return hr_program_status(program, NULL) == HR_OK;
}

hr_program *hr_program_startup(hr_program *program)
{
    if (!program || program->owner) return program;
    if (!program->startup) {
        program->startup = hr_program_new(program->ops);
        if (!program->startup) {
            hr_error why;
            hr_error_set(&why, HR_ENOMEM, "out of memory");
            return hr_program_fail(program, &why);
        }
        program->startup->owner = program;
    }
    return program->startup;
}

hr_status hr_program_index(hr_program *program, hr_error *err)
{
    size_t count = program->desc->n_blocks;
    program->var_maps.size = 0;
    hr_name_map *maps = hr_buf_extend(&program->var_maps, count * sizeof *maps);
    if (!maps) return hr_no_memory(err);
    memset(maps, 0, count * sizeof *maps);
    for (size_t b = 0; b < count; b++) {
        const hr_block_desc *block = program->desc->blocks[b];
        for (size_t v = 0; v < block->n_vars; v++) {
            const char *name = block->vars[v]->name;
            if (hr_name_get(&maps[b], name))
                return hr_fail(err, HR_EDATA, "block %zu declares '%s' twice", b, name);
            if (!hr_name_put(&maps[b], &program->arena, name, block->vars[v]))
                return hr_no_memory(err);
        }
    }
    return HR_OK;
}

hr_var_desc *hr_block_var(const hr_program *program, int block, const char *name)
{
    return hr_name_get(&HR_BUF_ITEMS(program->var_maps, hr_name_map)[block], name);
}

hr_var_desc *hr_visible_var(const hr_program *program, int block, const char *name)
{
    for (; block >= 0; block = hr_program_block(program, block)->parent_idx) {
        hr_var_desc *var = hr_block_var(program, block, name);
        if (var) return var;
    }
    return NULL;
}

hr_tensor hr_var_tensor(const hr_var_desc *var)
{
    const Hr__LodTensorDesc *lod = var->type->lod_tensor;
    const Hr__TensorDesc *desc = lod ? lod->tensor : var->type->selected_rows;
    if (!desc || desc->n_dims > HR_MAX_RANK) return (hr_tensor){0};
    hr_tensor tensor = {.dtype = hr_dtype_from_fluid(desc->data_type), .rank = (int)desc->n_dims};
    for (int d = 0; d < tensor.rank; d++) tensor.shape[d] = HR_MAX(desc->dims[d], -1);
    if (lod) tensor.lod_levels = HR_MIN(HR_MAX(lod->lod_level, 0), HR_MAX_LOD);
    return tensor;
}

bool hr_var_is_nhwc(const hr_var_desc *var)
{
    for (size_t i = 0; i < var->n_attrs; i++)
        if (var->attrs[i]->name && !strcmp(var->attrs[i]->name, "nhwc")) return var->attrs[i]->i;
    return false;
}

const char *const *hr_program_parameters(hr_program *program)
{
    const hr_block_desc *block = hr_program_block(program, 0);
    const char **names = hr_program_alloc(program, (block->n_vars + 1) * sizeof *names);
    size_t count = 0;
    for (size_t i = 0; names && i < block->n_vars; i++) {
        const hr_var_desc *var = block->vars[i];
        /* Files from before 2.x do not tell parameters from other persistable tensors. */
        bool trained = var->has_is_parameter ? var->is_parameter : var->persistable;
        if (trained && !var->stop_gradient && hr_dtype_is_float(hr_var_tensor(var).dtype))
            names[count++] = var->name;
    }
    return names;
}

hr_slot_desc *hr_find_slot(const hr_op_desc *op, bool output, const char *slot)
{
    hr_slot_desc *const *slots = output ? op->outputs : op->inputs;
    for (size_t i = 0; i < (output ? op->n_outputs : op->n_inputs); i++)
        if (!strcmp(slots[i]->parameter, slot)) return slots[i];
    return NULL;
}

hr_strings hr_desc_slot(const hr_op_desc *op, bool output, const char *slot)
{
    const hr_slot_desc *found = hr_find_slot(op, output, slot);
    if (!found) return (hr_strings){0};
    return (hr_strings){(const char *const *)found->arguments, found->n_arguments};
}

hr_attr_desc *hr_desc_attr(const hr_op_desc *op, const char *name)
{
    for (size_t i = 0; i < op->n_attrs; i++)
        if (!strcmp(op->attrs[i]->name, name)) return op->attrs[i];
    return NULL;
}

int hr_desc_phase(const hr_op_desc *op)
{
    const hr_attr_desc *attr = hr_desc_attr(op, "op_role");
    return attr ? attr->i & (HR_PHASE_BACKWARD | HR_PHASE_OPTIMIZE) : 0;
}

int hr_desc_sub_block(const hr_op_desc *op)
{
    const hr_attr_desc *attr = hr_desc_attr(op, "sub_block");
    return attr && attr->type == HR_ATTR_BLOCK ? attr->block_idx : -1;
}

typedef struct outer_visit {
    const hr_program *program;
    int block;
    hr_var_visitor visit;
    void *data;
} outer_visit;

static void visit_if_outer(void *data, const char *name, bool written)
{
    const outer_visit *outer = data;
    if (!hr_block_var(outer->program, outer->block, name)) outer->visit(outer->data, name, written);
}

static void visit_slots(const hr_op_desc *op, bool output, hr_var_visitor visit, void *data)
{
    hr_slot_desc *const *slots = output ? op->outputs : op->inputs;
    for (size_t i = 0; i < (output ? op->n_outputs : op->n_inputs); i++)
        for (size_t a = 0; a < slots[i]->n_arguments; a++)
            if (!hr_is_no_var(slots[i]->arguments[a])) visit(data, slots[i]->arguments[a], output);
}

void hr_block_visit(const hr_program *program, int index, hr_var_visitor visit, void *data)
{
    outer_visit outer = {program, index, visit, data};
    const hr_block_desc *block = hr_program_block(program, index);
    for (size_t i = 0; i < block->n_ops; i++)
        hr_desc_visit(program, block->ops[i], visit_if_outer, &outer);
}

void hr_desc_visit(const hr_program *program, const hr_op_desc *op, hr_var_visitor visit,
                   void *data)
{
    visit_slots(op, false, visit, data);
    if (hr_desc_sub_block(op) >= 0) hr_block_visit(program, hr_desc_sub_block(op), visit, data);
    visit_slots(op, true, visit, data);
}
