/* Scopes. A variable keeps its address for as long as its scope lives. */
#pragma once

#include "executor/runtime/variable.h"

/* While this stays the same, every name stands for the same variable. */
typedef struct hr_scope_stamp {
    uint64_t id; /* never used again in this process, unlike the address */
    uint64_t variables;
} hr_scope_stamp;

/* Accepts NULL. */
hr_scope_stamp hr_scope_stamp_of(const hr_scope *scope);
/* In the scope or one of its parents; NULL if absent. */
hr_variable *hr_scope_find(hr_scope *scope, const char *name);
/* In this very scope, added if absent. NULL when out of memory. */
hr_variable *hr_scope_define(hr_scope *scope, const char *name);
/* hr_scope_find(), or else hr_scope_define(). */
hr_variable *hr_scope_obtain(hr_scope *scope, const char *name);
