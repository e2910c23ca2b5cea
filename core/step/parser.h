/* The descriptor of a chain step, and the binder that it talks to while the chain is compiled. */
#pragma once

#include "core/base/budget.h"
#include "core/base/cpu.h"
#include "core/device/expansion.h"
#include "core/media/media.h"
#include "core/notes/corrections.h"
#include "core/notes/notes.h"
#include "core/options/options.h"
#include "core/step/counter.h"
#include "core/step/sample.h"
#include "core/step/text_layout.h"

#include <stdatomic.h>

typedef struct hr_binder hr_binder;
typedef struct hr_filesystem hr_filesystem;
struct hr_batch;
struct hr_block;
struct hr_context;
struct hr_flat_run;
struct hr_file_field;
struct hr_measurer;
struct hr_origin;
struct hr_padding;
struct hr_partners;
struct hr_seek_kind;
struct hr_seek_store;

/* Of a step that keeps samples as they reach it, and gives them again in place of reading their
 * records and running the steps before it. Each may run on any thread. */
typedef struct hr_recall_ops {
    /* Sets the fields of `sample->record`, if it can. Otherwise the record is read, and may reach
     * parse() with the same `local`. */
    bool (*sample)(void *state, void *local, hr_sample *sample);
    /* Whether it is likely to recall that record, which then need not be prefetched. */
    bool (*holds)(const void *state, int64_t index);
    /* Lists the records from `first` to `end` in an empty block, so that it need not be loaded.
     * False unless it holds them all. */
    bool (*block)(void *state, int64_t first, int64_t end, struct hr_block *block);
} hr_recall_ops;

/* Messages give the cause alone: the chain adds the location and the parser's name. */
typedef struct hr_parser {
    const char *name;
    const char *help;
    const hr_option *options; /* `in` and `out` need no entry */
    /* Of the step's state: zeroed, then filled from `options`, then by bind(). */
    size_t state_size;
    /* Of each thread's own state, zeroed at first. */
    size_t local_size;
    /* Optional: the kinds of content that it reads, for detection, folders, lists and `peek`. Of
     * several steps that read a kind, only the one to suggest declares it. */
    const hr_media_kind *decodes;
    /* As a chain's first step it is meant for lines of text, not for files that they may name. */
    bool takes_lines;
    /* As a first step it takes, where the text is a JSON array, its elements in place of lines. */
    bool takes_elements;
    /* parse() gives HR_DROP for a record that holds no data, such as a blank line. That depends on
     * the record alone, so such records can be counted in advance. */
    bool drops_blanks;
    /* parse() may give HR_DROP for any sample, so only reading tells how many remain. */
    bool filters;
    /* The reader's option `parser` stands for this step, with the library as its first option. */
    bool runs_library;
    /* Its options change no byte of the output, so a saved state does not depend on them. */
    bool options_keep_output;
    /* Its outputs have its input's shape, and no element moves. */
    bool elementwise;
    /* The values of its outputs mean what its input's did: a place stays that place, and a class
     * that class. A picture then still draws them. */
    bool keeps_meaning;
    /* Optional: the seek indexes that it uses. An indexer runs only the steps before it. */
    const struct hr_seek_kind *seek_kind;

    /* Optional, for a chain's first step on text files. Its state is not the one that bind() gets,
     * and holds only the options at first. */
    hr_frame_fn *frame;
    /* Checks the options, takes inputs and declares outputs. */
    hr_status (*bind)(void *state, hr_binder *binder, hr_error *err);
    /* Optional: called once all steps are bound, for notes on how they go together. */
    void (*review)(const void *state, const hr_binder *binder);
    /* Sets every output of one sample, on any thread. HR_DROP leaves the sample out, and HR_EDATA
     * says that it is bad. May be NULL for a step that only renames or removes fields. */
    hr_status (*parse)(const void *state, void *local, hr_sample *sample, hr_error *err);
    /* Optional: parse() for many samples at once, to the same bytes (core/step/flat.h). False if
     * parse() would not give HR_OK for all of them, which then go through that one by one. */
    bool (*parse_flat)(const void *state, const struct hr_flat_run *run);
    /* In place of parse(), for steps that end a chain: changes a whole batch on the host, in place.
     * It runs on a seat of `pool`, and `rng` is the batch's own. */
    void (*finish)(const void *state, struct hr_batch *batch, hr_rng rng, struct hr_context *pool);
    /* Optional, with parse(). Such a step calls hr_bind_recall(). */
    const hr_recall_ops *recall;
    /* Optional, for a step whose parse() reads the files that a field names: the bound step's own
     * io/manifest/file_field.h. The pipeline fetches those files ahead, and mixes the rows fully.
     */
    struct hr_file_field *(*file_field)(void *state);
    /* Optional: what the bound step can tell of a record before it is decoded, for `bucket_by`
     * (core/step/measure.h). May give NULL. */
    const struct hr_measurer *(*measurer)(void *state);
    /* Optional, for a step that takes other records of the source: the bound step's own
     * core/step/partners.h. The source must then be able to seek. */
    struct hr_partners *(*partners)(void *state);
    /* Optional. Called for every local state, used or not. */
    void (*free_local)(const void *state, void *local);
    /* Optional: calls `visit` for each buffer of a local state that grows with a record, and holds
     * nothing that the next record needs. Under a memory limit, huge ones are then freed. */
    void (*visit_buffers)(void *local, void (*visit)(hr_buf *buffer));
    /* Optional. Called also after bind() failed, and for a step that was absorbed. */
    void (*free_state)(void *state);
} hr_parser;

