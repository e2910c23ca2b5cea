#include "parsers/tokenizer/regex/code_set.h"

/* Truth tables, with a bit for each of: in neither, in the first, in the second, in both. */
enum { EITHER = 0xE, BOTH = 0x8, ONE_OF = 0x6 };

static void append_edge(hr_code_set *set, uint32_t edge)
{
    if (!hr_buf_append(&set->edges, &edge, sizeof edge)) set->broken = true;
}

static void combine(hr_code_set *set, const uint32_t *others, size_t other_count, unsigned table)
{
    const uint32_t *own = HR_BUF_ITEMS(set->edges, uint32_t);
    size_t own_count = HR_BUF_COUNT(set->edges, uint32_t);
    hr_code_set result = {.broken = set->broken};
    bool is_inside = false;
    for (size_t i = 0, j = 0; !result.broken && (i < own_count || j < other_count);) {
        uint32_t a = i < own_count ? own[i] : UINT32_MAX;
        uint32_t b = j < other_count ? others[j] : UINT32_MAX;
        i += a <= b;
        j += b <= a;
        if ((table >> (i % 2 + j % 2 * 2) & 1) == is_inside) continue;
        is_inside = !is_inside;
        append_edge(&result, HR_MIN(a, b));
    }
    hr_code_set_free(set);
    *set = result;
}

static void absorb(hr_code_set *set, hr_code_set *other, unsigned table)
{
    set->broken |= other->broken;
    combine(set, HR_BUF_ITEMS(other->edges, uint32_t), HR_BUF_COUNT(other->edges, uint32_t), table);
    hr_code_set_free(other);
}

void hr_code_set_free(hr_code_set *set)
{
    hr_buf_free(&set->edges);
}

void hr_code_set_add_edges(hr_code_set *set, const uint32_t *edges, size_t count)
{
    combine(set, edges, count, EITHER);
}

void hr_code_set_add(hr_code_set *set, uint32_t first, uint32_t last)
{
    combine(set, (const uint32_t[]){first, last + 1}, 2, EITHER);
}

void hr_code_set_add_categories(hr_code_set *set, uint32_t categories)
{
    hr_code_set members = {0};
    bool is_inside = false;
    for (size_t i = 0; i < hr_category_run_count; i++) {
        if ((categories >> hr_category_runs[i].value & 1) == is_inside) continue;
        is_inside = !is_inside;
        append_edge(&members, hr_category_runs[i].first);
    }
    if (is_inside) append_edge(&members, HR_CODE_END);
    absorb(set, &members, EITHER);
}

void hr_code_set_unite(hr_code_set *set, hr_code_set *other)
{
    absorb(set, other, EITHER);
}

void hr_code_set_intersect(hr_code_set *set, hr_code_set *other)
{
    absorb(set, other, BOTH);
}

void hr_code_set_invert(hr_code_set *set)
{
    combine(set, (const uint32_t[]){0, HR_CODE_END}, 2, ONE_OF);
}

bool hr_code_set_has(const hr_code_set *set, uint32_t code)
{
    size_t low = 0, high = HR_BUF_COUNT(set->edges, uint32_t);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (HR_BUF_ITEMS(set->edges, uint32_t)[middle] <= code)
            low = middle + 1;
        else
            high = middle;
    }
    return low % 2;
}

bool hr_symbol_map_init(hr_symbol_map *alphabet)
{
    *alphabet = (hr_symbol_map){.size = 129};
    for (uint32_t code = 0; code <= 128; code++) alphabet->examples[code] = code;
    return hr_buf_append(&alphabet->runs, &(hr_unicode_run){128, 128}, sizeof(hr_unicode_run));
}

hr_status hr_symbol_map_refine(hr_symbol_map *alphabet, const hr_code_set *set, hr_error *err)
{
    const uint32_t *edges = HR_BUF_ITEMS(set->edges, uint32_t);
    const hr_unicode_run *runs = HR_BUF_ITEMS(alphabet->runs, hr_unicode_run);
    size_t edge_count = HR_BUF_COUNT(set->edges, uint32_t);
    size_t run_count = HR_BUF_COUNT(alphabet->runs, hr_unicode_run);
    hr_buf refined = {0};
    if (!hr_buf_room(&refined, (run_count + edge_count) * sizeof *runs)) return hr_no_memory(err);

    uint8_t symbols[256][2] = {0}; /* by the old symbol, and by whether the set has it */
    alphabet->size = 128;
    size_t run = 0, edge = 0;
    for (uint32_t code = 128; code < HR_CODE_END;) {
        while (edge < edge_count && edges[edge] <= code) edge++;
        if (run + 1 < run_count && runs[run + 1].first == code) run++;
        uint8_t *symbol = &symbols[runs[run].value][edge % 2];
        if (!*symbol) {
            if (alphabet->size == HR_COUNT(alphabet->examples)) {
                hr_buf_free(&refined);
                return hr_fail(err, HR_EINVAL,
                               "the pattern tells over 128 kinds of characters beyond ASCII apart");
            }
            *symbol = (uint8_t)alphabet->size;
            alphabet->examples[alphabet->size++] = code;
        }
        hr_buf_append(&refined, &(hr_unicode_run){code, *symbol}, sizeof *runs);
        code = HR_MIN(edge < edge_count ? edges[edge] : HR_CODE_END,
                      run + 1 < run_count ? runs[run + 1].first : HR_CODE_END);
    }
    hr_buf_free(&alphabet->runs);
    alphabet->runs = refined;
    return HR_OK;
}
