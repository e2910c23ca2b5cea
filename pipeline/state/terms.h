/* The text of a state: a position, and the terms under which it means the same to another reader.
 *
 * Version 1 is "headrace-state 1", then " name=number" for each number that is not 0, then "
 * check=" and the XXH3 of all before it. Numbers are decimal. Version 2 adds `contents` and
 * `reader`, and is written only for data of which version 1 would not notice that files have
 * swapped places. It also adds `corrections`, and is written wherever there are some: a state
 * without them may be the first release's. Version 3 adds `stratify` and `indices`, each a hash of
 * a list of records, and `edition` and `commit` for data on the Hub. It is written only with one
 * of them. Version 4 adds `pack`, `pack_window`, `pack_overlong` and `pad_values`, and is written
 * only with `pack`. With whole documents, a position is a window's start and the rows `used`.
 *
 * Version 4 is also written with `batch_seconds`, and where each rank has a position of its own.
 * The state is then that of so many `ranks` from `rank` on, which are virtual if there are
 * `virtual_ranks`, after so many `steps` of `epoch`. Each has so many `positions`, which follow the
 * terms as " at=". Semicolons part the positions, and commas their numbers, which are the terms
 * from `epoch` to `window_records`, less the zeros at the end.
 *
 * A mixture whose sources are read apart has `source_chains`, and perhaps `weights_by`. A rank's
 * first position is then among its draws, and one in each source follows (queues/mix/draw.h). */
#pragma once

#include "core/base/buf.h"
#include "core/tensor/stage.h"
#include "pipeline/options/reader_options.h"

/* Frozen: saved states depend on the names, order and values of the terms. terms.c has the kinds.
 */
#define HR_STATE_TERMS(X)                         \
    X(epoch, POSITION, NULL)                      \
    X(passes, POSITION, NULL)                     \
    X(records, POSITION, NULL)                    \
    X(emitted, POSITION, NULL)                    \
    X(used, POSITION, NULL)                       \
    X(steps, POSITION, NULL)                      \
    X(window_block, POSITION, NULL)               \
    X(window_row, POSITION, NULL)                 \
    X(window_records, POSITION, NULL)             \
    X(rank, POSITION, NULL)                       \
    X(ranks, POSITION, NULL)                      \
    X(corrections, POSITION, NULL)                \
    X(files, NUMBER, NULL)                        \
    X(data, HASH, NULL)                           \
    X(edition, EDITION, NULL)                     \
    X(commit, EDITION, NULL)                      \
    X(contents, HASH, NULL)                       \
    X(reader, HASH, NULL)                         \
    X(format, HASH, NULL)                         \
    X(names, HASH, NULL)                          \
    X(weights, HASH, NULL)                        \
    X(weights_by, HASH, NULL)                     \
    X(source_chains, HASH, NULL)                  \
    X(classes, HASH, NULL)                        \
    X(parser_chain, HASH, NULL)                   \
    X(seed, NUMBER, NULL)                         \
    X(shuffle_mode, CHOICE, "none|global|buffer") \
    X(buffer_size, NUMBER, NULL)                  \
    X(buffer_bytes, NUMBER, NULL)                 \
    X(split, HASH, NULL)                          \
    X(stratify, HASH, NULL)                       \
    X(indices, HASH, NULL)                        \
    X(limit, NUMBER, NULL)                        \
    X(batch_size, NUMBER, NULL)                   \
    X(global_batch_size, NUMBER, NULL)            \
    X(world_size, NUMBER, NULL)                   \
    X(virtual_ranks, NUMBER, NULL)                \
    X(last_batch, CHOICE, "keep|drop|pad|short")  \
    X(refill, CHOICE, "false|true")               \
    X(steps_per_epoch, NUMBER, NULL)              \
    X(bucket_by, HASH, NULL)                      \
    X(bucket_size, NUMBER, NULL)                  \
    X(batch_tokens, NUMBER, NULL)                 \
    X(pack_length, NUMBER, NULL)                  \
    X(pack, CHOICE, "none|cut|whole")             \
    X(pack_window, NUMBER, NULL)                  \
    X(pack_overlong, CHOICE, HR_OVERLONG_CHOICES) \
    X(pad_values, HASH, NULL)                     \
    X(encoding, HASH, NULL)                       \
    X(batch_seconds, HASH, NULL)                  \
    X(positions, NUMBER, NULL)                    \
    X(blocks, NUMBER, NULL)

#define HR_STATE_MEMBER(name, kind, choices) uint64_t name;
typedef struct hr_state_terms {
    HR_STATE_TERMS(HR_STATE_MEMBER)
} hr_state_terms;

/* Replaces `text`. `list` has `ranks` times `positions`, which may be none. */
hr_status hr_state_print(hr_state_terms terms, const hr_position *list, hr_buf *text,
                         hr_error *err);
/* Appends the list to a buffer of hr_position, perhaps in part if it fails. */
hr_status hr_state_parse(const char *text, hr_state_terms *terms, hr_buf *list, hr_error *err);
/* HR_EINVAL names the differences, and says what to do about them. */
hr_status hr_state_compare(hr_state_terms *saved, hr_state_terms *own, hr_error *err);
