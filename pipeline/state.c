#include "pipeline/state.h"

#include "pipeline/builtin/lookup.h"
#include "pipeline/open/identity.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

/* Frozen: saved states depend on these two, and on the names, order and values of the terms. */
#define MAGIC "headrace-state "
#define VERSION 4
/* Sums of two counts below this cannot overflow. */
#define MOST_COUNT ((uint64_t)1 << 62)

typedef enum term_kind {
    POSITION, /* part of the position */
    EDITION,  /* compared only if both have it */
    NUMBER,   /* must be equal, like the two below */
    CHOICE,
    HASH
} term_kind;

#define TERMS(X)                                         \
    X(epoch, POSITION, NULL)                             \
    X(passes, POSITION, NULL)                            \
    X(records, POSITION, NULL)                           \
    X(emitted, POSITION, NULL)                           \
    X(used, POSITION, NULL)                              \
    X(steps, POSITION, NULL)                             \
    X(window_block, POSITION, NULL)                      \
    X(window_row, POSITION, NULL)                        \
    X(window_records, POSITION, NULL)                    \
    X(rank, POSITION, NULL)                              \
    X(corrections, POSITION, NULL)                       \
    X(files, NUMBER, NULL)                               \
    X(data, HASH, NULL)                                  \
    X(edition, EDITION, NULL)                            \
    X(commit, EDITION, NULL)                             \
    X(contents, HASH, NULL)                              \
    X(reader, HASH, NULL)                                \
    X(format, HASH, NULL)                                \
    X(names, HASH, NULL)                                 \
    X(weights, HASH, NULL)                               \
    X(classes, HASH, NULL)                               \
    X(parser_chain, HASH, NULL)                          \
    X(seed, NUMBER, NULL)                                \
    X(shuffle_mode, CHOICE, "none|global|buffer")        \
    X(buffer_size, NUMBER, NULL)                         \
    X(buffer_bytes, NUMBER, NULL)                        \
    X(split, HASH, NULL)                                 \
    X(stratify, HASH, NULL)                              \
    X(indices, HASH, NULL)                               \
    X(limit, NUMBER, NULL)                               \
    X(batch_size, NUMBER, NULL)                          \
    X(global_batch_size, NUMBER, NULL)                   \
    X(world_size, NUMBER, NULL)                          \
    X(last_batch, CHOICE, "keep|drop|pad|short")         \
    X(refill, CHOICE, "false|true")                      \
    X(steps_per_epoch, NUMBER, NULL)                     \
    X(bucket_by, HASH, NULL)                             \
    X(bucket_size, NUMBER, NULL)                         \
    X(batch_tokens, NUMBER, NULL)                        \
    X(pack_length, NUMBER, NULL)                         \
    X(pack, CHOICE, "none|cut|whole")                    \
    X(pack_window, NUMBER, NULL)                         \
    X(pack_overlong, CHOICE, "split|truncate|drop|fail") \
    X(pad_values, HASH, NULL)                            \
    X(encoding, HASH, NULL)                              \
    X(blocks, NUMBER, NULL)

#define AS_MEMBER(name, kind, choices) uint64_t name;
typedef struct state {
    TERMS(AS_MEMBER)
} state;

#define AS_TERM(name, kind, choices) {#name, offsetof(state, name), kind, choices},
static const struct term {
    const char *name;
    size_t offset;
    term_kind kind;
    const char *choices;
} terms[] = {TERMS(AS_TERM)};

static uint64_t *value_of(state *from, const struct term *term)
{
    return (uint64_t *)((char *)from + term->offset);
}

