/* The pass that keeps only what some targets need. */
#include "executor/op/op.h"

typedef struct pruning {
    hr_program *program; /* a copy, edited in place */
    hr_strings inputs;
    bool for_test;
    hr_name_map needed; /* by name alone, whichever block declares it */
    size_t additions;
    bool found;
    bool **kept; /* by block and op; NULL for a block that no kept op runs */
} pruning;

static void need(pruning *pass, const char *name)
{
    if (hr_name_get(&pass->needed, name) || hr_has_name(pass->inputs, name)) return;
    hr_program_put(pass->program, &pass->needed, name, name);
    pass->additions++;
}

static void find_needed_write(void *data, const char *name, bool written)
{
    pruning *pass = data;
    pass->found |= written && hr_name_get(&pass->needed, name);
}

static void satisfy(void *data, const char *name, bool written)
{
    pruning *pass = data;
    if (written) hr_program_put(pass->program, &pass->needed, name, NULL);
}

/* An op with a sub-block may name that block's variables in its attributes. */
static void each_named_in_attrs(const hr_op_desc *op, hr_var_visitor visit, void *data)
{
    for (size_t a = 0; hr_desc_sub_block(op) >= 0 && a < op->n_attrs; a++)
        for (size_t i = 0; i < op->attrs[a]->n_strings; i++)
            visit(data, op->attrs[a]->strings[i], false);
}

static void need_visited(void *data, const char *name, bool written)
{
    (void)written;
    need(data, name);
}

/* The lists of outer variables do not count: the ops that stay in the sub-block decide. */
static void need_slots(pruning *pass, const hr_op_desc *op, bool output)
{
    const hr_op_def *def = hr_find_op(pass->program, op->type, NULL);
    const char *list = !def ? NULL : output ? def->outer_writes : def->outer_reads;
    hr_slot_desc *const *slots = output ? op->outputs : op->inputs;
    for (size_t s = 0; s < (output ? op->n_outputs : op->n_inputs); s++)
        for (size_t i = 0; i < slots[s]->n_arguments; i++)
            if (!list || strcmp(slots[s]->parameter, list)) need(pass, slots[s]->arguments[i]);
}

static void mark_block(pruning *pass, int index);

static void mark_op(pruning *pass, int block, const hr_op_desc *op)
{
    int sub = hr_desc_sub_block(op);
    if (!block && sub < 0) hr_desc_visit(pass->program, op, satisfy, pass);
    need_slots(pass, op, false);
    if (sub < 0) return;
    need_slots(pass, op, true);
    each_named_in_attrs(op, need_visited, pass);
    mark_block(pass, sub);
}

/* A sub-block may be a loop, in which an op feeds those before it. */
static void mark_block(pruning *pass, int index)
{
    const hr_block_desc *block = hr_program_block(pass->program, index);
    if (!pass->kept[index]) pass->kept[index] = hr_program_alloc(pass->program, block->n_ops);
    size_t before;
    do {
        before = pass->additions;
        for (size_t i = block->n_ops; i-- && hr_program_is_ok(pass->program);) {
            const hr_op_desc *op = block->ops[i];
            pass->found = false;
            hr_desc_visit(pass->program, op, find_needed_write, pass);
            if (!pass->found || (pass->for_test && hr_desc_phase(op))) continue;
            pass->kept[index][i] = true;
            mark_op(pass, index, op);
        }
    } while (index && pass->additions != before && hr_program_is_ok(pass->program));
}

static void switch_to_test(hr_program *program, hr_op_desc *op, const hr_op_def *def)
{
    for (const hr_option *option = def->attrs; option && option->name; option++)
        if (!strcmp(option->name, "is_test"))
            hr_set_int_attr(program, op, "is_test", HR_ATTR_BOOL, 1);
}

static void note_used(void *data, const char *name, bool written)
{
    (void)written;
    pruning *pass = data;
    hr_program_put(pass->program, &pass->needed, name, name);
}

