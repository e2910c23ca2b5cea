/* The helper that adds a backward pass and an optimiser. */
#include "ops/common/common.h"
#include "ops/layers/parameter.h"

#include <headrace/layers.h>

enum { SGD, MOMENTUM, ADAM };
#define BETA2 0.999

typedef struct update {
    hr_program *program;
    hr_optimizer_options options;
    int kind;
    const char *rate;
} update;

static const char *add_state(const update *u, const char *parameter, const char *suffix,
                             hr_tensor form, double value)
{
    return hr_add_parameter(u->program, parameter, suffix, (hr_parameter){form, .value = value});
}

static void add_update(const update *u, const char *parameter, const char *gradient)
{
    hr_program *program = u->program;
    hr_tensor form = hr_var_tensor(hr_block_var(program, 0, parameter)),
              one = hr_vector(HR_FLOAT32, 1);
    hr_op_arg param = HR_IN("Param", parameter), grad = HR_IN("Grad", gradient),
              rate = HR_IN("LearningRate", u->rate);
    double decay = u->options.momentum;
    if (u->kind == SGD) {
        hr_add_op(program, "sgd", param, grad, rate);
    } else if (u->kind == MOMENTUM) {
        const char *velocity = add_state(u, parameter, "velocity", form, 0);
        hr_add_op(program, "momentum", param, grad, rate, HR_IN("Velocity", velocity),
                  HR_FLOAT("mu", decay));
    } else {
        const char *first = add_state(u, parameter, "moment1", form, 0);
        const char *second = add_state(u, parameter, "moment2", form, 0);
        const char *first_power = add_state(u, parameter, "beta1_pow", one, decay);
        const char *second_power = add_state(u, parameter, "beta2_pow", one, BETA2);
        hr_add_op(program, "adam", param, grad, rate, HR_IN("Moment1", first),
                  HR_IN("Moment2", second), HR_IN("Beta1Pow", first_power),
                  HR_IN("Beta2Pow", second_power), HR_OUT("Beta1PowOut", first_power),
                  HR_OUT("Beta2PowOut", second_power), HR_FLOAT("beta1", decay),
                  HR_FLOAT("beta2", BETA2), HR_INT("lazy_mode", u->options.lazy != 0));
    }
    if (!hr_program_is_ok(program)) return;
    const hr_block_desc *block = hr_program_block(program, 0);
    hr_set_int_attr(program, block->ops[block->n_ops - 1], "op_role", HR_ATTR_INT,
                    HR_PHASE_OPTIMIZE);
}

/* It is named after a parameter, so that programs that train different ones can share a scope. */
static const char *add_rate(const update *u, const char *parameter)
{
    const char *name = hr_program_fresh_name(
        u->program, hr_program_printf(u->program, "%s.learning_rate", parameter));
    if (!name) return NULL;
    return add_state(u, parameter, name + strlen(parameter) + 1, hr_vector(HR_FLOAT32, 1),
                     u->options.learning_rate);
}

const char *hr_program_minimize(hr_program *program, const char *loss,
                                const hr_optimizer_options *options)
{
    static const char kinds[] = "sgd|momentum|adam";
    if (!hr_program_edit(program)) return NULL;
    update u = {.program = program};
    hr_error why;
    if (hr_take_options(&u.options, sizeof u.options, options, &why))
        return hr_program_fail(program, &why);
    if (u.options.optimizer) {
        u.kind = hr_choice_index(kinds, u.options.optimizer);
        if (u.kind < 0)
            return hr_program_refuse_choice(program, "optimizer", u.options.optimizer, kinds);
    }
    if (u.options.learning_rate == 0) u.options.learning_rate = 0.001;
    if (u.options.momentum == 0) u.options.momentum = 0.9;
    const char *const *parameters =
        u.options.parameters ? u.options.parameters : hr_program_parameters(program);
    hr_program_append_backward(program, loss, parameters);
    for (; hr_program_is_ok(program) && *parameters; parameters++) {
        const char *gradient = hr_program_gradient(program, *parameters);
        if (gradient && !u.rate) u.rate = add_rate(&u, *parameters);
        if (gradient) add_update(&u, *parameters, gradient);
    }
    return hr_program_is_ok(program) ? u.rate : NULL;
}
