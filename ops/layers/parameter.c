#include "ops/layers/parameter.h"

#include "executor/runtime/variable.h"

static void initialise(hr_program *startup, const hr_var_desc *var, const hr_parameter *parameter)
{
    if (!hr_program_edit(startup) || hr_block_var(startup, 0, var->name)) return;
    hr_declare_like(startup, 0, var->name, var);
    hr_op_arg shape = {HR_ARG_INT, "shape", (size_t)parameter->form.rank,
                       .ints = parameter->form.shape};
    if (parameter->bound > 0)
        hr_add_op(startup, "uniform_random", HR_OUT("Out", var->name), shape,
                  HR_FLOAT("min", -parameter->bound), HR_FLOAT("max", parameter->bound));
    else
        hr_add_op(startup, "fill_constant", HR_OUT("Out", var->name), shape,
                  HR_FLOAT("value", parameter->value));
}

const char *hr_add_parameter(hr_program *program, const char *stem, const char *suffix,
                             hr_parameter parameter)
{
    const char *name = stem ? hr_program_printf(program, "%s.%s", stem, suffix) : NULL;
    if (!name) return NULL;
    parameter.form.dtype = HR_FLOAT32;
    hr_var_desc *var = hr_block_var(program, 0, name);
    if (var) {
        hr_tensor known = hr_var_tensor(var);
        if (var->persistable && !hr_check_declared(&parameter.form, &known, NULL)) return var->name;
        return hr_program_refuse(program, "'%s' exists, but not as a persistable %s", name,
                                 hr_type_text(&parameter.form).text);
    }
    var = hr_declare_var(program, 0, name, HR_VAR_TENSOR);
    if (!var) return NULL;
    hr_var_set_tensor(program, var, &parameter.form, false);
    var->persistable = true;
    var->is_parameter = parameter.trained;
    initialise(hr_program_startup(program), var, &parameter);
    return hr_program_is_ok(program) ? var->name : NULL;
}
