/* Adding blocks, variables, ops and attributes to a description, unchecked. */
#include "executor/program/program.h"

#include "core/options/options.h"

#include <stdio.h>

/* Every allocation is preceded by its size, so that arrays from protobuf-c can grow too. */
#define HEADER 16

bool hr_program_edit(hr_program *program)
{
    if (!hr_program_is_ok(program)) return false;
    program->revision++;
    return true;
}

void *hr_program_fail(hr_program *program, const hr_error *why)
{
    if (!hr_program_is_ok(program)) return NULL;
    hr_program *owner = program->owner ? program->owner : program;
    owner->failure = *why;
    return NULL;
}

void *hr_program_refuse(hr_program *program, const char *format, ...)
{
    hr_error why;
    va_list args;
    va_start(args, format);
    hr_error_vset(&why, HR_EINVAL, format, args);
    va_end(args);
    return hr_program_fail(program, &why);
}

void *hr_program_refuse_choice(hr_program *program, const char *what, const char *given,
                               const char *choices)
{
    hr_error why;
    hr_error_set(&why, HR_EINVAL, "%s '%s' is not one of %s", what, given, choices);
    hr_error_suggest_choice(&why, choices, given);
    return hr_program_fail(program, &why);
}

static void *out_of_memory(hr_program *program)
{
    hr_error why;
    hr_error_set(&why, HR_ENOMEM, "out of memory");
    return hr_program_fail(program, &why);
}

void *hr_program_alloc(hr_program *program, size_t size)
{
    if (!hr_program_is_ok(program)) return NULL;
    uint8_t *memory = hr_arena_calloc(&program->arena, 1, HEADER + size);
    if (!memory) return out_of_memory(program);
    memcpy(memory, &size, sizeof size);
    return memory + HEADER;
}

void *hr_program_grow(hr_program *program, void *items, size_t count)
{
    size_t capacity = 0, size = count * sizeof(void *);
    if (items) memcpy(&capacity, (uint8_t *)items - HEADER, sizeof capacity);
    if (size + sizeof(void *) <= capacity) return items;
    void *larger = hr_program_alloc(program, 2 * size + 4 * sizeof(void *));
    if (larger && items) memcpy(larger, items, size);
    return larger;
}

/* `field` is the address of a repeated field, whose pointers may be of any type. */
static bool append(hr_program *program, void *field, size_t *count, void *item)
{
    void **items;
    memcpy(&items, field, sizeof items);
    items = hr_program_grow(program, items, *count);
    if (!items) return false;
    memcpy(&items[(*count)++], &item, sizeof item);
    memcpy(field, &items, sizeof items);
    return true;
}

char *hr_program_printf(hr_program *program, const char *format, ...)
{
    if (!format || !hr_program_is_ok(program)) return NULL;
    va_list args;
    va_start(args, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);
    char *text = hr_program_alloc(program, size);
    va_start(args, format);
    if (text) vsnprintf(text, size, format, args);
    va_end(args);
    return text;
}

static char *copy_text(hr_program *program, const char *text)
{
    return text ? hr_program_printf(program, "%s", text) : NULL;
}

void hr_program_put(hr_program *program, hr_name_map *map, const char *name, const void *value)
{
    if (name && !hr_name_put(map, &program->arena, name, value)) out_of_memory(program);
}

char *hr_program_serial(hr_program *program, const char *stem)
{
    size_t *counter = hr_name_get(&program->counters, stem);
    if (!counter) {
        counter = hr_program_alloc(program, sizeof *counter);
        if (!counter) return NULL;
        hr_program_put(program, &program->counters, stem, counter);
    }
    return hr_program_printf(program, "%s_%zu", stem, (*counter)++);
}

static bool is_taken(const hr_program *program, const char *name)
{
    for (size_t b = 0; b < program->desc->n_blocks; b++)
        if (hr_block_var(program, (int)b, name)) return true;
    return false;
}

char *hr_program_fresh_name(hr_program *program, const char *wish)
{
    char *name = copy_text(program, wish);
    while (name && is_taken(program, name)) name = hr_program_serial(program, wish);
    return name;
}

hr_block_desc *hr_add_block(hr_program *program, int parent)
{
    hr_block_desc *block = hr_program_alloc(program, sizeof *block);
    if (!block) return NULL;
    hr__block_desc__init(block);
    block->idx = (int)program->desc->n_blocks;
    block->parent_idx = parent;
    if (!hr_buf_append(&program->var_maps, &(hr_name_map){0}, sizeof(hr_name_map)))
        return out_of_memory(program);
    hr_block_desc **blocks = hr_program_grow(program, program->desc->blocks, (size_t)block->idx);
    if (!blocks) return NULL;
    program->desc->blocks = blocks;
    return blocks[program->desc->n_blocks++] = block;
}

hr_var_desc *hr_declare_var(hr_program *program, int block, const char *name, int type)
{
    char *copy = copy_text(program, name);
    hr_var_desc *var = hr_program_alloc(program, sizeof *var);
    Hr__VarType *var_type = hr_program_alloc(program, sizeof *var_type);
    if (!copy || !var || !var_type) return NULL;
    hr__var_desc__init(var);
    hr__var_type__init(var_type);
    var_type->type = type;
    var->name = copy;
    var->type = var_type;
    var->has_persistable = var->has_is_parameter = true;
    hr_block_desc *owner = hr_program_block(program, block);
    if (!append(program, &owner->vars, &owner->n_vars, var)) return NULL;
    hr_program_put(program, &HR_BUF_ITEMS(program->var_maps, hr_name_map)[block], copy, var);
    return var;
}

