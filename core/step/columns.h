/* The columns of a field are the places of its last dimension. They keep the names that they had in
 * the table, so that a step can look them up in a file. */
#pragma once

#include "core/step/parser.h"

/* A wider field is no row of a table, and its columns get no names. */
#define HR_MAX_NAMED_COLUMNS 65536

/* 1 where the last dimension has no fixed size, or there is none. */
static inline size_t hr_field_columns(const hr_field *field)
{
    return field->rank && field->shape[field->rank - 1] > 0 ? (size_t)field->shape[field->rank - 1]
                                                            : 1;
}

/* What these two are given must last as long as the chain. hr_bind_output_like() passes it on. */
void hr_bind_name_columns(hr_binder *binder, int slot, hr_strings names);
/* The field holds all elements of the `parts`, one after the other. */
void hr_bind_join_columns(hr_binder *binder, int slot, hr_slots parts);

/* One name for each column. Where no step gave any, it is the field's, with a number as in "x[3]"
 * if there are several. They last as long as the chain. */
hr_status hr_bind_columns(hr_binder *binder, int slot, hr_strings *names, hr_error *err);
