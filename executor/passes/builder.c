/* The public calls that add variables, ops and blocks to a program, and check them. */
#include "executor/op/op.h"

#include "core/base/suggest.h"

const char *hr_program_add_var(hr_program *program, const hr_var_options *given)
{
    hr_var_options options;
    hr_error why;
    if (!hr_program_edit(program)) return NULL;
    if (hr_take_options(&options, sizeof options, given, &why))
        return hr_program_fail(program, &why);
    const char *name = options.name;
    if (!name) name = hr_program_fresh_name(program, hr_program_serial(program, "var"));
    if (!name) return NULL;
    if (!*name || hr_is_no_var(name) || hr_block_var(program, program->current, name))
        return hr_program_refuse(program, "the name '%s' is taken", name);
    hr_tensor tensor = {options.dtype ? options.dtype : HR_FLOAT32,
                        .lod_levels = options.lod_levels};
    for (; tensor.rank < HR_MAX_RANK && options.shape[tensor.rank]; tensor.rank++)
        tensor.shape[tensor.rank] = HR_MAX(options.shape[tensor.rank], -1);
    if (!hr_dtype_size(tensor.dtype) || tensor.lod_levels < 0 || tensor.lod_levels > HR_MAX_LOD ||
        (tensor.lod_levels && !tensor.rank) || (options.nhwc && tensor.rank != 4) ||
        hr_check_size(&tensor, true, NULL))
        return hr_program_refuse(program,
                                 "variable '%s': type, shape, LoD and layout make no tensor", name);
    hr_var_desc *var = hr_declare_var(program, program->current, name, HR_VAR_TENSOR);
    hr_var_set_tensor(program, var, &tensor, options.nhwc);
    if (!var || !hr_program_is_ok(program)) return NULL;
    var->is_parameter = var->persistable = options.persistable != 0;
    var->has_stop_gradient = var->stop_gradient = options.stop_gradient != 0;
    return var->name;
}

void hr_program_begin_block(hr_program *program)
{
    if (!hr_program_edit(program)) return;
    int depth = 1;
    for (int at = program->current; at > 0; at = hr_program_block(program, at)->parent_idx) depth++;
    /* The block of a gradient may lie one deeper. */
    if (depth >= HR_MAX_BLOCK_DEPTH)
        hr_program_refuse(program, "blocks nest more than %d deep", HR_MAX_BLOCK_DEPTH - 1);
    const hr_block_desc *block = hr_add_block(program, program->current);
    if (block) program->current = block->idx;
}

int hr_program_end_block(hr_program *program)
{
    if (!hr_program_edit(program)) return -1;
    int ended = program->current;
    if (ended)
        program->current = hr_program_block(program, ended)->parent_idx;
    else
        hr_program_refuse(program, "no block has begun");
    return ended ? ended : -1;
}

/* ---- Arguments ---- */

static void refuse_name(hr_program *program, const hr_op_def *def, const char *what,
                        const hr_suggestion *suggestion)
{
    hr_error why;
    hr_error_set(&why, HR_EINVAL, "%s has no %s '%s'", def->name, what, suggestion->given);
    hr_error_suggest_or_list(&why, suggestion, "names");
    hr_program_fail(program, &why);
}

static void add_slot(hr_program *program, hr_op_desc *op, const hr_op_def *def,
                     const hr_op_arg *arg)
{
    bool output = arg->kind == HR_ARG_OUTPUT;
    hr_role roles[HR_MAX_ROLES + 1], *role = roles;
    hr_suggestion suggestion = {.given = arg->name};
    for (const char *text = output ? def->outputs : def->inputs; hr_next_role(&text, role);
         role++) {
        hr_suggest(&suggestion, role->name);
        if (strcmp(role->name, arg->name)) continue;
        hr_set_slot(program, op, output, arg->name, (hr_strings){arg->strings, arg->count});
        return;
    }
    refuse_name(program, def, output ? "output" : "input", &suggestion);
}

static bool are_narrow(const hr_op_arg *arg)
{
    for (size_t i = 0; i < arg->count; i++)
        if (arg->ints[i] < INT32_MIN || arg->ints[i] > INT32_MAX) return false;
    return true;
}

static void set_ints(hr_program *program, hr_op_desc *op, const hr_op_arg *arg)
{
    bool narrow = are_narrow(arg);
    hr_attr_desc *attr = hr_set_attr(program, op, arg->name, narrow ? HR_ATTR_INTS : HR_ATTR_LONGS);
    void *items = hr_program_alloc(program, arg->count * sizeof(int64_t));
    if (!attr || !items) return;
    hr_cast_elements(items, narrow ? HR_INT32 : HR_INT64, arg->ints, HR_INT64, (int64_t)arg->count);
    if (narrow)
        attr->ints = items, attr->n_ints = arg->count;
    else
        attr->longs = items, attr->n_longs = arg->count;
}

