#include "executor/model/parameters.h"

#include "core/tensor/serialize.h"
#include "io/files/file.h"
#include "io/files/local.h"
#include "io/files/output.h"

#include <stdlib.h>

hr_status hr_tensors_save(const hr_filesystem *filesystem, const char *path,
                          const hr_tensor *const *tensors, size_t count, bool overwrite,
                          hr_error *err)
{
    hr_output *output = NULL;
    hr_buf bytes = {0};
    hr_status status = hr_output_open(filesystem, path, overwrite, &output, err);
    for (size_t i = 0; !status && i < count; i++) {
        bytes.size = 0;
        status = hr_tensor_encode(tensors[i], &bytes, err);
        if (!status) status = hr_output_write(output, bytes.data, bytes.size, err);
    }
    hr_buf_free(&bytes);
    if (!status) return hr_output_commit(output, err);
    hr_output_abort(output);
    return status;
}

static hr_status decode_all(hr_bytes rest, hr_variable *const *variables, size_t count,
                            hr_error *err)
{
    hr_arena arena = {0};
    hr_status status = HR_OK;
    for (size_t i = 0; !status && i < count; i++) {
        hr_tensor tensor;
        status = hr_tensor_decode(&rest, &tensor, &arena, err);
        if (!status) status = hr_variable_set(variables[i], &tensor, false, NULL, NULL, err);
        if (status && count > 1) hr_error_prefix(err, "tensor %zu of %zu", i + 1, count);
    }
    hr_arena_free(&arena);
    if (status || !rest.size) return status;
    return hr_fail(err, HR_EDATA, "%zu bytes follow the %zu tensors expected", rest.size, count);
}

hr_status hr_tensors_load(const hr_filesystem *filesystem, const char *path,
                          hr_variable *const *variables, size_t count, hr_error *err)
{
    hr_buf bytes = {0};
    hr_status status = hr_read_whole(filesystem, path, INT64_MAX / 2, &bytes, err);
    if (!status) {
        status = decode_all((hr_bytes){bytes.data, bytes.size}, variables, count, err);
        if (status) hr_error_prefix(err, "%s", path);
    }
    hr_buf_free(&bytes);
    return status;
}

/* ---- All parameters of a program ---- */

typedef struct parameters {
    const hr_var_desc **vars; /* by name */
    hr_variable **values;     /* as loaded */
    size_t count;
    hr_arena arena;
} parameters;

static int by_name(const void *a, const void *b)
{
    return strcmp((*(const hr_var_desc *const *)a)->name, (*(const hr_var_desc *const *)b)->name);
}

static hr_status list_parameters(const hr_program *program, parameters *list, hr_error *err)
{
    hr_status status = hr_program_status(program, err);
    if (status) return status;

    const hr_block_desc *block = hr_program_block(program, 0);
    list->vars = hr_arena_calloc(&list->arena, block->n_vars, sizeof *list->vars);
    list->values = hr_arena_calloc(&list->arena, block->n_vars, sizeof *list->values);
    if (!list->vars || !list->values) return hr_no_memory(err);
    for (size_t i = 0; i < block->n_vars; i++)
        if (hr_is_saved(block->vars[i])) list->vars[list->count++] = block->vars[i];
    qsort(list->vars, list->count, sizeof *list->vars, by_name);
    return HR_OK;
}

/* A name must not lead out of the folder. */
static hr_status file_of(parameters *list, size_t index, const char *folder, const char **path,
                         hr_error *err)
{
    const char *name = list->vars[index]->name;
    if (strchr(name, '/'))
        return hr_fail(err, HR_EINVAL, "parameter '%s' cannot have a file: use a combined one",
                       name);
    *path = hr_arena_printf(&list->arena, "%s/%s", folder, name);
    return *path ? HR_OK : hr_no_memory(err);
}

