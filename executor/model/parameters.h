/* Tensors in files, as Fluid stores them: one stream after the other, without names. */
#pragma once

#include "executor/run/plan.h"

/* Writes host tensors atomically. */
hr_status hr_tensors_save(const hr_filesystem *filesystem, const char *path,
                          const hr_tensor *const *tensors, size_t count, bool overwrite,
                          hr_error *err);
/* Reads a file of exactly `count` tensors. On failure, some variables may have been set. */
hr_status hr_tensors_load(const hr_filesystem *filesystem, const char *path,
                          hr_variable *const *variables, size_t count, hr_error *err);
/* Whether saving parameters takes this variable of the outermost block. */
static inline bool hr_is_saved(const hr_var_desc *var)
{
    return var->persistable && var->type->type == HR_VAR_TENSOR;
}

/* Appends what a combined file of the program's parameters holds. */
hr_status hr_parameters_encode(const hr_program *program, hr_scope *scope, hr_buf *bytes,
                               hr_error *err);
/* The reverse. With a NULL scope, it only checks. */
hr_status hr_parameters_decode(const hr_program *program, hr_scope *scope, hr_bytes bytes,
                               hr_error *err);
/* hr_model_load(), given the ops that exist. */
hr_status hr_model_read(const char *folder, const hr_op_def *const *ops, hr_scope *scope,
                        hr_program **program, hr_error *err);
