/* A program as text to read, and as a Graphviz graph. */
#include "executor/op/op.h"

#include <inttypes.h>
#include <locale.h>

typedef struct writer {
    const hr_program *program;
    hr_buf *text;
    bool failed;
} writer;

#define PUT(out, ...) ((out)->failed |= !hr_buf_printf((out)->text, __VA_ARGS__))

/* What would end a line, or a quoted string in either format, is escaped. */
static void put_name(writer *out, const char *name)
{
    for (const uint8_t *at = (const uint8_t *)(name ? name : ""); *at; at++)
        if (*at < ' ' || *at == 0x7F)
            PUT(out, "\\\\x%02x", *at);
        else
            PUT(out, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
}

static void put_type(writer *out, const hr_var_desc *var)
{
    hr_tensor tensor = hr_var_tensor(var);
    int type = var->type->type;
    if (tensor.dtype)
        PUT(out, "%s%s%s", hr_type_text(&tensor).text, type == HR_VAR_ROWS ? " rows" : "",
            hr_var_is_nhwc(var) ? " nhwc" : "");
    else if (type == HR_VAR_READER)
        PUT(out, "reader");
    else
        PUT(out, "kind %d", type);
}

static void put_strings(writer *out, char *const *strings, size_t count, const char *quote)
{
    for (size_t i = 0; i < count; i++) {
        PUT(out, "%s%s", i ? " " : "", quote);
        put_name(out, strings[i]);
        PUT(out, "%s", quote);
    }
}

static void put_value(writer *out, const hr_attr_desc *attr)
{
    switch (attr->type) {
    case HR_ATTR_INT: PUT(out, "%d", attr->i); return;
    case HR_ATTR_LONG: PUT(out, "%" PRId64, attr->l); return;
    case HR_ATTR_BLOCK: PUT(out, "%d", attr->block_idx); return;
    case HR_ATTR_BOOL: PUT(out, "%s", attr->b ? "true" : "false"); return;
    case HR_ATTR_FLOAT: PUT(out, "%g", attr->f); return;
    case HR_ATTR_FLOAT64: PUT(out, "%g", attr->float64); return;
    case HR_ATTR_STRING: put_strings(out, &attr->s, 1, "\""); return;
    default: PUT(out, "[");
    }
    for (size_t i = 0; i < attr->n_ints; i++) PUT(out, "%s%d", i ? " " : "", attr->ints[i]);
    for (size_t i = 0; i < attr->n_longs; i++) PUT(out, "%s%" PRId64, i ? " " : "", attr->longs[i]);
    for (size_t i = 0; i < attr->n_floats; i++) PUT(out, "%s%g", i ? " " : "", attr->floats[i]);
    put_strings(out, attr->strings, attr->n_strings, "\"");
    PUT(out, "]");
}

static void put_slots(writer *out, hr_slot_desc *const *slots, size_t count)
{
    const char *separator = "";
    for (size_t i = 0; i < count; i++) {
        if (!slots[i]->n_arguments) continue;
        PUT(out, "%s", separator);
        put_name(out, slots[i]->parameter);
        PUT(out, "=");
        put_strings(out, slots[i]->arguments, slots[i]->n_arguments, "");
        separator = ", ";
    }
}

/* Of an op that we know, only the attributes that it heeds. */
static bool is_shown(const hr_op_def *def, const char *name)
{
    for (const hr_option *option = def ? def->attrs : NULL; option && option->name; option++)
        if (!strcmp(option->name, name)) return true;
    return !def && strncmp(name, "op_", 3);
}

static void put_op(writer *out, const hr_op_desc *op)
{
    PUT(out, "  ");
    put_name(out, op->type);
    PUT(out, "(");
    put_slots(out, op->inputs, op->n_inputs);
    PUT(out, ")%s", op->n_outputs ? " -> " : "");
    put_slots(out, op->outputs, op->n_outputs);
    const hr_op_def *def = hr_find_op(out->program, op->type, NULL);
    for (size_t i = 0; i < op->n_attrs; i++) {
        if (!is_shown(def, op->attrs[i]->name)) continue;
        PUT(out, "; ");
        put_name(out, op->attrs[i]->name);
        PUT(out, "=");
        put_value(out, op->attrs[i]);
    }
    PUT(out, "\n");
}

static void put_block(writer *out, const hr_block_desc *block)
{
    if (block->idx)
        PUT(out, "block %d in %d\n", block->idx, block->parent_idx);
    else
        PUT(out, "block 0\n");
    for (size_t i = 0; i < block->n_vars; i++) {
        PUT(out, "  var ");
        put_name(out, block->vars[i]->name);
        PUT(out, ": ");
        put_type(out, block->vars[i]);
        PUT(out, "%s\n", block->vars[i]->persistable ? " persistable" : "");
    }
    for (size_t i = 0; i < block->n_ops; i++) put_op(out, block->ops[i]);
}

static void put_var_node(writer *out, int block, const char *name)
{
    while (block > 0 && !hr_block_var(out->program, block, name))
        block = hr_program_block(out->program, block)->parent_idx;
    PUT(out, "\"%d:", block);
    put_name(out, name);
    PUT(out, "\"");
}

static void put_edges(writer *out, const hr_block_desc *block, size_t index, bool output)
{
    const hr_op_desc *op = block->ops[index];
    hr_slot_desc *const *slots = output ? op->outputs : op->inputs;
    for (size_t s = 0; s < (output ? op->n_outputs : op->n_inputs); s++)
        for (size_t i = 0; i < slots[s]->n_arguments; i++) {
            if (hr_is_no_var(slots[s]->arguments[i])) continue;
            PUT(out, "  ");
            if (output) PUT(out, "op_%d_%zu -> ", block->idx, index);
            put_var_node(out, block->idx, slots[s]->arguments[i]);
            if (!output) PUT(out, " -> op_%d_%zu", block->idx, index);
            PUT(out, "\n");
        }
}

static void put_cluster(writer *out, const hr_block_desc *block)
{
    PUT(out, "  subgraph cluster_%d {\n    label=\"block %d\"\n", block->idx, block->idx);
    for (size_t i = 0; i < block->n_vars; i++) {
        PUT(out, "    ");
        put_var_node(out, block->idx, block->vars[i]->name);
        PUT(out, " [label=\"");
        put_name(out, block->vars[i]->name);
        PUT(out, "\\n");
        put_type(out, block->vars[i]);
        PUT(out, "\"%s]\n", block->vars[i]->persistable ? ", style=filled" : "");
    }
    for (size_t i = 0; i < block->n_ops; i++) {
        PUT(out, "    op_%d_%zu [shape=box, label=\"", block->idx, i);
        put_name(out, block->ops[i]->type);
        PUT(out, "\"]\n");
    }
    PUT(out, "  }\n");
    for (size_t i = 0; i < block->n_ops; i++) {
        put_edges(out, block, i, false);
        put_edges(out, block, i, true);
    }
}

const char *hr_program_dump(hr_program *program, hr_dump_format format)
{
    locale_t plain = program ? newlocale(LC_ALL_MASK, "C", NULL) : NULL;
    if (!plain) return NULL;
    locale_t before = uselocale(plain);
    writer out = {program, &program->dump, false};
    bool graph = format == HR_DUMP_GRAPHVIZ;
    program->dump.size = 0;
    if (graph) PUT(&out, "digraph program {\n");
    for (size_t b = 0; b < program->desc->n_blocks; b++)
        (graph ? put_cluster : put_block)(&out, program->desc->blocks[b]);
    if (graph) PUT(&out, "}\n");
    uselocale(before);
    freelocale(plain);
    return out.failed ? NULL : (const char *)program->dump.data;
}
