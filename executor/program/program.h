/* A program is its ProgramDesc, edited in place. The functions that edit accept NULL for whatever
 * an earlier one failed to make, and record their own failure in the program. */
#pragma once

#include "core/base/buf.h"
#include "core/options/options.h"
#include "core/tensor/tensor.h"
#include "executor/framework.pb-c.h"
#include "executor/program/name_map.h"

#include <headrace/program.h>

typedef Hr__BlockDesc hr_block_desc;
typedef Hr__OpDesc hr_op_desc;
typedef Hr__SlotDesc hr_slot_desc;
typedef Hr__AttrDesc hr_attr_desc;
typedef Hr__VarDesc hr_var_desc;
typedef struct hr_op_def hr_op_def;

/* Fluid's AttrType. */
enum {
    HR_ATTR_INT = 0,
    HR_ATTR_FLOAT = 1,
    HR_ATTR_STRING = 2,
    HR_ATTR_INTS = 3,
    HR_ATTR_FLOATS = 4,
    HR_ATTR_STRINGS = 5,
    HR_ATTR_BOOL = 6,
    HR_ATTR_BLOCK = 8,
    HR_ATTR_LONG = 9,
    HR_ATTR_LONGS = 11,
    HR_ATTR_FLOAT64 = 15
};

/* Fluid's VarType.Type. */
enum {
    HR_VAR_TENSOR = 7,
    HR_VAR_ROWS = 8,
    HR_VAR_FEED_LIST = 9,
    HR_VAR_FETCH_LIST = 10,
    HR_VAR_STEP_SCOPES = 11,
    HR_VAR_PLACE_LIST = 14,
    HR_VAR_READER = 15,
    HR_VAR_RAW = 17
};

/* Values of the attribute `op_role`. */
enum { HR_PHASE_BACKWARD = 1, HR_PHASE_OPTIMIZE = 2 };

#define HR_NO_VAR "@EMPTY@"
#define HR_MAX_BLOCK_DEPTH 32

struct hr_program {
    Hr__ProgramDesc *desc;
    const hr_op_def *const *ops; /* those that exist, ending with NULL */
    uint64_t id;                 /* never used again in this process */
    uint64_t revision;           /* grows with every edit */
    bool loaded;                 /* from a file, and so not trusted */
    int current;                 /* the block being built */
    hr_program *startup;
    hr_program *owner; /* of a startup program */
    hr_error failure;  /* a startup program uses its owner's */
    hr_arena arena;
    hr_buf var_maps;       /* of hr_name_map, by block */
    hr_name_map counters;  /* for new names, by stem */
    hr_name_map gradients; /* of the last backward pass */
    hr_buf dump;
};

/* NULL when out of memory. */
hr_program *hr_program_new(const hr_op_def *const *ops);
hr_status hr_program_read(const char *path, const hr_op_def *const *ops, hr_program **program,
                          hr_error *err);
hr_status hr_program_clone(const hr_program *program, hr_program **copy, hr_error *err);
/* A program with no blocks yet, not even a description. */
hr_program *hr_program_blank(const hr_op_def *const *ops);
/* Builds `var_maps` anew. */
hr_status hr_program_index(hr_program *program, hr_error *err);

/* ---- Looking ---- */

static inline hr_block_desc *hr_program_block(const hr_program *program, int index)
{
    return program->desc->blocks[index];
}

static inline bool hr_is_no_var(const char *name)
{
    return !strcmp(name, HR_NO_VAR);
}

/* Declared in that very block. */
hr_var_desc *hr_block_var(const hr_program *program, int block, const char *name);
/* Declared in the block or one around it. */
hr_var_desc *hr_visible_var(const hr_program *program, int block, const char *name);
/* A tensor without data. Its dtype is 0 for a variable that is no tensor of a type we know. */
hr_tensor hr_var_tensor(const hr_var_desc *var);
bool hr_var_is_nhwc(const hr_var_desc *var);
/* The parameters that training updates by default. The list is in the program's arena. */
const char *const *hr_program_parameters(hr_program *program);

hr_slot_desc *hr_find_slot(const hr_op_desc *op, bool output, const char *slot);
/* Empty if the op lacks the slot. */
hr_strings hr_desc_slot(const hr_op_desc *op, bool output, const char *slot);
hr_attr_desc *hr_desc_attr(const hr_op_desc *op, const char *name);
/* 0 for a forward op, else HR_PHASE_BACKWARD or HR_PHASE_OPTIMIZE. */
int hr_desc_phase(const hr_op_desc *op);
/* -1 if it has none. */
int hr_desc_sub_block(const hr_op_desc *op);