static void describe_order(const hr_selection *selection, state *own)
{
    const hr_split *split = &selection->split;
    own->seed = selection->seed;
    own->shuffle_mode = selection->shuffle;
    if (selection->shuffle == HR_SHUFFLE_BUFFER) {
        own->buffer_size = (uint64_t)selection->buffer_size;
        own->buffer_bytes = (uint64_t)selection->buffer_bytes;
    }
    if (split->given) own->split = selection->split_seed;
    for (size_t i = 0; i < split->part_count; i++) {
        hr_split_part part = split->parts[i];
        own->split = hr_key(hr_key(own->split, (uint64_t)part.from), (uint64_t)part.to);
    }
    if (selection->stratified)
        own->stratify = selection->indices.hash;
    else
        own->indices = selection->indices.hash;
    for (size_t i = 0; i < selection->mixture.count; i++)
        own->weights = hr_key(own->weights, selection->mixture.sources[i].part);
    own->limit = (uint64_t)selection->given_limit;
    /* A window is found by its first block. */
    if (!hr_is_computed(selection) && selection->source->access == HR_BLOCKS)
        own->blocks = (uint64_t)selection->source->parts;
    if (selection->shard.by) {
        own->rank = (uint64_t)selection->shard.rank;
        own->world_size = (uint64_t)selection->shard.ranks;
    }
}

static void describe_batching(const hr_batching *batching, int64_t shards, state *own)
{
    if (batching->by_position)
        own->global_batch_size =
            (uint64_t)(batching->batch_size * HR_MAX(batching->stride, shards));
    else
        own->batch_size = (uint64_t)batching->batch_size;
    /* Shards are padded under both keep and pad. */
    bool as_keep = batching->by_position && batching->last_batch == HR_LAST_PAD;
    own->last_batch = as_keep ? HR_LAST_KEEP : batching->last_batch;
    own->refill = batching->refills;
    own->steps_per_epoch = batching->cuts_epochs ? (uint64_t)batching->steps : 0;
    own->bucket_by = (uint64_t)batching->length_column;
    own->bucket_size = (uint64_t)batching->bucket_size;
    own->batch_tokens = (uint64_t)batching->batch_tokens;
    own->pack_length = (uint64_t)batching->pack_length;
    own->pack = batching->pack;
    own->pack_window = (uint64_t)batching->pack_window;
    own->pack_overlong = batching->overlong;
    own->pad_values = batching->pad_values;
}

static hr_status describe(hr_state_keeper *keeper, state *own, hr_error *err)
{
    const hr_source_plan *plan = keeper->sources;
    hr_status rc = keeper->knows_data ? HR_OK : hr_data_fingerprint(plan, &keeper->data, err);
    if (rc) return rc;
    if (!keeper->knows_data) {
        keeper->data_has_gaps = hr_data_fingerprint_has_gaps(plan, keeper->selection->source);
        keeper->edition = hr_data_edition(plan);
    }
    own->edition = keeper->edition.content;
    own->commit = keeper->edition.commit;
    keeper->knows_data = true;
    own->files = (uint64_t)keeper->selection->source->files;
    /* A source that the program supplies has no files to be known by. */
    const char *identity = keeper->selection->source->identity;
    own->data = keeper->data ^ (identity ? hr_texts_fingerprint((hr_strings){&identity, 1}) : 0);
    own->format = hr_formats_fingerprint(plan->formats);
    own->names = hr_texts_fingerprint(plan->names);
    own->classes = hr_texts_fingerprint(plan->settings->classes);
    const char *encoding = plan->settings->encoding;
    own->encoding = hr_texts_fingerprint((hr_strings){&encoding, encoding != NULL});
    own->parser_chain = hr_steps_fingerprint(plan->steps, keeper->binder);
    describe_order(keeper->selection, own);
    describe_batching(keeper->batching, keeper->selection->shard.ranks, own);
    return HR_OK;
}

/* The terms of version 2. */
static hr_status describe_contents(hr_state_keeper *keeper, state *own, hr_error *err)
{
    own->contents = keeper->contents;
    hr_status rc = own->contents
                       ? HR_OK
                       : hr_contents_fingerprint(keeper->sources, keeper->selection->source,
                                                 &own->contents, err);
    if (!rc) keeper->contents = own->contents;
    own->reader = hr_texts_fingerprint((hr_strings){&keeper->format, 1});
    return rc;
}

/* The oldest that has all of its terms. */
static int version_of(const state *own)
{
    if (own->pack) return 4;
    if (own->indices || own->stratify || own->edition) return 3;
    return own->contents || own->corrections ? 2 : 1;
}

/* Those that leave files out are not named where the state may have to equal the first release's.
 * That had no reader that stands in. */
