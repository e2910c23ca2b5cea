/* Making an op of its description. */
#include "executor/op/op.h"

#include "core/base/suggest.h"

#include <stdio.h>

const hr_op_def *hr_find_op(const hr_program *program, const char *type, hr_error *err)
{
    for (const hr_op_def *const *def = program->ops; *def; def++)
        if (!strcmp((*def)->name, type)) return *def;
    if (!err) return NULL;
    hr_suggestion suggestion = {.given = type};
    for (const hr_op_def *const *def = program->ops; *def; def++)
        hr_suggest(&suggestion, (*def)->name);
    hr_error_set(err, HR_EINVAL, "unknown op '%s'", type);
    if (!hr_error_suggest(err, &suggestion))
        hr_error_append(err, "; `headrace list ops` shows all");
    return NULL;
}

/* 0 if they differ. Narrow integers count as int64, which loses no digits. */
static hr_dtype shared_type(const hr_op *op)
{
    hr_dtype shared = 0;
    for (int i = 0; i < op->in_count; i++) {
        hr_role_kind kind = op->inputs[i].role->kind;
        if (!op->in[i] || (kind != HR_ROLE_TENSOR && kind != HR_ROLE_ROWS)) continue;
        hr_dtype dtype = op->in[i]->tensor.dtype;
        if (dtype == HR_INT16 || dtype == HR_INT32) dtype = HR_INT64;
        if (shared && dtype != shared) return 0;
        shared = dtype;
    }
    return shared;
}

const hr_op_kernel *hr_pick_kernel(const hr_op *op, bool on_device)
{
    const hr_op_kernel *kernels = op->def->kernels, *best = kernels;
    hr_dtype dtype = shared_type(op);
    int best_score = -1;
    for (const hr_op_kernel *at = kernels; at < kernels + HR_COUNT(op->def->kernels); at++) {
        if (!at->run || (at->on_device && !on_device)) continue;
        /* The inputs' type counts most, then the first kernel's type, then the device. */
        int type_fit = at->dtype == dtype ? 2 : at->dtype == kernels->dtype;
        int score = 2 * type_fit + at->on_device;
        if (score > best_score) {
            best = at;
            best_score = score;
        }
    }
    return best;
}

hr_data_key hr_wanted_key(const hr_op *op, int input, hr_device *device)
{
    const hr_op_kernel *kernel = op->kernel;
    hr_role_kind kind = op->inputs[input].role->kind;
    hr_data_key key = hr_key_of(op->in[input]);
    if (kind >= HR_ROLE_ANY) return key;
    key.device = kernel->on_device && kind != HR_ROLE_HOST ? device : NULL;
    key.sparse &= kind == HR_ROLE_ROWS && !kernel->on_device;
    if (kind == HR_ROLE_HOST) return key;
    key.nhwc &= kernel->any_layout;
    if (kind == HR_ROLE_INDEX && !hr_dtype_is_float(key.dtype))
        key.dtype = HR_INT64;
    else if (kernel->dtype)
        key.dtype = kernel->dtype;
    return key;
}

/* Parses the roles of one side into `roles`, and counts their positions. */
static hr_status number_roles(const hr_op *op, bool output, hr_role *roles, int *role_count,
                              int *positions, hr_error *err)
{
    const char *text = output ? op->def->outputs : op->def->inputs;
    for (hr_role *role = roles; hr_next_role(&text, role); role++, ++*role_count) {
        hr_strings names = hr_desc_slot(op->desc, output, role->name);
        if (role->kind == HR_ROLE_UNKNOWN)
            return hr_fail(err, HR_EINVAL, "its descriptor gives %s an unknown kind", role->name);
        role->first = *positions;
        if (role->kind == HR_ROLE_UNBOUND) continue;
        if (names.count > (role->list ? 1u << 20 : 1))
            return hr_fail(err, HR_EINVAL, "%s has too many variables", role->name);
        bool missing = !names.count && (!output || role->list);
        for (size_t i = 0; i < names.count; i++) missing |= !output && hr_is_no_var(names.items[i]);
        if (missing && !role->optional) return hr_fail(err, HR_EINVAL, "%s is missing", role->name);
        role->count = role->list ? (int)names.count : 1;
        *positions += role->count;
    }
    return HR_OK;
}

