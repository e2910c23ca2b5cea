/* Persistable float32 variables that helpers add to a program, with their initialisation. */
#pragma once

#include "executor/program/program.h"

typedef struct hr_parameter {
    hr_tensor form;
    double value; /* of every element, unless they are... */
    double bound; /* ...uniform in [-bound, bound] */
    bool trained;
} hr_parameter;

/* Declares STEM.SUFFIX in the outermost block, unless one of that shape is there. Returns its name,
 * or NULL. */
const char *hr_add_parameter(hr_program *program, const char *stem, const char *suffix,
                             hr_parameter parameter);
