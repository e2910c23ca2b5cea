/* The states of all ranks as one. */
#include "pipeline/state/terms.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct part {
    hr_state_terms terms;
    size_t number; /* among the caller's states */
    size_t start;  /* of its positions, among those of all */
} part;

static const char *kind_of_rank(const hr_state_terms *terms)
{
    return terms->virtual_ranks ? "virtual rank" : "rank";
}

static hr_status check_alike(part *first, part *other, hr_error *err)
{
    const hr_state_terms *there = &other->terms, *here = &first->terms;
    if (hr_state_compare(&other->terms, &first->terms, err)) {
        hr_error_prefix(err, "state %zu, held against state 0", other->number);
        return HR_EINVAL;
    }
    if (!here->ranks)
        return hr_fail(err, HR_EINVAL,
                       "these states are of a reader without virtual_ranks, so they need no "
                       "joining: any one of them restores every rank");
    if (there->epoch == here->epoch && there->steps == here->steps) return HR_OK;
    return hr_fail(err, HR_EINVAL,
                   "state %zu is of step %" PRIu64 " of epoch %" PRIu64
                   ", and state 0 of step %" PRIu64 " of epoch %" PRIu64
                   "; all ranks must save after the same step",
                   other->number, there->steps, there->epoch, here->steps, here->epoch);
}

static hr_status parse_all(const char *const *states, size_t count, part *parts, hr_buf *positions,
                           hr_error *err)
{
    for (size_t i = 0; i < count; i++) {
        parts[i] = (part){.number = i, .start = HR_BUF_COUNT(*positions, hr_position)};
        hr_status rc = hr_state_parse(states[i] ? states[i] : "", &parts[i].terms, positions, err);
        if (rc) hr_error_prefix(err, "state %zu", i);
        if (!rc) rc = check_alike(parts, &parts[i], err);
        if (rc) return rc;
    }
    return HR_OK;
}

static int compare_ranks(const void *a, const void *b)
{
    const part *one = a, *other = b;
    if (one->terms.rank != other->terms.rank) return one->terms.rank < other->terms.rank ? -1 : 1;
    return (one->number > other->number) - (one->number < other->number);
}

static hr_status refuse_gap(const hr_state_terms *terms, uint64_t rank, uint64_t total,
                            hr_error *err)
{
    return hr_fail(err, HR_EINVAL,
                   "no state has %s %" PRIu64 " of %" PRIu64 "; give the state of every rank",
                   kind_of_rank(terms), rank, total);
}

/* The parts are sorted. `joined` gets their terms. */
static hr_status line_up(const part *parts, size_t count, const hr_position *positions,
                         hr_state_terms *joined, hr_buf *list, hr_error *err)
{
    *joined = parts->terms;
    joined->ranks = 0;
    uint64_t total = HR_MAX(joined->virtual_ranks, joined->world_size);
    for (size_t i = 0; i < count; i++) {
        const hr_state_terms *terms = &parts[i].terms;
        if (terms->rank > joined->ranks) return refuse_gap(terms, joined->ranks, total, err);
        if (terms->rank < joined->ranks)
            return hr_fail(err, HR_EINVAL,
                           "the states %zu and %zu both have %s %" PRIu64
                           "; give the state of each rank once",
                           parts[i - 1].number, parts[i].number, kind_of_rank(terms), terms->rank);
        if (!hr_buf_append(list, positions + parts[i].start,
                           terms->ranks * terms->positions * sizeof *positions))
            return hr_no_memory(err);
        joined->ranks += terms->ranks;
        /* Which ones a rank has met depends on its records. */
        joined->corrections |= terms->corrections;
    }
    return joined->ranks < total ? refuse_gap(joined, joined->ranks, total, err) : HR_OK;
}

hr_status hr_state_join(const char *const *states, size_t count, char *joined, size_t size,
                        hr_error *err)
{
    if (!count) return hr_fail(err, HR_EINVAL, "there is no state to join");
    part *parts = hr_calloc(count, sizeof *parts);
    if (!parts) return hr_no_memory(err);
    hr_buf positions = {0}, list = {0}, text = {0};
    hr_state_terms terms;
    hr_status rc = parse_all(states, count, parts, &positions, err);
    if (!rc) {
        qsort(parts, count, sizeof *parts, compare_ranks);
        rc = line_up(parts, count, HR_BUF_ITEMS(positions, hr_position), &terms, &list, err);
    }
    if (!rc) rc = hr_state_print(terms, HR_BUF_ITEMS(list, hr_position), &text, err);
    if (!rc && text.size >= size)
        rc = hr_fail(err, HR_EINVAL, "the joined state needs %zu bytes, not %zu", text.size + 1,
                     size);
    if (!rc) memcpy(joined, text.data, text.size + 1);
    hr_buf_free(&text);
    hr_buf_free(&list);
    hr_buf_free(&positions);
    hr_free(parts);
    return rc;
}
