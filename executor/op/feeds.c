/* Putting an op that takes items, such as `read`, in the place of a model's feed ops. */
#include "executor/op/op.h"

static bool is_feed(const hr_op_desc *op)
{
    return !strcmp(op->type, "feed") && hr_desc_slot(op, true, "Out").count == 1;
}

static const char *fed_name(const hr_op_desc *feed)
{
    return hr_desc_slot(feed, true, "Out").items[0];
}

static int column_of(const hr_op_desc *feed)
{
    const hr_attr_desc *attr = hr_desc_attr(feed, "col");
    return attr ? attr->i : 0;
}

/* Zeroed if the signature is empty. */
static hr_role first_role(const char *signature)
{
    hr_role role;
    return hr_next_role(&signature, &role) ? role : (hr_role){0};
}

static bool takes_items(const hr_op_def *def)
{
    hr_role input = first_role(def->inputs), output = first_role(def->outputs);
    return (input.kind == HR_ROLE_READER || input.kind == HR_ROLE_QUEUE) && output.list;
}

static bool makes_reader(const hr_op_def *def)
{
    return first_role(def->outputs).kind == HR_ROLE_READER;
}

static hr_strings first_slot(const hr_op_desc *op, const hr_op_def *def, bool output)
{
    return hr_desc_slot(op, output, first_role(output ? def->outputs : def->inputs).name);
}

bool hr_default_to_feeds(hr_program *program, hr_op_desc *op, const hr_op_def *def)
{
    if (program->current || !takes_items(def) || first_slot(op, def, true).count) return false;
    const hr_block_desc *block = hr_program_block(program, 0);
    size_t count = 0;
    for (size_t i = 0; i < block->n_ops; i++) count += is_feed(block->ops[i]);
    const char **names = hr_program_alloc(program, count * sizeof *names);
    if (!names) return false;
    if (!count)
        hr_program_refuse(program, "%s: Out is missing, and the program has no feed op to replace",
                          op->type);
    for (size_t i = 0; i < block->n_ops; i++) {
        if (!is_feed(block->ops[i])) continue;
        int column = column_of(block->ops[i]);
        if (column < 0 || (size_t)column >= count || names[column]) {
            hr_program_refuse(program, "feed of '%s': column %d is taken, or not from 0 to %zu",
                              fed_name(block->ops[i]), column, count - 1);
            return false;
        }
        names[column] = fed_name(block->ops[i]);
    }
    hr_set_slot(program, op, true, first_role(def->outputs).name, (hr_strings){names, count});
    return true;
}

/* Drops the feed ops of those variables, and closes the gaps in the others' columns. */
static bool drop_feeds(hr_program *program, hr_block_desc *block, hr_strings names)
{
    int *gaps = hr_program_alloc(program, block->n_ops * sizeof *gaps);
    if (!gaps) return false;
    hr_name_map written = {0};
    for (size_t i = 0; i < names.count; i++) hr_program_put(program, &written, names.items[i], "");
    size_t kept = 0, dropped = 0;
    for (size_t i = 0; i < block->n_ops; i++) {
        hr_op_desc *op = block->ops[i];
        if (is_feed(op) && hr_name_get(&written, fed_name(op)))
            gaps[dropped++] = column_of(op);
        else
            block->ops[kept++] = op;
    }
    block->n_ops = kept;
    for (size_t i = 0; dropped && i < kept; i++) {
        hr_attr_desc *column = is_feed(block->ops[i]) ? hr_desc_attr(block->ops[i], "col") : NULL;
        int before = 0;
        for (size_t gap = 0; column && gap < dropped; gap++) before += gaps[gap] < column->i;
        if (column) column->i -= before;
    }
    return dropped > 0;
}

/* Earlier ops that replaced feeds stay first, so that items are taken in the order of adding. */
static size_t end_of_inputs(const hr_program *program, const hr_block_desc *block)
{
    size_t end = 0;
    for (; end < block->n_ops; end++) {
        const hr_op_def *def = hr_find_op(program, block->ops[end]->type, NULL);
        if (!is_feed(block->ops[end]) && !(def && (takes_items(def) || makes_reader(def)))) break;
    }
    return end;
}

void hr_replace_feeds(hr_program *program, const hr_op_def *def, bool has_defaulted)
{
    if (program->current || !takes_items(def) || !hr_program_is_ok(program)) return;
    hr_block_desc *block = hr_program_block(program, 0);
    const hr_op_desc *taker = block->ops[block->n_ops - 1];
    const hr_attr_desc *asked = hr_desc_attr(taker, "replace_feeds");
    if (!has_defaulted && !(asked && asked->b)) return;
    if (!drop_feeds(program, block, first_slot(taker, def, true))) return;

    /* The op moves up, and with it the ops that make its reader if they are not in the startup
     * program. Going backwards, all others close up towards the end. */
    size_t start = end_of_inputs(program, block), end = block->n_ops, count = 0;
    hr_op_desc **moved = hr_program_alloc(program, block->n_ops * sizeof *moved);
    hr_strings wanted = {0};
    for (size_t i = block->n_ops; moved && i-- > start;) {
        hr_op_desc *op = block->ops[i];
        def = hr_find_op(program, op->type, NULL);
        if (op == taker || (def && makes_reader(def) && wanted.count &&
                            hr_has_name(first_slot(op, def, true), wanted.items[0]))) {
            wanted = first_slot(op, def, false);
            moved[count++] = op;
        } else {
            block->ops[--end] = op;
        }
    }
    for (size_t i = 0; i < count; i++) block->ops[--end] = moved[i];
}