static void set_float(hr_program *program, hr_op_desc *op, const char *name, double value)
{
    hr_attr_desc *attr = hr_set_attr(program, op, name, HR_ATTR_FLOAT);
    if (!attr) return;
    attr->has_f = true;
    attr->f = (float)value;
}

static bool set_integer(hr_program *program, hr_op_desc *op, const hr_option *option,
                        const hr_op_arg *arg)
{
    int64_t value = arg->ints[0];
    int type = option->type == HR_OPT_BOOL ? HR_ATTR_BOOL : HR_ATTR_INT;
    if (option->type == HR_OPT_INT && (!are_narrow(arg) || !strcmp(arg->name, "padding_idx")))
        type = HR_ATTR_LONG;
    if (!strcmp(arg->name, "sub_block")) type = HR_ATTR_BLOCK;
    if (option->type == HR_OPT_DTYPE) {
        bool known = value > 0 && value <= HR_FLOAT64;
        if (!known) return false;
        value = hr_dtype_to_fluid((hr_dtype)value);
        if (value < 0) return false;
    }
    hr_set_int_attr(program, op, arg->name, type, value);
    return true;
}

/* False if the argument is of the wrong kind. */
static bool set_attr(hr_program *program, hr_op_desc *op, const hr_option *option,
                     const hr_op_arg *arg)
{
    bool ints = arg->kind == HR_ARG_INT, strings = arg->kind == HR_ARG_STRING,
         one = arg->count == 1;
    if (option->type == HR_OPT_INTS && ints) {
        set_ints(program, op, arg);
    } else if (option->type == HR_OPT_STRINGS && strings) {
        hr_set_strings_attr(program, op, arg->name, (hr_strings){arg->strings, arg->count});
    } else if (option->type == HR_OPT_FLOAT && (arg->kind == HR_ARG_FLOAT || (ints && one))) {
        set_float(program, op, arg->name, ints ? (double)arg->ints[0] : arg->number);
    } else if (option->type == HR_OPT_STRING || option->type == HR_OPT_CHOICE) {
        if (!strings || !one) return false;
        hr_attr_desc *attr = hr_set_attr(program, op, arg->name, HR_ATTR_STRING);
        if (attr) attr->s = hr_program_printf(program, "%s", arg->strings[0]);
    } else {
        return ints && one && set_integer(program, op, option, arg);
    }
    return true;
}

static void add_attr(hr_program *program, hr_op_desc *op, const hr_op_def *def,
                     const hr_op_arg *arg)
{
    hr_suggestion suggestion = {.given = arg->name};
    for (const hr_option *option = def->attrs; option && option->name; option++) {
        hr_suggest(&suggestion, option->name);
        if (strcmp(option->name, arg->name)) continue;
        if (!set_attr(program, op, option, arg))
            hr_program_refuse(program, "%s: attribute %s must be of type %s", def->name, arg->name,
                              hr_option_type_name(option));
        return;
    }
    refuse_name(program, def, "attribute", &suggestion);
}

static bool is_complete(const hr_op_arg *arg)
{
    if (!arg->name || arg->kind < HR_ARG_INPUT || arg->kind > HR_ARG_STRING) return false;
    if (arg->kind == HR_ARG_FLOAT || !arg->count) return true;
    if (arg->kind == HR_ARG_INT) return arg->ints != NULL;
    for (size_t i = 0; i < arg->count; i++)
        if (!arg->strings || !arg->strings[i]) return false;
    return true;
}

const char *hr_program_add_op(hr_program *program, const char *type, const hr_op_arg *args,
                              size_t count)
{
    if (!hr_program_edit(program)) return NULL;
    hr_error why;
    const hr_op_def *def = hr_find_op(program, type ? type : "", &why);
    if (!def) return hr_program_fail(program, &why);
    hr_op_desc *op = hr_new_op(program, type);
    for (const hr_op_arg *arg = args; arg < args + count && hr_program_is_ok(program); arg++)
        if (!is_complete(arg))
            hr_program_refuse(program, "%s: argument %td lacks a name or a value", type,
                              arg - args + 1);
        else if (arg->kind == HR_ARG_INPUT || arg->kind == HR_ARG_OUTPUT)
            add_slot(program, op, def, arg);
        else
            add_attr(program, op, def, arg);
    return hr_program_is_ok(program) ? hr_program_place_op(program, op, def) : NULL;
}
