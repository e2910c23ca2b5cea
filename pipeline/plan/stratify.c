/* Frozen: all of the numbering, the keys and the rounding here decide which records a split has. */
#include "pipeline/plan/stratify.h"

#include "core/base/string_table.h"
#include "pipeline/lookup/collect.h"

#include <inttypes.h>

#define OFFSET_BITS 16

typedef struct stratum {
    int64_t records;
    int64_t seen; /* of those, while they are chosen */
} stratum;

/* Classes are numbered as they are met, so the names and numbers of the labels do not matter. */
typedef struct strata {
    const hr_tensor *labels;
    int64_t records;
    hr_string_table numbers;
    hr_buf items; /* of stratum */
    hr_arena arena;
} strata;

static hr_bytes label_of(const strata *all, int64_t index)
{
    const hr_tensor *labels = all->labels;
    int64_t from = index, to = index + 1;
    for (int level = 0; level < labels->lod_levels; level++) {
        from = labels->lod[level].items[from];
        to = labels->lod[level].items[to];
    }
    size_t step = 0;
    (void)hr_shape_bytes(labels->dtype, labels->shape + 1, labels->rank - 1, &step);
    if (from == to || !step) return hr_text_bytes("");
    return (hr_bytes){(const uint8_t *)labels->data + (size_t)from * step,
                      (size_t)(to - from) * step};
}

static bool count_classes(strata *all)
{
    for (int64_t index = 0; index < all->records; index++) {
        int64_t number = hr_string_table_intern(&all->numbers, &all->arena, label_of(all, index));
        if (number < 0) return false;
        bool is_new = (size_t)number == HR_BUF_COUNT(all->items, stratum);
        if (is_new && !hr_buf_append(&all->items, &(stratum){0}, sizeof(stratum))) return false;
        HR_BUF_ITEMS(all->items, stratum)[number].records++;
    }
    return true;
}

/* Were all classes rounded alike, a small part would get no record of any small class. So each is
 * rounded with an offset of its own. These step through (0, 1) by the golden ratio, which spreads
 * them evenly, and keeps the sum near its share. */
static double rounding_offset(uint64_t key, int64_t number)
{
    uint64_t bits = (key + (uint64_t)number * HR_RNG_INCREMENT) >> (64 - OFFSET_BITS);
    return ((double)bits + 0.5) / (1 << OFFSET_BITS);
}

/* Whether the split takes the next record of a class. */
static bool takes_next(hr_shares shares, uint64_t key, int64_t number, stratum *own)
{
    hr_permutation order = hr_permutation_make(hr_key(key, (uint64_t)number), own->records);
    int64_t at = hr_permute(&order, own->seen++);
    double records = (double)own->records, offset = rounding_offset(key, number);
    for (size_t i = 0; i < shares.count; i++)
        if (at < (int64_t)(shares.items[i].to * records + offset))
            return at >= (int64_t)(shares.items[i].from * records + offset);
    return false;
}

static hr_status choose(strata *all, const hr_resolved_options *options, hr_arena *arena,
                        hr_index_list *list, hr_error *err)
{
    uint64_t key = hr_key(options->values.split_seed, HR_FOR_SPLIT);
    int64_t *items;
    hr_status rc = hr_index_list_room((size_t)all->records, arena, &items, err);
    if (rc) return rc;
    size_t count = 0;
    for (int64_t index = 0; index < all->records; index++) {
        int64_t number = hr_string_table_find(&all->numbers, label_of(all, index));
        stratum *own = &HR_BUF_ITEMS(all->items, stratum)[number];
        if (takes_next(options->split, key, number, own)) items[count++] = index;
    }
    return hr_index_list_make(items, count, arena, list, err);
}

static void note_if_no_classes(const strata *all, hr_notes *notes)
{
    if ((int64_t)all->numbers.count * 2 <= all->records) return;
    hr_note(notes,
            "stratify: `label` has %zu different values in %" PRId64
            " records, so it hardly has classes to share out; leave stratify out",
            all->numbers.count, all->records);
}

hr_status hr_stratify(const hr_resolved_options *options, const hr_chain *chain,
                      hr_selection *whole, hr_error *err)
{
    hr_batch *column;
    strata all = {0};
    hr_status rc = hr_collect_field(chain, "label", &column, err);
    if (!rc) {
        all.labels = column->tensors;
        all.records = column->size;
        rc = count_classes(&all) ? HR_OK : hr_no_memory(err);
    }
    if (!rc) rc = choose(&all, options, chain->request.origin->plan.arena, &whole->indices, err);
    if (!rc) note_if_no_classes(&all, options->settings->notes);
    hr_buf_free(&all.items);
    hr_arena_free(&all.arena);
    hr_batch_release(column);
    if (rc) {
        hr_error_prefix(err, "stratify");
        return rc;
    }
    whole->stratified = true;
    if (!hr_seeks_anyway(whole)) hr_index_list_begin_sifting(&whole->indices);
    return HR_OK;
}
