/* Fuzz targets. Most take a job: reader options and the files that they name, as one input.
 *
 *     source=table.csv
 *     parser_chain=csv(label=0)
 *     --- table.csv
 *     1,2
 *
 * So whatever is found can be read, and replayed whatever becomes of the seeds. */
#pragma once

#include "core/base/buf.h"
#include "core/base/bytes.h"
#include "core/random/rng.h"

#include <headrace/headrace.h>

#include <stdio.h>

#define JOB_MOST_FILES 8

typedef struct job_file {
    char name[32];
    hr_bytes content;
} job_file;

typedef struct fuzz_job {
    hr_bytes options;
    job_file files[JOB_MOST_FILES];
    int file_count;
} fuzz_job;

/* False if it is no job, or names a path outside its own folder. */
bool job_parse(hr_bytes input, fuzz_job *into);

/* Puts `fresh` in place of `part` of an input, if there is room. Returns the input's size. */
size_t splice_input(uint8_t *data, size_t size, size_t capacity, hr_bytes part, hr_bytes fresh);

/* Inputs to start from. Zeroed is empty. */
typedef struct seed_list {
    hr_buf inputs; /* of hr_buf */
} seed_list;

typedef struct fuzz_target {
    const char *name;
    /* Adds valid inputs. The working folder is an empty one, for writers to use. */
    void (*seeds)(seed_list *list);
    /* Aborts if a promise is broken. True if the input was valid. */
    bool (*run)(hr_bytes input);
    /* Optional: mends the checksums of a changed file, so that what they guard is reached. */
    void (*seal)(const char *name, uint8_t *content, size_t size);
    /* Optional, for inputs that are no jobs: in place of changing one of a job's files. */
    size_t (*mutate)(uint8_t *input, size_t size, size_t capacity, hr_rng *rng);
    bool has_messages; /* some of its files are protobuf messages */
} fuzz_target;

/* Ends with NULL. */
extern const fuzz_target *const fuzz_targets[];

/* These two run the target in a temporary working folder, and leave that empty. */
seed_list fuzz_seeds(const fuzz_target *target);
bool fuzz_run(const fuzz_target *target, hr_bytes input);
void seed_list_free(seed_list *list);

static inline size_t seed_count(const seed_list *list)
{
    return HR_BUF_COUNT(list->inputs, hr_buf);
}

static inline hr_bytes seed_at(const seed_list *list, size_t index)
{
    const hr_buf *input = &HR_BUF_ITEMS(list->inputs, hr_buf)[index];
    return (hr_bytes){input->data, input->size};
}

/* ---- For targets ---- */

#define LITERAL(text) ((hr_bytes){(const uint8_t *)(text), sizeof(text) - 1})

/* Starts the next input, with these bytes or options. */
void seed_bytes(seed_list *list, hr_bytes input);
HR_PRINTF(2, 3) void seed_job(seed_list *list, const char *format, ...);
/* These add a file to it; the second, one that lies in the working folder. */
void seed_file(seed_list *list, const char *name, hr_bytes content);
void seed_written(seed_list *list, const char *name);
/* A whole job of one text file. */
void seed_text(seed_list *list, const char *name, const char *chain, const char *text);

void write_file(const char *name, hr_bytes content);
/* Makes the job's files. False if their names clash. */
bool job_write(const fuzz_job *given);
/* With small limits, on one thread. NULL if an option is refused. */
hr_options *job_options(const fuzz_job *given);
/* Writes what the reader of the options `lines` gives to a container. */
void pack(const char *lines, const char *path, const char *format);

/* What a reader came to. */
typedef struct outcome {
    hr_error end; /* HR_OK if it gave more batches than are looked at */
    uint64_t hash;
    int batches;
} outcome;

/* Opens a reader, and checks the batches of its next epoch. */
outcome read_options(hr_reader_options options);
outcome read_on(hr_reader *reader);
/* Requires that the job gives the same with plain C kernels, unfused and from mappings. */
outcome read_both_ways(const fuzz_job *given);
/* The `run` of jobs whose files are changed: small files never exhaust memory. */
bool run_job(hr_bytes input);

HR_PRINTF(1, 2) _Noreturn void broken(const char *format, ...);
#define require(condition, ...) ((condition) ? (void)0 : broken(__VA_ARGS__))

/* Changes a file as a protobuf message if it is one, and otherwise as bytes. */
size_t change_message(uint8_t *data, size_t size, size_t capacity, hr_rng *rng);
/* libFuzzer's own changes. Where it is not linked, nothing calls this. */
__attribute__((weak)) size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);
