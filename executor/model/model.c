/* A model: a folder with an inference program and its parameters. */
#include "executor/model/parameters.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static void add_column_ops(hr_program *program, const char *type, hr_strings names)
{
    bool feed = !strcmp(type, "feed");
    hr_block_desc *block = hr_program_block(program, 0);
    const char *list = hr_program_fresh_name(program, type);
    hr_var_desc *var =
        hr_declare_var(program, 0, list, feed ? HR_VAR_FEED_LIST : HR_VAR_FETCH_LIST);
    if (var) var->persistable = true;
    for (size_t i = 0; i < names.count; i++) {
        hr_op_desc *op = hr_new_op(program, type);
        hr_set_slot(program, op, false, "X", HR_ONE_NAME(feed ? list : names.items[i]));
        hr_set_slot(program, op, true, "Out", HR_ONE_NAME(feed ? names.items[i] : list));
        hr_set_int_attr(program, op, "col", HR_ATTR_INT, (int64_t)i);
        hr_append_op(program, block, op);
        if (!feed || !hr_program_is_ok(program)) continue;
        memmove(block->ops + i + 1, block->ops + i, (block->n_ops - 1 - i) * sizeof op);
        block->ops[i] = op;
    }
}

hr_status hr_model_save(const hr_program *program, hr_scope *scope, const char *folder,
                        const char *const *inputs, const char *const *targets, hr_error *err)
{
    hr_error why;
    hr_program *model = hr_program_prune(program, inputs, targets, HR_FOR_TEST, &why);
    if (!model) return hr_error_copy(err, &why);
    add_column_ops(model, "feed", hr_names(inputs));
    add_column_ops(model, "fetch", hr_names(targets));
    const char *path = hr_program_printf(model, "%s/__model__", folder ? folder : "");
    hr_status status = hr_parameters_save(model, scope, folder, 0, err);
    if (!status) status = hr_program_save(model, path, err);
    hr_program_free(model);
    return status;
}

static bool ends_with(const char *text, const char *end)
{
    size_t length = strlen(text), tail = strlen(end);
    return length >= tail && !strcmp(text + length - tail, end);
}

static int is_program_file(const struct dirent *entry)
{
    return ends_with(entry->d_name, ".pdmodel");
}

static int is_parameter_file(const struct dirent *entry)
{
    return ends_with(entry->d_name, ".pdiparams");
}

/* Paddle 3 saves NAME.json beside NAME.pdiparams. Reading it tells the user what to do. */
static hr_status find_json(const char *folder, hr_arena *arena, const char **path, hr_error *err)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_parameter_file, alphasort);
    if (count < 0) return hr_fail_errno(err, errno, folder, "list");
    const char *name = count ? entries[0]->d_name : NULL;
    *path = name ? hr_arena_printf(arena, "%s/%.*sjson", folder,
                                   (int)(strlen(name) - strlen("pdiparams")), name)
                 : NULL;
    for (int i = 0; i < count; i++) free(entries[i]);
    free(entries);
    if (count && !*path) return hr_no_memory(err);
    if (*path && access(*path, F_OK)) *path = NULL;
    return HR_OK;
}

static hr_status find_program(const char *folder, hr_arena *arena, const char **path, hr_error *err)
{
    *path = hr_arena_printf(arena, "%s/__model__", folder);
    if (!*path) return hr_no_memory(err);
    if (!access(*path, F_OK)) return HR_OK;
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_program_file, NULL);
    if (count < 0) return hr_fail_errno(err, errno, folder, "list");
    if (count == 1) *path = hr_arena_printf(arena, "%s/%s", folder, entries[0]->d_name);
    for (int i = 0; i < count; i++) free(entries[i]);
    free(entries);
    if (count == 1) return *path ? HR_OK : hr_no_memory(err);
    hr_status status = count ? HR_OK : find_json(folder, arena, path, err);
    if (status || (!count && *path)) return status;
    return hr_fail(err, HR_ENOTFOUND,
                   "%s: a model's folder has __model__ or one *.pdmodel; this has %d", folder,
                   count);
}

/* The combined file beside the program if there is one, else the folder. NULL when out of memory.
 */
static const char *find_parameters(const char *folder, const char *program, hr_arena *arena)
{
    const char *combined =
        ends_with(program, ".pdmodel")
            ? hr_arena_printf(arena, "%.*spdiparams", (int)(strlen(program) - strlen("pdmodel")),
                              program)
            : hr_arena_printf(arena, "%s/__params__", folder);
    return combined && access(combined, F_OK) ? folder : combined;
}

hr_status hr_model_read(const char *folder, const hr_op_def *const *ops, hr_scope *scope,
                        hr_program **out, hr_error *err)
{
    if (!folder) return hr_fail(err, HR_EINVAL, "the model's folder is NULL");
    hr_arena arena = {0};
    hr_program *program = NULL;
    const char *path = NULL;
    hr_status status = find_program(folder, &arena, &path, err);
    if (!status) status = hr_program_read(path, ops, &program, err);
    if (!status) {
        path = find_parameters(folder, path, &arena);
        if (!path) status = hr_no_memory(err);
    }
    if (!status) status = hr_parameters_load(program, scope, path, err);
    hr_arena_free(&arena);
    if (status)
        hr_program_free(program);
    else
        *out = program;
    return status;
}