/* What the reader's options and the environment mean to parsers. */
typedef struct hr_settings {
    hr_cpu_flags cpu;
    bool fuse;
    bool verify;
    bool skips; /* on_error=skip: bad records are passed over, so nothing need guess to avoid one */
    int64_t max_pixels;
    int64_t max_record_bytes;
    hr_budget *budget;               /* to take shares from while opening or binding; may be NULL */
    hr_strings classes;              /* empty if not given */
    hr_notes *notes;                 /* for steps and running sources; may be NULL */
    hr_corrections *corrections;     /* may be NULL */
    const char *encoding;            /* of the source's text files; NULL if not given */
    const hr_filesystem *filesystem; /* for every file that is opened; NULL for local ones only */
    /* Frozen: with on_error=skip or a split, an empty shard is one record that gives no sample,
     * since orders, splits and states count it. A reader sets this when it has one. Otherwise NULL.
     */
    atomic_bool *has_empty_shard;
} hr_settings;

const hr_settings *hr_bind_settings(const hr_binder *binder);
/* Lives as long as the chain. */
hr_arena *hr_bind_arena(hr_binder *binder);
/* The step's number in the chain as written, for hr_sample_rng(). Marks the step as random. */
int hr_bind_rng_id(hr_binder *binder);
/* For a step that changes no sample: later steps are numbered, and a state is made, as if it were
 * not in the chain. */
void hr_bind_uncounted(hr_binder *binder);
/* For a step that runs a user's code: a hash of what its options and their files do not say about
 * that code, or 0. Results that were stored with another are not served. */
void hr_bind_code_identity(hr_binder *binder, uint64_t identity);
/* For a step whose results depend on what a file holds. A state, and results that were stored, then
 * fit only the same content. */
void hr_bind_content(hr_binder *binder, hr_bytes content);

/* A counter that the reader's statistics show. Steps that give the same name share one. It lasts as
 * long as the chain, and so must the name, which is public once users have seen it. */
hr_status hr_bind_counter(hr_binder *binder, const char *name, hr_step_counter **counter,
                          hr_error *err);
/* The reader's store for that kind of seek index (io/store/seek_store.h), with the source's stored
 * indexes in it. It outlasts the chain. `*store` is NULL where indexes are turned off. */
hr_status hr_bind_seek_store(hr_binder *binder, const struct hr_seek_kind *kind,
                             struct hr_seek_store **store, hr_error *err);

/* A step may read only the slots that it has found, removed or taken as its input, since a source
 * need not fill the others. */

/* The field in a slot. The pointer stays valid for as long as the chain. */
const hr_field *hr_bind_field(const hr_binder *binder, int slot);
/* The slot of the sample's field number `index` at this point, or -1 past the last. */
int hr_bind_slot_at(const hr_binder *binder, int index);
/* The slot of a field by name. The error lists the fields. */
hr_status hr_bind_find(hr_binder *binder, const char *name, int *slot, hr_error *err);
/* Takes a field out of the sample. This step may still read it. */
void hr_bind_remove(hr_binder *binder, int slot);
hr_status hr_bind_rename(hr_binder *binder, int slot, const char *name, hr_error *err);

/* Finds the step's input and removes it from the sample: the field that `in=` names, else the
 * previous step's output, else the only field that fits. `wanted` words the error, as in "bytes".
 * With a NULL `fits`, anything does. */