static hr_status save(parameters *list, hr_scope *scope, const char *path, bool combined,
                      hr_error *err)
{
    const hr_tensor **tensors = hr_arena_calloc(&list->arena, list->count, sizeof *tensors);
    if (!tensors) return hr_no_memory(err);
    hr_error why;
    for (size_t i = 0; i < list->count; i++) {
        tensors[i] = hr_scope_get(scope, list->vars[i]->name, &why);
        if (!tensors[i]) return hr_error_copy(err, &why);
    }
    if (combined) return hr_tensors_save(NULL, path, tensors, list->count, true, err);
    hr_status status = hr_make_folder(NULL, path, err);
    for (size_t i = 0; !status && i < list->count; i++) {
        const char *file = NULL;
        status = file_of(list, i, path, &file, err);
        if (!status) status = hr_tensors_save(NULL, file, &tensors[i], 1, true, err);
    }
    return status;
}

hr_status hr_parameters_save(const hr_program *program, hr_scope *scope, const char *path,
                             unsigned flags, hr_error *err)
{
    if (!scope || !path) return hr_fail(err, HR_EINVAL, "parameters need a scope and a path");
    parameters list = {0};
    hr_status status = list_parameters(program, &list, err);
    if (!status) status = save(&list, scope, path, flags & HR_COMBINED, err);
    hr_arena_free(&list.arena);
    return status;
}

hr_status hr_parameters_encode(const hr_program *program, hr_scope *scope, hr_buf *bytes,
                               hr_error *err)
{
    parameters list = {0};
    hr_status status = list_parameters(program, &list, err);
    for (size_t i = 0; !status && i < list.count; i++) {
        hr_error why;
        const hr_tensor *tensor = hr_scope_get(scope, list.vars[i]->name, &why);
        status = tensor ? hr_tensor_encode(tensor, bytes, err) : hr_error_copy(err, &why);
    }
    hr_arena_free(&list.arena);
    return status;
}

/* From `path`, or if that is NULL from `bytes`. */
static hr_status read_values(parameters *list, const char *path, hr_bytes bytes, hr_error *err)
{
    for (size_t i = 0; i < list->count; i++) {
        list->values[i] = hr_arena_calloc(&list->arena, 1, sizeof(hr_variable));
        if (!list->values[i]) return hr_no_memory(err);
    }
    bool folder = path && hr_local_kind(NULL, path) == HR_FOLDER;
    hr_status status = HR_OK;
    if (!folder)
        status = path ? hr_tensors_load(NULL, path, list->values, list->count, err)
                      : decode_all(bytes, list->values, list->count, err);
    for (size_t i = 0; !status && i < list->count; i++) {
        const char *file = NULL;
        hr_tensor declared = hr_var_tensor(list->vars[i]);
        if (folder) status = file_of(list, i, path, &file, err);
        if (folder && !status) status = hr_tensors_load(NULL, file, &list->values[i], 1, err);
        if (!status) status = hr_check_declared(&list->values[i]->tensor, &declared, err);
        if (status) hr_error_prefix(err, "parameter '%s'", list->vars[i]->name);
    }
    return status;
}

static hr_status load(const hr_program *program, hr_scope *scope, const char *path, hr_bytes bytes,
                      hr_error *err)
{
    parameters list = {0};
    hr_status status = list_parameters(program, &list, err);
    if (!status) status = read_values(&list, path, bytes, err);
    for (size_t i = 0; i < list.count && list.values[i]; i++) {
        hr_feed value = {list.vars[i]->name, .tensor = &list.values[i]->tensor};
        if (!status && scope) status = hr_scope_set(scope, &value, err);
        hr_variable_free(list.values[i]);
    }
    hr_arena_free(&list.arena);
    return status;
}

hr_status hr_parameters_load(const hr_program *program, hr_scope *scope, const char *path,
                             hr_error *err)
{
    if (!scope || !path) return hr_fail(err, HR_EINVAL, "parameters need a scope and a path");
    return load(program, scope, path, (hr_bytes){0}, err);
}

hr_status hr_parameters_decode(const hr_program *program, hr_scope *scope, hr_bytes bytes,
                               hr_error *err)
{
    return load(program, scope, NULL, bytes, err);
}
