#include "pipeline/state/terms.h"

#include "core/step/measure.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

/* Frozen: saved states depend on these two. */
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

#define AS_TERM(name, kind, choices) {#name, offsetof(hr_state_terms, name), kind, choices},
static const struct term {
    const char *name;
    size_t offset;
    term_kind kind;
    const char *choices;
} terms[] = {HR_STATE_TERMS(AS_TERM)};

static uint64_t *value_of(hr_state_terms *from, const struct term *term)
{
    return (uint64_t *)((char *)from + term->offset);
}

/* Frozen: the numbers of a position in a list. */
static const size_t listed[] = {
    offsetof(hr_position, epoch),         offsetof(hr_position, passes),
    offsetof(hr_position, records),       offsetof(hr_position, emitted),
    offsetof(hr_position, used),          offsetof(hr_position, steps),
    offsetof(hr_position, window_block),  offsetof(hr_position, window_row),
    offsetof(hr_position, window_records)};

static int64_t *number_of(hr_position *position, size_t which)
{
    return (int64_t *)((char *)position + listed[which]);
}

/* ---- Writing ---- */

/* The oldest that has all of its terms. */
static int version_of(const hr_state_terms *own)
{
    if (own->pack || own->ranks || own->batch_seconds) return 4;
    if (own->indices || own->stratify || own->edition) return 3;
    return own->contents || own->corrections ? 2 : 1;
}

static bool print_position(hr_buf *text, const char *lead, hr_position position)
{
    size_t count = HR_COUNT(listed);
    while (count > 1 && !*number_of(&position, count - 1)) count--;
    bool made = true;
    for (size_t i = 0; made && i < count; i++)
        made = hr_buf_printf(text, "%s%" PRId64, i ? "," : lead, *number_of(&position, i));
    return made;
}

hr_status hr_state_print(hr_state_terms own, const hr_position *list, hr_buf *text, hr_error *err)
{
    text->size = 0;
    bool made = hr_buf_printf(text, MAGIC "%d", version_of(&own));
    for (const struct term *term = terms; made && term < terms + HR_COUNT(terms); term++)
        if (*value_of(&own, term))
            made = hr_buf_printf(text, " %s=%" PRIu64, term->name, *value_of(&own, term));
    for (uint64_t i = 0; made && i < own.ranks * own.positions; i++)
        made = print_position(text, i ? ";" : " at=", list[i]);
    if (made)
        made =
            hr_buf_printf(text, " check=%" PRIu64, (uint64_t)XXH3_64bits(text->data, text->size));
    return made ? HR_OK : hr_no_memory(err);
}

/* ---- Reading ---- */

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

static bool take_position(const char **at, const char *lead, hr_position *position)
{
    size_t count = 0;
    for (uint64_t number; count < HR_COUNT(listed) && take(at, count ? "," : lead, &number);) {
        if (number >= MOST_COUNT) return false;
        *number_of(position, count++) = (int64_t)number;
    }
    return count && position->window_records <= position->records;
}

/* The text's length bounds the list, whatever the terms claim. */
static hr_status take_list(const char **at, const hr_state_terms *saved, hr_buf *list, bool *valid,
                           hr_error *err)
{
    uint64_t count;
    *valid = !__builtin_mul_overflow(saved->ranks, saved->positions, &count) && count;
    for (uint64_t i = 0; *valid && i < count; i++) {
        hr_position position = {0};
        *valid = take_position(at, i ? ";" : " at=", &position);
        if (!hr_buf_append(list, &position, sizeof position)) return hr_no_memory(err);
    }
    return HR_OK;
}

hr_status hr_state_parse(const char *text, hr_state_terms *saved, hr_buf *list, hr_error *err)
{
    *saved = (hr_state_terms){0};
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
    hr_status rc = valid && (saved->ranks || saved->positions)
                       ? take_list(&at, saved, list, &valid, err)
                       : HR_OK;
    if (rc) return rc;
    uint64_t expected = XXH3_64bits(start, (size_t)(at - start));
    if (!valid || !take(&at, " check=", &check) || check != expected || at[strspn(at, " \t\r\n")] ||
        saved->window_records > saved->records)
        return hr_fail(err, HR_EINVAL, "the state is cut off or damaged");
    return HR_OK;
}