hr_status hr_bind_input(hr_binder *binder, bool (*fits)(const hr_field *), const char *wanted,
                        int *slot, hr_error *err);
/* The same for a step with an `in` of its own, once for each `name` of that, or once with NULL. */
hr_status hr_bind_named_input(hr_binder *binder, const char *name, bool (*fits)(const hr_field *),
                              const char *wanted, int *slot, hr_error *err);
/* Adds a field, in the input's position if it is the step's first. `out=` renames the step's
 * outputs in order. The name is copied. */
hr_status hr_bind_output(hr_binder *binder, const hr_field *field, int *slot, hr_error *err);
/* For a step with several inputs, which it has chosen itself: hr_bind_output_like() in the place of
 * `input`, which it removes. */
hr_status hr_bind_replace(hr_binder *binder, int input, const hr_field *field, int *slot,
                          hr_error *err);
/* Declares that the step calls hr_sample_emit(). */
void hr_bind_emits(hr_binder *binder);
/* Has the batcher pad an output of one LoD level to the longest of each batch. `padding`
 * (core/step/padding.h) must last as long as the chain. No later step may take it as input. */
void hr_bind_pad(hr_binder *binder, int slot, const struct hr_padding *padding);

/* Gives a field an attribute, in place of any of that name. Its texts are copied. */
hr_status hr_bind_set_attribute(hr_binder *binder, int slot, hr_attribute attribute, hr_error *err);
/* NULL if the field has none of that name. It lasts as long as the chain. */
const hr_attribute *hr_bind_attribute(const hr_binder *binder, int slot, const char *name);
/* hr_bind_output() for a field that means what `input` did, and so starts with its attributes
 * and its columns' names. Other outputs start with none, and a field that stays in its slot keeps
 * all. */
hr_status hr_bind_output_like(hr_binder *binder, int input, const hr_field *field, int *slot,
                              hr_error *err);

/* Where the records come from (pipeline/open/origin.h). NULL unless a reader has opened them. */
const struct hr_origin *hr_bind_origin(const hr_binder *binder);
/* For a step with `recall`, in a chain that has an origin. Refuses it where the same record may
 * give other samples, and counts the source. The step must keep all `slots`, which are the sample's
 * fields after so many `steps`. */
hr_status hr_bind_recall(hr_binder *binder, hr_slots *slots, size_t *steps, hr_error *err);

/* For steps whose outputs depend on the data. Runs record `index`, in file order, through the steps
 * so far. HR_END past the last record, and after the first thousand; HR_DROP if that record gave no
 * sample. `*sample` is valid until the next call. A step that finds no record to its liking should
 * return the first one's failure, to which hr_bind_blame() adds the location. */
hr_status hr_bind_probe(hr_binder *binder, int64_t index, const hr_sample **sample, hr_error *err);
/* Lets this step probe past the first thousand. */
void hr_bind_probe_all(hr_binder *binder);
/* Gives the names of the labels that this step makes. They must last as long as the chain. */
void hr_bind_classes(hr_binder *binder, hr_strings names);
/* Puts the location of the record probed last, and the step's name, before the message. */
void hr_bind_blame(hr_binder *binder, hr_error *err);

/* For a step that must know how a field came to be. */
typedef struct hr_earlier_step {
    const hr_parser *parser;
    void *state;
    int input;                      /* the slot that hr_bind_input() gave it last, or -1 */
    int first_output, output_count; /* its outputs have consecutive slots */
} hr_earlier_step;
/* Counts back from the step just before, which is number 0. False past the chain's start. */
bool hr_bind_earlier(const hr_binder *binder, int back, hr_earlier_step *step);

/* Fusing. Returns the state of the step just before, and its descriptor, if `slot` is that step's
 * only output and fusing is on. Otherwise NULL. */
void *hr_bind_producer(hr_binder *binder, int slot, const hr_parser **parser);
/* Stops that step from running: this one does its work too, to the same bytes. Its state lives on.
 */
void hr_bind_absorb(hr_binder *binder);

/* For a step that turns uint8 into a wider type, each byte by itself. If the step ends a chain
 * whose batches go to a device, `*table` becomes room for the results, [channels][256] of `dtype`.
 * The step fills that and outputs the bytes as they are. Otherwise `*table` is NULL. */
hr_status hr_bind_defer(hr_binder *binder, hr_dtype dtype, int channels, bool planar, void **table,
                        hr_error *err);
