/* The list of ops, and the public calls that hand it to what lies below. */
#include "ops/common/list.h"

#include "executor/model/parameters.h"
#include "pipeline/builtin/lists.h"

#define ADDRESS(name) &hr_op_##name,
#define ADDRESSES(name) ADDRESS(name) ADDRESS(name##_grad)
static const hr_op_def *const ops[] = {HR_OPS(ADDRESS, ADDRESSES) NULL};

hr_program *hr_program_create(void)
{
    return hr_program_new(ops);
}

hr_program *hr_program_load(const char *path, hr_error *err)
{
    hr_program *program = NULL;
    if (path)
        (void)hr_program_read(path, ops, &program, err);
    else
        hr_error_set(err, HR_EINVAL, "the program's path is NULL");
    return program;
}

hr_program *hr_model_load(const char *folder, hr_scope *scope, hr_error *err)
{
    hr_program *program = NULL;
    (void)hr_model_read(folder, ops, scope, &program, err);
    return program;
}

static bool put_slots(hr_buf *text, const char *title, const char *roles)
{
    hr_role role;
    for (; hr_next_role(&roles, &role); title = ", ")
        if (!hr_buf_printf(text, "%s%s%s%s", title, role.name, role.list ? "..." : "",
                           role.optional ? " (optional)" : ""))
            return false;
    return true;
}

static hr_status add_op(hr_catalog *catalog, const hr_op_def *def, hr_error *err)
{
    hr_buf text = {0};
    const char *help = NULL;
    if (hr_buf_printf(&text, "%s", def->help) && put_slots(&text, ". Inputs: ", def->inputs) &&
        put_slots(&text, ". Outputs: ", def->outputs))
        help = hr_catalog_keep(catalog, (const char *)text.data);
    hr_buf_free(&text);
    return help ? hr_catalog_add(catalog, "op", def->name, help, def->attrs, err)
                : hr_no_memory(err);
}

/* Gradient ops have no help text, and are left out. */
static hr_status add_ops(hr_catalog *catalog, hr_error *err)
{
    hr_status status = HR_OK;
    for (const hr_op_def *const *def = ops; !status && *def; def++)
        if ((*def)->help) status = add_op(catalog, *def, err);
    return status;
}

hr_catalog *hr_catalog_open(hr_error *err)
{
    hr_catalog *catalog = hr_catalog_create();
    hr_status status = catalog ? hr_catalog_add_pipeline(catalog, err) : hr_no_memory(err);
    if (!status && !add_ops(catalog, err)) return catalog;
    hr_catalog_close(catalog);
    return NULL;
}