static bool name_ports(hr_op *op, bool output, const hr_role *roles, int count, hr_arena *arena)
{
    hr_port *ports = output ? op->outputs : op->inputs;
    for (const hr_role *role = roles; role < roles + count; role++) {
        hr_strings names = hr_desc_slot(op->desc, output, role->name);
        for (int i = 0; i < role->count; i++) {
            hr_port *port = &ports[role->first + i];
            port->role = role;
            if ((size_t)i >= names.count || hr_is_no_var(names.items[i])) continue;
            port->name = hr_arena_strdup(arena, names.items[i]);
            if (!port->name) return false;
        }
    }
    return true;
}

/* An input that we would ignore could change the result. Gradient ops are the exception: Fluid
 * hands them all that the forward op had. */
static hr_status check_other_inputs(const hr_op *op, hr_error *err)
{
    if (strstr(op->def->name, "_grad")) return HR_OK;
    for (size_t i = 0; i < op->desc->n_inputs; i++) {
        const hr_slot_desc *slot = op->desc->inputs[i];
        hr_role role;
        if (slot->n_arguments && !hr_find_role(op->def->inputs, slot->parameter, &role))
            return hr_fail(err, HR_EINVAL, "the input %s ('%s') is not supported", slot->parameter,
                           slot->arguments[0]);
    }
    return HR_OK;
}

static hr_status fill(hr_op *op, hr_arena *arena, hr_error *err)
{
    hr_role roles[2 * HR_MAX_ROLES];
    int in_roles = 0, out_roles = 0;
    hr_status status = check_other_inputs(op, err);
    if (!status) status = hr_check_assumptions(op->def, op->desc, err);
    if (!status) status = number_roles(op, false, roles, &in_roles, &op->in_count, err);
    if (!status) status = number_roles(op, true, roles + in_roles, &out_roles, &op->out_count, err);
    if (status) return status;
    size_t ports = (size_t)op->in_count + (size_t)op->out_count;
    op->watches = hr_arena_calloc(arena, ports, sizeof *op->watches);
    op->in = hr_arena_calloc(arena, ports, sizeof *op->in);
    op->state = hr_arena_calloc(arena, 1, op->def->state_size);
    op->inputs = hr_arena_calloc(arena, ports, sizeof *op->inputs);
    op->roles = hr_arena_calloc(arena, (size_t)in_roles + (size_t)out_roles, sizeof *roles);
    op->shapes = hr_arena_calloc(arena, (size_t)op->out_count, sizeof *op->shapes);
    if (!op->watches || !op->in || !op->state || !op->inputs || !op->roles || !op->shapes)
        return hr_no_memory(err);
    op->out = op->in + op->in_count;
    op->outputs = op->inputs + op->in_count;
    memcpy(op->roles, roles, (size_t)(in_roles + out_roles) * sizeof *roles);
    if (!name_ports(op, false, op->roles, in_roles, arena) ||
        !name_ports(op, true, op->roles + in_roles, out_roles, arena))
        return hr_no_memory(err);
    return hr_read_attrs(op->def->attrs, op->desc, arena, op->state, err);
}

static const char *first_output(const hr_op_desc *desc)
{
    for (size_t i = 0; i < desc->n_outputs; i++)
        if (desc->outputs[i]->n_arguments) return desc->outputs[i]->arguments[0];
    return "";
}

hr_status hr_op_create(const hr_program *program, const hr_op_desc *desc, hr_arena *arena,
                       hr_op **out, hr_error *err)
{
    hr_op *op = hr_arena_calloc(arena, 1, sizeof *op);
    if (!op) return hr_no_memory(err);
    op->desc = desc;
    op->def = hr_find_op(program, desc->type, err);
    hr_status status = op->def ? fill(op, arena, err) : HR_EINVAL;
    if (status)
        hr_error_prefix(err, "%s(...) -> '%s'", desc->type, first_output(desc));
    else
        *out = op;
    return status;
}

static void list_ports(const hr_port *ports, int count, char *text, size_t size)
{
    size_t used = 0;
    *text = 0;
    for (int i = 0; i < count && used < size; i++)
        if (ports[i].name)
            used += (size_t)snprintf(text + used, size - used, "%s%s='%s'", used ? ", " : "",
                                     ports[i].role->name, ports[i].name);
}

void hr_op_blame(const hr_op *op, hr_error *err)
{
    char inputs[200], outputs[120];
    list_ports(op->inputs, op->in_count, inputs, sizeof inputs);
    list_ports(op->outputs, op->out_count, outputs, sizeof outputs);
    hr_error_prefix(err, "%s(%s)%s%s", op->def->name, inputs, *outputs ? " -> " : "", outputs);
}