/* Calls `visit` for each variable in an op's slots and in those of its sub-block's ops, except the
 * sub-block's own. */
typedef void (*hr_var_visitor)(void *data, const char *name, bool written);
void hr_desc_visit(const hr_program *program, const hr_op_desc *op, hr_var_visitor visit,
                   void *data);
/* The same for all ops of a block, except the block's own variables. */
void hr_block_visit(const hr_program *program, int block, hr_var_visitor visit, void *data);

/* ---- Editing ---- */

/* Whether the program has not failed. Every public edit starts here, which outdates its plans. */
bool hr_program_edit(hr_program *program);
bool hr_program_is_ok(const hr_program *program);
/* Keeps the first failure. Both return NULL. */
void *hr_program_fail(hr_program *program, const hr_error *why);
HR_PRINTF(2, 3) void *hr_program_refuse(hr_program *program, const char *format, ...);
/* Likewise, for a name that is none of `choices`. */
void *hr_program_refuse_choice(hr_program *program, const char *what, const char *given,
                               const char *choices);

/* Zeroed, and known to hr_program_grow(). */
void *hr_program_alloc(hr_program *program, size_t size);
/* Makes room for one more pointer in an array from hr_program_alloc(), or NULL. */
void *hr_program_grow(hr_program *program, void *items, size_t count);
HR_PRINTF(2, 3) char *hr_program_printf(hr_program *program, const char *format, ...);
/* hr_name_put() in the program's arena. */
void hr_program_put(hr_program *program, hr_name_map *map, const char *name, const void *value);
/* "STEM_0", "STEM_1", ... */
char *hr_program_serial(hr_program *program, const char *stem);
/* `wish`, or with a number after it if any block has such a variable. */
char *hr_program_fresh_name(hr_program *program, const char *wish);

hr_block_desc *hr_add_block(hr_program *program, int parent);
hr_var_desc *hr_declare_var(hr_program *program, int block, const char *name, int type);
/* Declares a variable with the type, shape and flags of another, perhaps of another program. */
hr_var_desc *hr_declare_like(hr_program *program, int block, const char *name,
                             const hr_var_desc *like);
void hr_var_set_tensor(hr_program *program, hr_var_desc *var, const hr_tensor *tensor, bool nhwc);

/* An op that is in no block yet. */
hr_op_desc *hr_new_op(hr_program *program, const char *type);
void hr_append_op(hr_program *program, hr_block_desc *block, hr_op_desc *op);
/* Sets a slot to copies of `names`; if their items are NULL, with so many HR_NO_VAR. */
char **hr_set_slot(hr_program *program, hr_op_desc *op, bool output, const char *slot,
                   hr_strings names);
/* Adds the attribute, or empties the one of that name. */
hr_attr_desc *hr_set_attr(hr_program *program, hr_op_desc *op, const char *name, int type);
/* `type` is one of the scalar kinds of integer. */
void hr_set_int_attr(hr_program *program, hr_op_desc *op, const char *name, int type,
                     int64_t value);
/* Takes `values` as hr_set_slot() does. */
char **hr_set_strings_attr(hr_program *program, hr_op_desc *op, const char *name,
                           hr_strings values);

/* Completes, checks and appends an op. Returns as hr_program_add_op() does. */
const char *hr_program_place_op(hr_program *program, hr_op_desc *op, const hr_op_def *def);
/* Fills the slots of an op with a sub-block that name the outer variables which the block uses. */
void hr_list_outer_vars(hr_program *program, hr_op_desc *op, const hr_op_def *def);

/* Appends to a list of names in the program's arena. */
void hr_push_name(hr_program *program, hr_strings *list, const char *name);

static inline bool hr_has_name(hr_strings list, const char *name)
{
    for (size_t i = 0; i < list.count; i++)
        if (!strcmp(list.items[i], name)) return true;
    return false;
}

static inline hr_strings hr_names(const char *const *names)
{
    return (hr_strings){names, hr_names_count(names)};
}

#define HR_ONE_NAME(name) ((hr_strings){(const char *const[]){name}, 1})
