/* Placing an op in a program: naming its outputs, and running its shape rule on declarations. */
#include "executor/op/op.h"

#include <inttypes.h>

typedef struct outer_lists {
    hr_program *program;
    hr_name_map seen[2];
    hr_strings names[2]; /* used at all, and written */
} outer_lists;

static void note_outer(void *data, const char *name, bool written)
{
    outer_lists *lists = data;
    for (int kind = 0; kind <= written; kind++) {
        if (hr_name_get(&lists->seen[kind], name)) continue;
        hr_program_put(lists->program, &lists->seen[kind], name, name);
        hr_push_name(lists->program, &lists->names[kind], name);
    }
}

static void mark_seen(outer_lists *lists, hr_slot_desc *const *slots, size_t count, const char *but)
{
    for (size_t s = 0; s < count; s++)
        for (size_t i = 0; strcmp(slots[s]->parameter, but) && i < slots[s]->n_arguments; i++)
            hr_program_put(lists->program, &lists->seen[0], slots[s]->arguments[i], "");
}

void hr_list_outer_vars(hr_program *program, hr_op_desc *op, const hr_op_def *def)
{
    if (!def->outer_reads || hr_desc_sub_block(op) < 0) return;
    outer_lists lists = {.program = program};
    mark_seen(&lists, op->inputs, op->n_inputs, def->outer_reads);
    hr_block_visit(program, hr_desc_sub_block(op), note_outer, &lists);
    hr_set_slot(program, op, false, def->outer_reads, lists.names[0]);
    if (def->outer_writes) hr_set_slot(program, op, true, def->outer_writes, lists.names[1]);
}

static void check_sub_block(hr_program *program, const hr_op_desc *op)
{
    int sub = hr_desc_sub_block(op);
    bool fine = sub > program->current && (size_t)sub < program->desc->n_blocks &&
                hr_program_block(program, sub)->parent_idx == program->current;
    const hr_block_desc *block = hr_program_block(program, program->current);
    for (size_t i = 0; fine && i < block->n_ops; i++)
        fine = hr_desc_sub_block(block->ops[i]) != sub;
    if (!fine)
        hr_program_refuse(program, "%s: block %d is not an unused one inside the current block",
                          op->type, sub);
}

static void name_outputs(hr_program *program, hr_op_desc *op, const hr_op_def *def)
{
    hr_role role;
    const char *stem = NULL;
    int made = 0;
    for (const char *text = def->outputs; hr_next_role(&text, &role);) {
        if (role.optional || role.list || hr_desc_slot(op, true, role.name).count) continue;
        if (role.in_place_by_default) {
            hr_set_slot(program, op, true, role.name, hr_desc_slot(op, false, role.in_place_of));
            continue;
        }
        if (!stem) {
            stem = hr_program_serial(program, op->type);
            if (!stem) return;
        }
        /* Readers and queues live in a scope, which other programs may share. */
        bool shared = role.kind == HR_ROLE_READER || role.kind == HR_ROLE_QUEUE;
        const char *wish = shared ? hr_program_printf(program, "%s.of_%" PRIu64, stem, program->id)
                                  : hr_program_printf(program, "%s.tmp_%d", stem, made++);
        hr_set_slot(program, op, true, role.name,
                    HR_ONE_NAME(hr_program_fresh_name(program, wish)));
    }
}

static int var_type_of(const hr_role *role)
{
    switch (role->kind) {
    case HR_ROLE_READER: return HR_VAR_READER;
    case HR_ROLE_QUEUE: return HR_VAR_RAW;
    case HR_ROLE_PLACES: return HR_VAR_PLACE_LIST;
    case HR_ROLE_SCOPES: return HR_VAR_STEP_SCOPES;
    default: return HR_VAR_TENSOR;
    }
}

/* Gives the op inputs without elements, as its kernel would get them. */
static hr_status mock_inputs(const hr_program *program, hr_op *op, hr_arena *arena, hr_error *err)
{
    for (int i = 0; i < op->in_count; i++) {
        const hr_port *port = &op->inputs[i];
        if (!port->name) continue;
        const hr_var_desc *var = hr_visible_var(program, program->current, port->name);
        if (!var) return hr_fail(err, HR_EINVAL, "'%s' is not declared here", port->name);
        op->in[i] = hr_arena_calloc(arena, 1, sizeof(hr_variable));
        if (!op->in[i]) return hr_no_memory(err);
        op->in[i]->tensor = hr_var_tensor(var);
        op->in[i]->nhwc = hr_var_is_nhwc(var);
        if (hr_role_is_tensor(port->role) ? !op->in[i]->tensor.dtype
                                          : var->type->type != var_type_of(port->role))
            return hr_fail(err, HR_EINVAL, "'%s' is not the kind of variable that %s takes",
                           port->name, port->role->name);
        hr_status status = hr_check_size(&op->in[i]->tensor, true, err);
        if (status) return status;
    }
    op->kernel = hr_pick_kernel(op, false);
    for (int i = 0; i < op->in_count; i++) {
        if (!op->in[i]) continue;
        hr_data_key key = hr_wanted_key(op, i, NULL);
        if (op->in[i]->nhwc && !key.nhwc) hr_shape_to_nchw(&op->in[i]->tensor);
        op->in[i]->tensor.dtype = key.dtype;
        op->in[i]->nhwc = key.nhwc;
    }
    return HR_OK;
}