static uint64_t corrections_to_name(const hr_state_keeper *keeper)
{
    uint64_t made = hr_corrections_made(keeper->sources->settings->corrections);
    const hr_format *format = hr_format_named(keeper->format);
    return format && format->stands_in_for ? made : made & ~(uint64_t)HR_CORRECTS_FILES;
}

const char *hr_state_write(hr_state_keeper *keeper, const hr_position *position, hr_error *err)
{
    state own = {.epoch = (uint64_t)position->epoch,
                 .passes = (uint64_t)position->passes,
                 .records = (uint64_t)position->records,
                 .emitted = (uint64_t)position->emitted,
                 .used = (uint64_t)position->used,
                 .steps = (uint64_t)position->steps,
                 .window_block = (uint64_t)position->window_block,
                 .window_row = (uint64_t)position->window_row,
                 .window_records = (uint64_t)position->window_records};
    own.corrections = corrections_to_name(keeper);
    if (describe(keeper, &own, err)) return NULL;
    if (keeper->data_has_gaps && describe_contents(keeper, &own, err)) return NULL;
    char *text = keeper->text;
    size_t room = sizeof keeper->text;
    size_t used = (size_t)snprintf(text, room, MAGIC "%d", version_of(&own));
    for (const struct term *term = terms; term < terms + HR_COUNT(terms); term++)
        if (*value_of(&own, term))
            used += (size_t)snprintf(text + used, room - used, " %s=%" PRIu64, term->name,
                                     *value_of(&own, term));
    snprintf(text + used, room - used, " check=%" PRIu64, (uint64_t)XXH3_64bits(text, used));
    return text;
}

/* Reads `word` and the digits after it, or leaves `*at` where it is. */
static bool take(const char **at, const char *word, uint64_t *number)
{
    if (strncmp(*at, word, strlen(word)) != 0) return false;
    const char *digits = *at + strlen(word), *end = digits;
    for (*number = 0; *end >= '0' && *end <= '9'; end++)
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, *end - '0', number))
            return false;
    if (end > digits) *at = end;
    return end > digits;
}

static hr_status parse(const char *text, state *saved, hr_error *err)
{
    const char *start = text + strspn(text, " \t\r\n"), *at = start;
    uint64_t version, check;
    if (!take(&at, MAGIC, &version))
        return hr_fail(err, HR_EINVAL, "%s is no state of a reader",
                       hr_quote(text, strnlen(text, 200)).text);
    if (!version || version > VERSION)
        return hr_fail(err, HR_EINVAL,
                       "the state has version %" PRIu64 ", and headrace %s reads up to version %d",
                       version, hr_version(), VERSION);
    bool valid = true;
    for (const struct term *term = terms; term < terms + HR_COUNT(terms); term++) {
        char word[32];
        snprintf(word, sizeof word, " %s=", term->name);
        take(&at, word, value_of(saved, term));
        valid &= term->kind != POSITION || *value_of(saved, term) < MOST_COUNT;
    }
    uint64_t expected = XXH3_64bits(start, (size_t)(at - start));
    if (!valid || !take(&at, " check=", &check) || check != expected || at[strspn(at, " \t\r\n")] ||
        saved->window_records > saved->records)
        return hr_fail(err, HR_EINVAL, "the state is cut off or damaged");
    return HR_OK;
}

static void append_value(hr_error *err, const struct term *term, uint64_t value)
{
    const char *choice = term->choices;
    for (uint64_t i = 0; choice && i < value; i++) {
        choice = strchr(choice, '|');
        if (choice) choice++;
    }
    if (choice)
        hr_error_append(err, "%.*s", (int)strcspn(choice, "|"), choice);
    else if (value || term->offset == offsetof(state, seed))
        hr_error_append(err, "%" PRIu64, value);
    else
        hr_error_append(err, "none");
}

/* Whether the reader was given no world size, where one would make it go by position. */
static bool lacks_world_size(const state *of)
{
    return of->batch_size && !of->refill && !of->bucket_size && !of->pack_length;
}