/* ---- Comparing ---- */

static void append_value(hr_error *err, const struct term *term, uint64_t value)
{
    const char *choice = term->choices;
    for (uint64_t i = 0; choice && i < value; i++) {
        choice = strchr(choice, '|');
        if (choice) choice++;
    }
    if (choice)
        hr_error_append(err, "%.*s", (int)strcspn(choice, "|"), choice);
    else if (value || term->offset == offsetof(hr_state_terms, seed))
        hr_error_append(err, "%" PRIu64, value);
    else
        hr_error_append(err, "none");
}

/* Whether the reader was given no world size, where one would make it go by position. */
static bool lacks_world_size(const hr_state_terms *of)
{
    return of->batch_size && !of->refill && !of->bucket_size && !of->pack_length;
}

/* How a run would have had to start. Virtual ranks go with neither budgets nor buckets. */
static const char *remedy_for_world_size(const hr_state_terms *saved)
{
    if (saved->batch_seconds)
        return "batch_seconds is a budget for each rank, so this run goes on only at its world "
               "size; start one that may change with bucket_by=" HR_DURATION
               " and batch_size instead, and without steps_per_epoch or refill";
    if (saved->bucket_size)
        return "each rank has a budget or buckets of its own, so this run goes on only at its "
               "world size; start one that may change with virtual_ranks, and with neither "
               "batch_tokens nor bucket_by";
    /* Only batches that go by position have a global size. */
    if (saved->ranks || !saved->global_batch_size)
        return "to go on at another world size, train with virtual_ranks";
    return "to go on at another world size, train with shuffle_mode=global or virtual_ranks";
}

static void advise_on_ranks(const hr_state_terms *saved, const hr_state_terms *own, hr_error *err)
{
    if (saved->global_batch_size && lacks_world_size(own))
        hr_error_append(err, " (a reader without world_size makes other batches; to go on in one "
                             "process, give rank=0 and world_size=1)");
    if (own->global_batch_size && lacks_world_size(saved))
        hr_error_append(err, " (it was saved without world_size, and goes on only so; start a run "
                             "that may grow with rank=0 and world_size=1)");
    /* A state with a global batch size and no world size fits any, so the cause lies elsewhere. */
    bool fits_any = saved->global_batch_size && !saved->world_size;
    if (saved->world_size != own->world_size && !fits_any)
        hr_error_append(err, " (%s)", remedy_for_world_size(saved));
}

static void advise_on_virtual_ranks(const hr_state_terms *saved, const hr_state_terms *own,
                                    hr_error *err)
{
    if (saved->virtual_ranks != own->virtual_ranks)
        hr_error_append(err, " (a run keeps the virtual_ranks that it began with)");
    else if (saved->global_batch_size != own->global_batch_size)
        hr_error_append(err, " (batch_size times world_size must stay the same)");
}

hr_status hr_state_compare(hr_state_terms *saved, hr_state_terms *own, hr_error *err)
{
    int differences = 0;
    for (const struct term *term = terms; term < terms + HR_COUNT(terms); term++) {
        uint64_t there = *value_of(saved, term), here = *value_of(own, term);
        /* The last two follow from the terms before them. */
        if (term->kind == POSITION || term->kind == EDITION || there == here ||
            (differences && term->offset >= offsetof(hr_state_terms, positions)))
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
    if (saved->source_chains && own->source_chains && saved->source_chains != own->source_chains)
        hr_error_append(err,
                        " (source_chains includes a parser_chain that runs before the mixing)");
    /* A local copy has no edition, and is judged by the other terms. */
    if (saved->edition && own->edition && saved->edition != own->edition) {
        if (!differences++) hr_error_set(err, HR_EINVAL, "the state is of other data");
        if (saved->commit && saved->commit != own->commit)
            hr_error_append(err,
                            " (it was saved at the commit that starts with %016" PRIx64
                            "; name that in full, as in NAME@COMMIT)",
                            saved->commit);
    }
    if (saved->virtual_ranks || own->virtual_ranks)
        advise_on_virtual_ranks(saved, own, err);
    else
        advise_on_ranks(saved, own, err);
    return differences ? HR_EINVAL : HR_OK;
}