/* An output that the shape rule leaves open is like its namesake in the op's sub-block. */
static hr_tensor from_sub_block(const hr_program *program, const hr_op *op, const char *name)
{
    int sub = hr_desc_sub_block(op->desc);
    const hr_var_desc *inner = sub < 0 ? NULL : hr_block_var(program, sub, name);
    hr_tensor tensor = inner ? hr_var_tensor(inner) : (hr_tensor){0};
    tensor.rank = HR_MAX(tensor.rank, 1);
    tensor.shape[0] = -1;
    return tensor;
}

static hr_status declare_output(hr_program *program, const hr_op *op, int index, hr_error *err)
{
    const hr_port *port = &op->outputs[index];
    hr_tensor *tensor = &op->shapes[index];
    const hr_var_desc *known = hr_visible_var(program, program->current, port->name);
    if (known) {
        hr_tensor declared = hr_var_tensor(known);
        declared.lod_levels = 0;
        return known->persistable && tensor->dtype ? hr_check_declared(tensor, &declared, err)
                                                   : HR_OK;
    }
    int type = var_type_of(port->role);
    if (type == HR_VAR_TENSOR && !tensor->dtype) *tensor = from_sub_block(program, op, port->name);
    if (type == HR_VAR_TENSOR && !tensor->dtype)
        return hr_fail(err, HR_EINVAL, "declare '%s' first: its type cannot be inferred",
                       port->name);
    hr_status status = hr_check_size(tensor, true, err);
    hr_var_desc *var = status ? NULL : hr_declare_var(program, program->current, port->name, type);
    if (!var) return status;
    var->persistable = type == HR_VAR_READER || type == HR_VAR_RAW;
    if (type == HR_VAR_TENSOR)
        hr_var_set_tensor(program, var, tensor, op->kernel->any_layout && op->in[0]->nhwc);
    return HR_OK;
}

static hr_status infer(hr_program *program, hr_op *op, hr_arena *arena, hr_error *err)
{
    hr_status status = mock_inputs(program, op, arena, err);
    if (!status && op->def->infer) status = op->def->infer(op, op->shapes, err);
    for (int i = 0; !status && i < op->out_count; i++)
        if (op->outputs[i].name) status = declare_output(program, op, i, err);
    if (status) hr_op_blame(op, err);
    return status;
}

static bool belongs_in_startup(hr_program *program, const hr_op *op)
{
    if (!(op->def->flags & HR_OP_STARTUP) || program->owner || program->current) return false;
    const hr_program *startup = hr_program_startup(program);
    for (int i = 0; startup && i < op->in_count; i++)
        if (op->inputs[i].name && !hr_block_var(startup, 0, op->inputs[i].name)) return false;
    return startup != NULL;
}

/* The description stays in its owner's arena, which lasts as long. */
static void append_to_startup(hr_program *program, const hr_op *op, hr_op_desc *desc)
{
    hr_program *startup = program->startup;
    if (!hr_program_edit(startup)) return;
    const char *name = op->outputs[0].name;
    if (!hr_block_var(startup, 0, name))
        hr_declare_like(startup, 0, name, hr_block_var(program, 0, name));
    hr_append_op(startup, hr_program_block(startup, 0), desc);
}

const char *hr_program_place_op(hr_program *program, hr_op_desc *desc, const hr_op_def *def)
{
    if (hr_desc_attr(desc, "sub_block")) check_sub_block(program, desc);
    if (!hr_program_is_ok(program)) return NULL;
    hr_list_outer_vars(program, desc, def);
    bool has_defaulted = hr_default_to_feeds(program, desc, def);
    name_outputs(program, desc, def);
    if (!hr_program_is_ok(program)) return NULL;
    hr_arena arena = {0};
    hr_op *op = NULL;
    hr_error why;
    const char *first = "";
    if (hr_op_create(program, desc, &arena, &op, &why) || infer(program, op, &arena, &why)) {
        hr_program_fail(program, &why);
    } else {
        if (op->out_count && op->outputs[0].name)
            first = hr_desc_slot(desc, true, op->outputs[0].role->name).items[0];
        if (belongs_in_startup(program, op))
            append_to_startup(program, op, desc);
        else
            hr_append_op(program, hr_program_block(program, program->current), desc);
        hr_replace_feeds(program, def, has_defaulted);
    }
    hr_arena_free(&arena);
    return hr_program_is_ok(program) ? first : NULL;
}
