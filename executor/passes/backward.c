#include "executor/passes/backward.h"

#define GRAD "@GRAD"

typedef struct contribution contribution;
struct contribution {
    char **name;
    contribution *next;
};

static hr_op_desc *forward_op(const hr_backward *pass, size_t index)
{
    return hr_program_block(pass->program, pass->block)->ops[index];
}

bool hr_backward_needs(const hr_backward *pass, const char *variable)
{
    return hr_name_get(&pass->needs, variable) != NULL;
}

/* ---- Looking ahead ---- */

typedef struct survey {
    hr_backward *pass;
    bool flows; /* from an input of this op */
} survey;

static void find_flow(void *data, const char *name, bool written)
{
    survey *scan = data;
    scan->flows |= !written && hr_backward_needs(scan->pass, name);
}

static void note_write(void *data, const char *name, bool written)
{
    hr_backward *pass = ((survey *)data)->pass;
    if (!written) return;
    hr_program_put(pass->program, &pass->last_write, name, (void *)(pass->at + 1));
    const hr_var_desc *var = hr_visible_var(pass->program, pass->block, name);
    if (((survey *)data)->flows && var && !var->stop_gradient &&
        hr_dtype_is_float(hr_var_tensor(var).dtype))
        hr_program_put(pass->program, &pass->needs, name, name);
}

static bool is_constant(const hr_program *program, const hr_op_desc *op)
{
    const hr_op_def *def = hr_find_op(program, op->type, NULL);
    return def && def->flags & HR_OP_CONSTANT;
}

void hr_backward_begin(hr_backward *pass, hr_program *program, int block, int target,
                       hr_strings variables, size_t count, size_t end)
{
    *pass = (hr_backward){.program = program, .block = block, .target = target};
    pass->before = hr_program_alloc(program, end * sizeof *pass->before);
    pass->after = hr_program_alloc(program, end * sizeof *pass->after);
    for (size_t i = 0; i < variables.count; i++) {
        hr_program_put(program, &pass->wanted, variables.items[i], "");
        hr_program_put(program, &pass->needs, variables.items[i], "");
    }
    for (; pass->at < end; pass->at++) {
        const hr_op_desc *op = forward_op(pass, pass->at);
        survey scan = {pass, false};
        if (pass->at < count && !hr_desc_phase(op) && !is_constant(program, op))
            hr_desc_visit(program, op, find_flow, &scan);
        hr_desc_visit(program, op, note_write, &scan);
    }
    pass->at = count;
}

/* ---- Contributions ---- */

static hr_var_desc *declare_temporary(hr_backward *pass, int block, const char *variable,
                                      const char *suffix)
{
    hr_program *program = pass->program;
    const hr_var_desc *like = hr_visible_var(program, pass->block, variable);
    if (!like) return hr_program_refuse(program, "backward: '%s' is not declared", variable);
    char *name =
        hr_program_fresh_name(program, hr_program_printf(program, "%s%s", variable, suffix));
    hr_var_desc *var = hr_declare_like(program, block, name, like);
    if (var) var->persistable = var->is_parameter = false;
    return var;
}

char *hr_backward_declare(hr_backward *pass, int block, const char *variable, const char *suffix)
{
    hr_var_desc *var = declare_temporary(pass, block, variable, suffix);
    if (!var) return NULL;
    hr_tensor tensor = hr_var_tensor(var);
    tensor.dtype = HR_FLOAT32;
    if (hr_var_is_nhwc(var)) hr_shape_to_nchw(&tensor);
    var->n_attrs = 0;
    hr_var_set_tensor(pass->program, var, &tensor, false);
    return var->name;
}

void hr_backward_emit(hr_backward *pass, hr_op_desc *op)
{
    hr_set_int_attr(pass->program, op, "op_role", HR_ATTR_INT, HR_PHASE_BACKWARD);
    hr_append_op(pass->program, &pass->emitted, op);
}

void hr_backward_give(hr_backward *pass, const char *variable, char **name)
{
    contribution *added = hr_program_alloc(pass->program, sizeof *added);
    if (!added) return;
    *added = (contribution){name, hr_name_get(&pass->pending, variable)};
    hr_program_put(pass->program, &pass->pending, variable, added);
}

