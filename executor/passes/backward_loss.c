/* The public backward pass: from a loss in the outermost block. */
#include "executor/passes/backward.h"

typedef struct search {
    const char *name;
    bool found;
} search;

static void find_write(void *data, const char *name, bool written)
{
    search *loss = data;
    loss->found |= written && !strcmp(name, loss->name);
}

/* The number of ops up to the last that writes `loss`. */
static size_t ops_until(const hr_program *program, const char *loss)
{
    const hr_block_desc *block = hr_program_block(program, 0);
    search wanted = {loss, false};
    size_t count = block->n_ops;
    for (; count; count--) {
        hr_desc_visit(program, block->ops[count - 1], find_write, &wanted);
        if (wanted.found) break;
    }
    return count;
}

static void seed_with_ones(hr_backward *pass, const char *loss)
{
    hr_program *program = pass->program;
    const char *gradient = hr_backward_declare(pass, 0, loss, "@GRAD");
    hr_op_desc *fill = hr_new_op(program, "fill_any_like");
    hr_set_slot(program, fill, false, "X", HR_ONE_NAME(loss));
    hr_set_slot(program, fill, true, "Out", HR_ONE_NAME(gradient));
    hr_attr_desc *value = hr_set_attr(program, fill, "value", HR_ATTR_FLOAT);
    if (value) {
        value->f = 1;
        value->has_f = true;
    }
    hr_backward_emit(pass, fill);
    hr_backward_seed(pass, loss, gradient);
}

/* The program's own copies of the names, which last as long as its gradients. */
static hr_strings find_variables(hr_program *program, const char *const *names)
{
    hr_strings variables = {0};
    for (; names && *names; names++) {
        const hr_var_desc *var = hr_block_var(program, 0, *names);
        if (var && hr_dtype_is_float(hr_var_tensor(var).dtype))
            hr_push_name(program, &variables, var->name);
        else
            hr_program_refuse(program, "backward: '%s' is no float variable of the program",
                              *names);
    }
    return variables;
}

void hr_program_append_backward(hr_program *program, const char *loss, const char *const *names)
{
    if (!hr_program_edit(program)) return;
    size_t count = loss && !program->current ? ops_until(program, loss) : 0, end = count;
    if (!count) {
        hr_program_refuse(program, "backward: no op of the outermost block computes '%s'%s",
                          loss ? loss : "", program->current ? ", or a block has not ended" : "");
        return;
    }
    const hr_block_desc *block = hr_program_block(program, 0);
    while (end < block->n_ops && !(hr_desc_phase(block->ops[end]) & HR_PHASE_OPTIMIZE)) end++;
    hr_strings variables = find_variables(program, names ? names : hr_program_parameters(program));
    hr_backward pass;
    hr_backward_begin(&pass, program, 0, 0, variables, count, end);
    if (!hr_backward_needs(&pass, loss))
        hr_program_refuse(program, "backward: '%s' depends on none of the variables", loss);
    seed_with_ones(&pass, loss);
    hr_backward_run(&pass, variables, end);
    program->gradients = pass.results;
}

const char *hr_program_gradient(const hr_program *program, const char *variable)
{
    return hr_program_is_ok(program) && variable ? hr_name_get(&program->gradients, variable)
                                                 : NULL;
}