static hr_status compare(state *saved, state *own, hr_error *err)
{
    int differences = 0;
    for (const struct term *term = terms; term < terms + HR_COUNT(terms); term++) {
        uint64_t there = *value_of(saved, term), here = *value_of(own, term);
        /* The blocks follow from the terms before them. */
        if (term->kind == POSITION || term->kind == EDITION || there == here ||
            (differences && term->offset == offsetof(state, blocks)))
            continue;
        if (!differences) hr_error_set(err, HR_EINVAL, "the state is of another reader:");
        differences++;
        hr_error_append(err, "%s %s ", differences > 1 ? ";" : "", term->name);
        hr_error_append(err, "%s", term->kind == HASH ? "differs" : "is ");
        if (term->kind == HASH) continue;
        append_value(err, term, there);
        hr_error_append(err, " there and ");
        append_value(err, term, here);
        hr_error_append(err, " here");
    }
    if (saved->stratify && own->stratify && saved->stratify != own->stratify)
        hr_error_append(err, " (its records follow from split, split_seed and the labels)");
    /* A local copy has no edition, and is judged by the other terms. */
    if (saved->edition && own->edition && saved->edition != own->edition) {
        if (!differences++) hr_error_set(err, HR_EINVAL, "the state is of other data");
        if (saved->commit && saved->commit != own->commit)
            hr_error_append(err,
                            " (it was saved at the commit that starts with %016" PRIx64
                            "; name that in full, as in NAME@COMMIT)",
                            saved->commit);
    }
    if (saved->global_batch_size && lacks_world_size(own))
        hr_error_append(err, " (a reader without world_size makes other batches; to go on in one "
                             "process, give rank=0 and world_size=1)");
    if (own->global_batch_size && lacks_world_size(saved))
        hr_error_append(err, " (it was saved without world_size, and goes on only so; start a run "
                             "that may grow with rank=0 and world_size=1)");
    if (saved->world_size != own->world_size)
        hr_error_append(err, " (to go on at another world size, train with shuffle_mode=global)");
    return differences ? HR_EINVAL : HR_OK;
}

/* As compare(), for a state and a reader that may differ in their corrections. */
static hr_status accept(const hr_state_keeper *keeper, state *saved, state *own, hr_error *err)
{
    hr_corrections *corrections = keeper->sources->settings->corrections;
    if (corrections->withheld && saved->corrections)
        return hr_fail(err, HR_EINVAL, "the state is of corrected data; leave out compat_level");
    hr_status rc = compare(saved, own, err);
    if (rc) {
        /* A state that names a correction is not of the first release's stream. */
        uint64_t unknown = saved->corrections ? 0 : keeper->corrected_at_open;
        if (unknown && (saved->files != own->files || saved->data != own->data ||
                        saved->blocks != own->blocks)) {
            hr_error_append(err, "; ");
            hr_corrections_advise(unknown, err);
        }
        return rc;
    }
    corrections->unknown_to_state = ~(saved->corrections | HR_CORRECTS_FILES);
    hr_corrections_note_state(corrections, keeper->corrected_at_open);
    /* The next state needs them, even if this reader has not met their cause by then. */
    hr_correct(corrections, saved->corrections);
    return HR_OK;
}

hr_status hr_state_read(hr_state_keeper *keeper, const char *text, hr_position *position,
                        hr_error *err)
{
    const hr_batching *batching = keeper->batching;
    state saved = {0}, own = {0};
    hr_status rc = parse(text, &saved, err);
    if (!rc) rc = describe(keeper, &own, err);
    if (!rc && saved.contents && saved.data == own.data && saved.files == own.files)
        rc = describe_contents(keeper, &own, err);
    else
        saved.contents = saved.reader = 0;
    if (!rc) rc = accept(keeper, &saved, &own, err);
    if (rc) return rc;
    hr_position there = {.epoch = (int64_t)saved.epoch,
                         .passes = (int64_t)saved.passes,
                         .records = (int64_t)saved.records,
                         .emitted = (int64_t)saved.emitted,
                         .used = (int64_t)saved.used,
                         .steps = (int64_t)saved.steps,
                         .window_block = (int64_t)saved.window_block,
                         .window_row = (int64_t)saved.window_row,
                         .window_records = (int64_t)saved.window_records};
    *position = hr_position_to_resume(batching, there, saved.rank == own.rank);
    return HR_OK;
}