hr_var_desc *hr_declare_like(hr_program *program, int block, const char *name,
                             const hr_var_desc *like)
{
    hr_var_desc *var = like ? hr_declare_var(program, block, name, like->type->type) : NULL;
    if (!var) return NULL;
    hr_tensor tensor = hr_var_tensor(like);
    if (tensor.dtype) hr_var_set_tensor(program, var, &tensor, hr_var_is_nhwc(like));
    var->persistable = like->persistable;
    var->is_parameter = like->is_parameter;
    var->has_stop_gradient = var->stop_gradient = like->stop_gradient;
    return var;
}

static void mark_nhwc(hr_program *program, hr_var_desc *var)
{
    Hr__VarAttr *attr = hr_program_alloc(program, sizeof *attr);
    if (!attr) return;
    hr__var_attr__init(attr);
    attr->name = "nhwc";
    attr->type = HR_ATTR_INT;
    attr->has_type = attr->has_i = attr->i = 1;
    append(program, &var->attrs, &var->n_attrs, attr);
}

void hr_var_set_tensor(hr_program *program, hr_var_desc *var, const hr_tensor *tensor, bool nhwc)
{
    Hr__LodTensorDesc *lod = hr_program_alloc(program, sizeof *lod);
    Hr__TensorDesc *desc = hr_program_alloc(program, sizeof *desc);
    int64_t *dims = hr_program_alloc(program, sizeof tensor->shape);
    if (!var || !lod || !desc || !dims) return;
    hr__lod_tensor_desc__init(lod);
    hr__tensor_desc__init(desc);
    desc->data_type = hr_dtype_to_fluid(tensor->dtype);
    if (desc->data_type < 0)
        hr_program_refuse(program, "variable '%s': Fluid programs have no %s; cast it in the chain",
                          var->name, hr_dtype_name(tensor->dtype));
    desc->dims = memcpy(dims, tensor->shape, sizeof tensor->shape);
    desc->n_dims = (size_t)tensor->rank;
    lod->tensor = desc;
    lod->has_lod_level = true;
    lod->lod_level = tensor->lod_levels;
    if (var->type->type == HR_VAR_ROWS)
        var->type->selected_rows = desc;
    else
        var->type->lod_tensor = lod;
    if (nhwc && !hr_var_is_nhwc(var)) mark_nhwc(program, var);
}

hr_op_desc *hr_new_op(hr_program *program, const char *type)
{
    char *copy = copy_text(program, type);
    hr_op_desc *op = hr_program_alloc(program, sizeof *op);
    if (!copy || !op) return NULL;
    hr__op_desc__init(op);
    op->type = copy;
    return op;
}

void hr_append_op(hr_program *program, hr_block_desc *block, hr_op_desc *op)
{
    if (block && op && hr_program_is_ok(program)) append(program, &block->ops, &block->n_ops, op);
}

static char **copy_names(hr_program *program, hr_strings names)
{
    char **copies = hr_program_alloc(program, names.count * sizeof *copies);
    for (size_t i = 0; copies && i < names.count; i++) {
        copies[i] = copy_text(program, names.items ? names.items[i] : HR_NO_VAR);
        if (!copies[i]) return NULL;
    }
    return copies;
}

char **hr_set_slot(hr_program *program, hr_op_desc *op, bool output, const char *slot,
                   hr_strings names)
{
    char *name = copy_text(program, slot), **arguments = copy_names(program, names);
    if (!op || !name || !arguments) return NULL;
    hr_slot_desc *found = hr_find_slot(op, output, slot);
    hr_slot_desc *desc = found ? found : hr_program_alloc(program, sizeof *desc);
    if (!desc) return NULL;
    hr__slot_desc__init(desc);
    desc->parameter = name;
    desc->arguments = arguments;
    desc->n_arguments = names.count;
    if (found) return arguments;
    bool added = output ? append(program, &op->outputs, &op->n_outputs, desc)
                        : append(program, &op->inputs, &op->n_inputs, desc);
    return added ? arguments : NULL;
}

hr_attr_desc *hr_set_attr(hr_program *program, hr_op_desc *op, const char *name, int type)
{
    char *copy = copy_text(program, name);
    if (!op || !copy) return NULL;
    hr_attr_desc *attr = hr_desc_attr(op, name);
    if (!attr) {
        attr = hr_program_alloc(program, sizeof *attr);
        if (!attr || !append(program, &op->attrs, &op->n_attrs, attr)) return NULL;
    }
    hr__attr_desc__init(attr);
    attr->name = copy;
    attr->type = type;
    return attr;
}

void hr_set_int_attr(hr_program *program, hr_op_desc *op, const char *name, int type, int64_t value)
{
    hr_attr_desc *attr = hr_set_attr(program, op, name, type);
    if (!attr) return;
    attr->has_b = type == HR_ATTR_BOOL;
    attr->has_i = type == HR_ATTR_INT;
    attr->has_l = type == HR_ATTR_LONG;
    attr->has_block_idx = type == HR_ATTR_BLOCK;
    attr->b = value != 0;
    attr->i = attr->block_idx = (int32_t)value;
    attr->l = value;
}

char **hr_set_strings_attr(hr_program *program, hr_op_desc *op, const char *name, hr_strings values)
{
    char **strings = copy_names(program, values);
    hr_attr_desc *attr = hr_set_attr(program, op, name, HR_ATTR_STRINGS);
    if (!attr || !strings) return NULL;
    attr->n_strings = values.count;
    return attr->strings = strings;
}

void hr_push_name(hr_program *program, hr_strings *list, const char *name)
{
    const char **items = hr_program_grow(program, (void *)list->items, list->count);
    if (!items || !name) return;
    items[list->count++] = name;
    list->items = items;
}
