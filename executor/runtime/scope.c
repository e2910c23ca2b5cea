#include "executor/runtime/scope.h"

#include "executor/program/name_map.h"

#include <pthread.h>

struct hr_scope {
    hr_scope *parent;
    uint64_t id;
    atomic_uint_least64_t count; /* of variables */
    pthread_mutex_t lock;        /* of the map, not of the variables */
    hr_name_map variables;
    hr_arena arena;
};

hr_scope *hr_scope_create(hr_scope *parent)
{
    static atomic_uint_least64_t last_id;
    hr_scope *scope = hr_calloc(1, sizeof *scope);
    if (!scope) return NULL;
    scope->parent = parent;
    scope->id = atomic_fetch_add(&last_id, 1) + 1;
    pthread_mutex_init(&scope->lock, NULL);
    return scope;
}

void hr_scope_free(hr_scope *scope)
{
    if (!scope) return;
    for (size_t i = 0; i < scope->variables.names.count; i++)
        hr_variable_free(scope->variables.values[i]);
    pthread_mutex_destroy(&scope->lock);
    hr_arena_free(&scope->arena);
    hr_free(scope);
}

hr_scope_stamp hr_scope_stamp_of(const hr_scope *scope)
{
    hr_scope_stamp stamp = {scope ? scope->id : UINT64_MAX, 0};
    for (; scope; scope = scope->parent) stamp.variables += atomic_load(&scope->count);
    return stamp;
}

hr_variable *hr_scope_find(hr_scope *scope, const char *name)
{
    hr_variable *variable = NULL;
    for (; scope && !variable; scope = scope->parent) {
        pthread_mutex_lock(&scope->lock);
        variable = hr_name_get(&scope->variables, name);
        pthread_mutex_unlock(&scope->lock);
    }
    return variable;
}

static hr_variable *add(hr_scope *scope, const char *name)
{
    hr_variable *variable = hr_arena_calloc(&scope->arena, 1, sizeof *variable);
    if (!variable || !hr_name_put(&scope->variables, &scope->arena, name, variable)) return NULL;
    atomic_fetch_add(&scope->count, 1);
    return variable;
}

hr_variable *hr_scope_define(hr_scope *scope, const char *name)
{
    pthread_mutex_lock(&scope->lock);
    hr_variable *variable = hr_name_get(&scope->variables, name);
    if (!variable) variable = add(scope, name);
    pthread_mutex_unlock(&scope->lock);
    return variable;
}

hr_variable *hr_scope_obtain(hr_scope *scope, const char *name)
{
    hr_variable *variable = hr_scope_find(scope, name);
    return variable ? variable : hr_scope_define(scope, name);
}

static hr_status set_on_host(hr_variable *variable, const hr_tensor *tensor, bool nhwc,
                             hr_error *err)
{
    hr_fence fence = {0};
    hr_status status = hr_variable_set(variable, tensor, nhwc, NULL, &fence, err);
    hr_fence_free(&fence);
    return status;
}

hr_status hr_scope_set(hr_scope *scope, const hr_feed *value, hr_error *err)
{
    if (!scope || !value->name) return hr_fail(err, HR_EINVAL, "a value needs a scope and a name");
    hr_tensor tensor;
    hr_status status = hr_feed_tensor(value, &tensor, err);
    if (!status) {
        hr_variable *variable = hr_scope_define(scope, value->name);
        status = variable ? hr_variable_own(variable, err) : hr_no_memory(err);
        if (!status) status = set_on_host(variable, &tensor, false, err);
    }
    if (status) hr_error_prefix(err, "variable '%s'", value->name);
    return status;
}

const hr_tensor *hr_scope_get(hr_scope *scope, const char *name, hr_error *err)
{
    hr_variable *variable = name ? hr_scope_find(scope, name) : NULL;
    if (!variable || !variable->tensor.dtype || variable->sparse) {
        hr_error_set(err, HR_ENOTFOUND, "the scope has no tensor '%s'", name ? name : "");
        return NULL;
    }
    if (variable->tensor.device && (hr_variable_own(variable, err) ||
                                    set_on_host(variable, &variable->tensor, variable->nhwc, err)))
        return NULL;
    return &variable->tensor;
}