/* Later blocks come first, so that an op's sub-block is final when the op is reached. */
static void drop_ops(pruning *pass, int index)
{
    hr_block_desc *block = hr_program_block(pass->program, index);
    size_t count = 0;
    for (size_t i = 0; pass->kept[index] && i < block->n_ops; i++) {
        hr_op_desc *op = block->ops[i];
        if (!pass->kept[index][i]) continue;
        block->ops[count++] = op;
        const hr_op_def *def = hr_find_op(pass->program, op->type, NULL);
        if (def) hr_list_outer_vars(pass->program, op, def);
        if (def && pass->for_test) switch_to_test(pass->program, op, def);
        hr_desc_visit(pass->program, op, note_used, pass);
        each_named_in_attrs(op, note_used, pass);
    }
    block->n_ops = count;
}

static void drop_vars(pruning *pass, hr_block_desc *block)
{
    size_t count = 0;
    for (size_t i = 0; i < block->n_vars; i++)
        if (hr_name_get(&pass->needed, block->vars[i]->name)) block->vars[count++] = block->vars[i];
    block->n_vars = count;
}

static void drop_blocks(pruning *pass)
{
    Hr__ProgramDesc *desc = pass->program->desc;
    int *numbers = hr_program_alloc(pass->program, desc->n_blocks * sizeof *numbers), count = 0;
    if (!numbers) return;
    for (size_t b = 0; b < desc->n_blocks; b++)
        if (pass->kept[b]) desc->blocks[numbers[b] = count++] = desc->blocks[b];
    for (int b = 0; b < count; b++) {
        hr_block_desc *block = desc->blocks[b];
        block->idx = b;
        if (b) block->parent_idx = numbers[block->parent_idx];
        if (block->forward_block_idx >= 0 && (size_t)block->forward_block_idx < desc->n_blocks)
            block->forward_block_idx = numbers[block->forward_block_idx];
        for (size_t i = 0; i < block->n_ops; i++) {
            hr_attr_desc *sub = hr_desc_attr(block->ops[i], "sub_block");
            if (sub) sub->block_idx = numbers[sub->block_idx];
        }
        drop_vars(pass, block);
    }
    desc->n_blocks = (size_t)count;
}

static void keep_vars(pruning *pass, hr_strings names)
{
    for (size_t i = 0; i < names.count; i++) {
        const hr_var_desc *var = hr_block_var(pass->program, 0, names.items[i]);
        if (var)
            note_used(pass, var->name, false);
        else
            hr_program_refuse(pass->program, "prune: the program has no variable '%s'",
                              names.items[i]);
    }
}

static hr_status prune(pruning *pass, hr_strings targets, hr_error *err)
{
    hr_program *program = pass->program;
    pass->kept = hr_program_alloc(program, program->desc->n_blocks * sizeof *pass->kept);
    for (size_t i = 0; i < targets.count; i++) need(pass, targets.items[i]);
    if (!pass->kept) return hr_no_memory(err);
    mark_block(pass, 0);
    pass->needed = (hr_name_map){0};
    keep_vars(pass, targets);
    keep_vars(pass, pass->inputs);
    for (size_t b = program->desc->n_blocks; b-- && hr_program_is_ok(program);)
        drop_ops(pass, (int)b);
    if (hr_program_is_ok(program)) drop_blocks(pass);
    hr_status status = hr_program_status(program, err);
    return status ? status : hr_program_index(program, err);
}

hr_program *hr_program_prune(const hr_program *program, const char *const *inputs,
                             const char *const *targets, unsigned flags, hr_error *err)
{
    pruning pass = {.inputs = hr_names(inputs), .for_test = flags & HR_FOR_TEST};
    if (hr_program_clone(program, &pass.program, err)) return NULL;
    if (!prune(&pass, hr_names(targets), err)) return pass.program;
    hr_program_free(pass.program);
    return NULL;
}
