/* The compiler's side of the binder: the fields of a sample as steps are added one by one. */
#pragma once

#include "core/step/parser.h"

#define HR_MAX_SLOTS 4096

/* See core/step/sharing.h. */
typedef struct hr_step_sharing {
    uint64_t key;            /* a hash of the content */
    void *made;              /* what it offers, or NULL */
    const hr_binder *lender; /* NULL unless it borrows from a step of that */
    int lender_step;
} hr_step_sharing;

typedef struct hr_step {
    const hr_parser *parser;
    void *state;
    const char *label; /* its name, after those of the steps that it absorbed */
    int input;         /* from hr_bind_input(), or -1 */
    int first_output;  /* its outputs have consecutive slots */
    int output_count;
    int side_outputs;       /* the last so many of them; see core/step/followers.h */
    int number;             /* for its draws: how many steps before it count */
    uint64_t code_identity; /* from hr_bind_code_identity() */
    uint64_t content;       /* a hash of what hr_bind_content() was given, or 0 */
    hr_step_sharing sharing;
    bool uncounted;
    bool emits;
    bool random;
    bool absorbed;
    uint8_t reads[HR_MAX_SLOTS / 8];   /* a bit for each slot that it may read */
    uint8_t carries[HR_MAX_SLOTS / 8]; /* likewise, from hr_bind_carry() */
} hr_step;

static inline int hr_step_own_outputs(const hr_step *step)
{
    return step->output_count - step->side_outputs;
}

static inline bool hr_step_reads(const hr_step *step, int slot)
{
    return step->reads[slot / 8] >> slot % 8 & 1;
}

/* These two find, going backwards, the steps that lead to some slots. `slots` has a flag for each.
 */
static inline bool hr_step_makes_any(const hr_step *step, const bool *slots)
{
    for (int i = 0; i < step->output_count; i++)
        if (slots[step->first_output + i]) return true;
    return false;
}

static inline void hr_step_mark_inputs(const hr_step *step, bool *slots)
{
    for (int slot = 0; slot < step->first_output; slot++) slots[slot] |= hr_step_reads(step, slot);
}

/* Where hr_bind_seek_store() gets its stores. */
typedef struct hr_seek_provider hr_seek_provider;
struct hr_seek_provider {
    hr_status (*provide)(hr_seek_provider *provider, const struct hr_seek_kind *kind,
                         struct hr_seek_store **store, hr_error *err);
};

typedef struct hr_attribute_list hr_attribute_list;

/* See core/step/columns.h. Zeroed for a field whose columns have no names of their own. */
typedef struct hr_column_names {
    size_t count;
    hr_strings given;
    hr_slots parts; /* in place of `given` */
} hr_column_names;

/* What a field was made of. */
typedef struct hr_lineage {
    hr_column_names columns;
    hr_strings resolved; /* by hr_bind_columns() */
    hr_slots carried;    /* from hr_bind_carry_missing() */
} hr_lineage;

struct hr_binder {
    const hr_settings *settings;
    hr_arena arena;
    hr_field *fields;                     /* by slot */
    const struct hr_padding **fills;      /* by slot: from hr_bind_pad(), or NULL */
    bool *is_read;                        /* by slot: some step may read it */
    const hr_attribute_list **attributes; /* by slot */
    hr_lineage *lineage;                  /* by slot */
    bool *takes_missing;                  /* by slot: from hr_bind_take_missing() */
    int slot_count;
    int *live; /* the slots of the sample's fields, in order */
    int live_count;
    hr_step *steps;
    int step_count; /* complete ones; the one being bound follows them */

    hr_strings classes;        /* from hr_bind_classes() */
    hr_step_counter *counters; /* from hr_bind_counter(); a list */
    size_t counter_count;
    const hr_binder *earlier;          /* the reader's chain before this one, or NULL */
    hr_seek_provider *seek_provider;   /* set by the compiler; may be NULL */
    struct hr_file_field *file_fields; /* likewise; a list, the last step's first */

    /* Of the step being bound. */
    const char *in;
    bool took_input, probes_all;
    hr_strings out;
    int insert_at; /* in `live`, of its next output; -1 for the end */

    /* The compiler sets `may_defer` before the last step, if a device can finish its work. */
    bool may_defer;
    hr_expansion expansion; /* what was left to the device, unless `table` is NULL */

    /* Set by the compiler, which the callbacks find as `compiler`. */
    void *compiler;
    const char *no_field_advice;    /* for a first step that names a field in vain; may be NULL */
    const struct hr_origin *origin; /* may be NULL */
    hr_status (*probe)(hr_binder *binder, int64_t index, const hr_sample **sample, hr_error *err);
    hr_status (*probe_epoch)(hr_binder *binder, int64_t number, const hr_sample **sample,
                             hr_error *err);
    void (*blame)(hr_binder *binder, hr_error *err);
    hr_status (*count_source)(hr_binder *binder, hr_error *err);
};

/* `binder` is zeroed. Free it after a failure too. */
hr_status hr_binder_init(hr_binder *binder, const hr_settings *settings, size_t most_steps,
                         hr_error *err);
void hr_binder_free(hr_binder *binder);

/* Adds a field that no step makes, at the end. */
hr_status hr_binder_add_field(hr_binder *binder, const hr_field *field, int *slot, hr_error *err);
/* As hr_bind_find(), but for no step. */
hr_status hr_binder_find(const hr_binder *binder, const char *name, int *slot, hr_error *err);
/* Errors of usage start with "column N: ". */
hr_status hr_binder_add_step(hr_binder *binder, const hr_parser *parser, const hr_call *call,
                             hr_error *err);
/* Fills a zeroed state from the step's options, without binding it. */
hr_status hr_step_options_apply(const hr_parser *parser, const hr_call *call, hr_arena *arena,
                                void *state, hr_error *err);