void hr_backward_seed(hr_backward *pass, const char *variable, const char *gradient)
{
    char **name = hr_program_alloc(pass->program, sizeof *name);
    if (name) {
        *name = (char *)gradient;
        if (*name) hr_backward_give(pass, variable, name);
    }
}

const char *hr_backward_take(hr_backward *pass, const char *variable)
{
    hr_program *program = pass->program;
    const contribution *first = hr_name_get(&pass->pending, variable);
    if (!first) return NULL;
    hr_program_put(program, &pass->pending, variable, NULL);
    hr_strings parts = {0};
    for (const contribution *at = first; at; at = at->next) {
        const char *suffix =
            first->next ? hr_program_printf(program, GRAD "@RENAME@%zu", parts.count) : GRAD;
        char *name = *at->name;
        if (hr_is_no_var(name))
            name = suffix ? hr_backward_declare(pass, pass->target, variable, suffix) : NULL;
        if (!name) return NULL;
        *at->name = name;
        hr_push_name(program, &parts, name);
    }
    const char *total = *first->name;
    if (first->next) {
        hr_op_desc *sum = hr_new_op(program, "sum");
        total = hr_backward_declare(pass, pass->target, variable, GRAD);
        hr_set_slot(program, sum, false, "X", parts);
        hr_set_slot(program, sum, true, "Out", HR_ONE_NAME(total));
        hr_backward_emit(pass, sum);
    }
    if (hr_name_get(&pass->wanted, variable))
        hr_program_put(program, &pass->results, variable, total);
    return total;
}

bool hr_backward_is_overwritten(const hr_backward *pass, const char *variable)
{
    return (size_t)hr_name_get(&pass->last_write, variable) > pass->at + 1;
}

const char *hr_backward_value(hr_backward *pass, const char *variable, bool after)
{
    size_t last_write = (size_t)hr_name_get(&pass->last_write, variable);
    if (last_write <= pass->at + after) return variable;
    hr_program *program = pass->program;
    const hr_var_desc *saved = declare_temporary(pass, pass->block, variable, "@SAVED");
    if (!saved) return NULL;
    hr_op_desc *assign = hr_new_op(program, "assign");
    hr_set_slot(program, assign, false, "X", HR_ONE_NAME(variable));
    hr_set_slot(program, assign, true, "Out", HR_ONE_NAME(saved->name));
    hr_set_int_attr(program, assign, "op_role", HR_ATTR_INT, HR_PHASE_BACKWARD);
    hr_append_op(program, &(after ? pass->after : pass->before)[pass->at], assign);
    return saved->name;
}

/* ---- The gradient of an ordinary op ---- */

/* Cuts "@GRAD" off the role's name, if it ends so. */
static bool is_gradient_role(const hr_role *role, char base[sizeof role->name])
{
    char *suffix = strstr(memcpy(base, role->name, sizeof role->name), GRAD);
    if (suffix) *suffix = 0;
    return suffix != NULL;
}

static void add_inputs(hr_backward *pass, const hr_op_desc *op, const hr_op_def *def,
                       hr_op_desc *grad)
{
    hr_role role;
    char base[sizeof role.name];
    for (const char *text = def->inputs; hr_next_role(&text, &role);) {
        bool gradient = is_gradient_role(&role, base);
        bool output = gradient || !hr_desc_slot(op, false, base).count;
        hr_strings names = hr_desc_slot(op, output, base), given = {0};
        for (size_t i = 0; i < names.count; i++)
            hr_push_name(pass->program, &given,
                         gradient ? hr_backward_take(pass, names.items[i])
                                  : hr_backward_value(pass, names.items[i], output));
        if (given.count) hr_set_slot(pass->program, grad, false, role.name, given);
    }
}

static void add_outputs(hr_backward *pass, const hr_op_desc *op, const hr_op_def *def,
                        hr_op_desc *grad)
{
    hr_role role;
    char base[sizeof role.name];
    for (const char *text = def->outputs; hr_next_role(&text, &role);) {
        is_gradient_role(&role, base);
        hr_strings names = hr_desc_slot(op, false, base);
        char **places =
            hr_set_slot(pass->program, grad, true, role.name, (hr_strings){NULL, names.count});
        for (size_t i = 0; places && i < names.count; i++)
            if (hr_backward_needs(pass, names.items[i]))
                hr_backward_give(pass, names.items[i], &places[i]);
    }
}

