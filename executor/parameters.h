/* Tensors in files, as Fluid stores them: one stream after the other, without names. */
#pragma once

#include "executor/plan.h"

/* Writes host tensors atomically. */
hr_status hr_tensors_save(const char *path, const hr_tensor *const *tensors, size_t count,
                          bool overwrite, hr_error *err);
/* Reads a file of exactly `count` tensors. On failure, some variables may have been set. */
hr_status hr_tensors_load(const char *path, hr_variable *const *variables, size_t count,
                          hr_error *err);
/* Succeeds if it exists. */
hr_status hr_make_folder(const char *path, hr_error *err);
/* hr_model_load(), given the ops that exist. */
hr_status hr_model_read(const char *folder, const hr_op_def *const *ops, hr_scope *scope,
                        hr_program **program, hr_error *err);