static void refuse_pending(void *data, const char *name, bool written)
{
    hr_backward *pass = data;
    if (written && hr_name_get(&pass->pending, name))
        hr_program_refuse(pass->program, "backward: no gradient flows through %s from '%s'",
                          forward_op(pass, pass->at)->type, name);
}

static void make_gradient(hr_backward *pass, const hr_op_desc *op)
{
    hr_program *program = pass->program;
    const char *type = hr_program_printf(program, "%s_grad", op->type);
    const hr_op_def *def = type ? hr_find_op(program, type, NULL) : NULL;
    hr_op_desc *grad = def ? hr_new_op(program, type) : NULL;
    if (grad) add_inputs(pass, op, def, grad);
    hr_desc_visit(program, op, refuse_pending, pass);
    if (!grad) return;
    grad->attrs = hr_program_alloc(program, op->n_attrs * sizeof *grad->attrs);
    if (!grad->attrs) return;
    for (size_t i = 0; i < op->n_attrs; i++)
        if (strncmp(op->attrs[i]->name, "op_", 3)) grad->attrs[grad->n_attrs++] = op->attrs[i];
    add_outputs(pass, op, def, grad);
    hr_backward_emit(pass, grad);
}

/* ---- The walk ---- */

static void find_pending(void *data, const char *name, bool written)
{
    survey *scan = data;
    scan->flows |= written && hr_name_get(&scan->pass->pending, name);
}

static void end_flow(void *data, const char *name, bool written)
{
    hr_backward *pass = data;
    if (!written) return;
    if (hr_name_get(&pass->wanted, name)) hr_backward_take(pass, name);
    hr_program_put(pass->program, &pass->pending, name, NULL);
}

static void pass_op(hr_backward *pass, const hr_op_desc *op)
{
    survey outputs = {pass, false}, inputs = {pass, false};
    hr_desc_visit(pass->program, op, find_pending, &outputs);
    if (!outputs.flows || hr_desc_phase(op)) return;
    hr_desc_visit(pass->program, op, find_flow, &inputs);
    const hr_op_def *def = hr_find_op(pass->program, op->type, NULL);
    if (!inputs.flows || is_constant(pass->program, op))
        hr_desc_visit(pass->program, op, end_flow, pass);
    else
        (def && def->make_gradient ? def->make_gradient : make_gradient)(pass, op);
}

static void append_all(hr_program *program, hr_block_desc *to, const hr_block_desc *from)
{
    for (size_t i = 0; i < from->n_ops; i++) hr_append_op(program, to, from->ops[i]);
}

static void splice(hr_backward *pass, size_t end)
{
    hr_program *program = pass->program;
    hr_block_desc *block = hr_program_block(program, pass->block), ops = {0};
    for (size_t i = 0; i < end; i++) {
        append_all(program, &ops, &pass->before[i]);
        hr_append_op(program, &ops, block->ops[i]);
        append_all(program, &ops, &pass->after[i]);
    }
    bool inside = pass->target == pass->block;
    append_all(program, inside ? &ops : hr_program_block(program, pass->target), &pass->emitted);
    for (size_t i = end; i < block->n_ops; i++) hr_append_op(program, &ops, block->ops[i]);
    if (!hr_program_is_ok(program)) return;
    block->ops = ops.ops;
    block->n_ops = ops.n_ops;
}

void hr_backward_run(hr_backward *pass, hr_strings variables, size_t end)
{
    while (pass->at && hr_program_is_ok(pass->program)) pass_op(pass, forward_op(pass, --pass->at));
    /* The owner of a sub-block wants the gradients of the values that enter it, and no others. */
    if (pass->block) pass->results = (hr_name_map){0};
    for (size_t i = 0; i < variables.count; i++) hr_backward_take(pass, variables.items[i]);
    if (hr_program_is_ok(pass->program)) splice(pass, end);
}
