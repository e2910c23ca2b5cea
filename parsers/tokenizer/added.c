#include "parsers/tokenizer/added.h"

#include "parsers/tokenizer/unicode/unicode.h"

#include <inttypes.h>

static hr_status read_token(const hr_json_token *json, hr_added_token *token, int64_t *stored_id,
                            hr_error *err)
{
    const hr_json_token *content;
    hr_status status = hr_config_require(json, "content", HR_JSON_STRING, &content, err);
    if (status) return status;
    *token = (hr_added_token){.text = content->text};
    if (token->text.size > HR_TOKEN_MAX_BYTES)
        return hr_fail(err, HR_EINVAL, "the token %s passes the limit of %d bytes",
                       hr_quote(token->text.data, token->text.size).text, HR_TOKEN_MAX_BYTES);
    status = hr_config_int(json, "id", 0, UINT32_MAX, stored_id, err);
    if (!status) status = hr_config_bool(json, "special", &token->special, err);
    if (!status) status = hr_config_bool(json, "single_word", &token->single_word, err);
    if (!status) status = hr_config_bool(json, "lstrip", &token->lstrip, err);
    if (!status) status = hr_config_bool(json, "rstrip", &token->rstrip, err);
    token->normalized = !token->special;
    return status ? status : hr_config_bool(json, "normalized", &token->normalized, err);
}

/* `tokenizers` ignores the stored ids. A token has the model's id for its text, or else the next
 * number from the model's count on. A repeated one keeps its id, and takes the later flags. */
hr_status hr_added_tokens_load(hr_added_tokens *added, const hr_json_token *json,
                               const hr_vocabulary *vocabulary, const hr_tokenizer_loading *loading,
                               hr_error *err)
{
    if (!json) return HR_OK;
    if (json->kind != HR_JSON_ARRAY) return hr_fail(err, HR_EINVAL, "it must be an array");
    size_t count = hr_config_count(json);
    if (count > HR_TOKEN_ID_LIMIT - vocabulary->count)
        return hr_fail(err, HR_EINVAL, "they pass the limit of %d tokens", HR_TOKEN_ID_LIMIT);
    added->items = hr_arena_calloc(loading->arena, count, sizeof *added->items);
    if (!added->items) return hr_no_memory(err);
    uint32_t next_id = (uint32_t)vocabulary->count;
    HR_CONFIG_EACH (item, json) {
        hr_added_token token;
        int64_t stored_id = -1;
        hr_status status = read_token(item, &token, &stored_id, err);
        if (status) return status;
        if (!token.text.size) continue;
        size_t known = added->texts.count;
        int64_t place = hr_string_table_intern(&added->texts, loading->arena, token.text);
        if (place < 0) return hr_no_memory(err);
        token.text = added->texts.strings[place];
        token.special |= added->items[place].special;
        token.id = (size_t)place < known ? added->items[place].id
                                         : hr_vocabulary_find(vocabulary, token.text);
        if (token.id == HR_NO_TOKEN) token.id = next_id++;
        added->items[place] = token;
        if (stored_id >= 0 && stored_id != token.id)
            hr_note(loading->settings->notes,
                    "the tokenizer's file gives the added token %s the id %" PRId64
                    ", but it gets %" PRIu32 ", as it does in Hugging Face's tokenizers",
                    hr_quote(token.text.data, token.text.size).text, stored_id, token.id);
    }
    return HR_OK;
}

hr_status hr_added_finder_build(hr_added_finder *finder, const hr_added_tokens *added,
                                const uint8_t *text, const hr_token *spellings, size_t count,
                                hr_cpu_flags cpu, hr_error *err)
{
    if (!count) return HR_OK;
    finder->items = added->items;
    finder->search = hr_pair_search_select(cpu);
    for (size_t i = 0; i < count; i++) {
        hr_pair_filter_add(&finder->filter,
                           (hr_bytes){text + spellings[i].offset, spellings[i].size});
        finder->has_special |= added->items[spellings[i].id].special;
    }
    return hr_trie_build(&finder->trie, text, spellings, count, err);
}

static bool touches_plain(hr_added_search *search, size_t begin, size_t end)
{
    while (search->plain_count &&
           (search->plain->end <= begin || search->plain->begin == search->plain->end)) {
        search->plain++;
        search->plain_count--;
    }
    return search->plain_count && search->plain->begin < end;
}

static bool is_word_at(const uint8_t *at)
{
    return hr_traits_of(hr_unicode_tables(), hr_next_code(&at)) & HR_TRAIT_WORD;
}

static bool stands_alone(hr_bytes text, size_t begin, size_t end)
{
    return (!begin || !is_word_at(hr_code_before(text.data + begin))) &&
           (end == text.size || !is_word_at(text.data + end));
}

/* The size of the character there if it is white space, and otherwise 0. */
static size_t space_at(const uint8_t *at)
{
    const uint8_t *next = at;
    uint32_t code = hr_next_code(&next);
    return hr_is_among(hr_unicode_tables(), code, HR_SPACES) ? (size_t)(next - at) : 0;
}

static size_t strip_left(const hr_added_search *search, size_t begin)
{
    while (begin > search->taken) {
        size_t size = space_at(hr_code_before(search->text.data + begin));
        if (!size) break;
        begin -= size;
    }
    return HR_MAX(begin, search->taken);
}

static size_t strip_right(hr_added_search *search, size_t end)
{
    /* A run of white space is passed once, however many tokens lie in it. */
    end = HR_MAX(end, search->spaces_end);
    while (end < search->text.size) {
        size_t size = space_at(search->text.data + end);
        if (!size) break;
        end += size;
    }
    return search->spaces_end = end;
}

const hr_added_token *hr_added_next(const hr_added_finder *finder, hr_added_search *search,
                                    hr_span *place)
{
    hr_bytes text = search->text;
    while (finder->items) {
        size_t begin = finder->search(&finder->filter, text, search->at);
        if (begin == text.size) break;
        uint32_t found = 0;
        size_t size = hr_trie_longest(&finder->trie, HR_TRIE_ROOT,
                                      (hr_bytes){text.data + begin, text.size - begin}, &found);
        /* No other token may start within one that is passed over. */
        search->at = begin + HR_MAX(size, 1);
        if (!size) continue;
        const hr_added_token *token = &finder->items[found];
        size_t end = begin + size;
        if (token->special && touches_plain(search, begin, end)) continue;
        if (token->single_word && !stands_alone(text, begin, end)) continue;
        if (token->lstrip) begin = strip_left(search, begin);
        if (token->rstrip) end = strip_right(search, end);
        if (begin >= end) continue;
        search->taken = end;
        *place = (hr_span){(uint32_t)begin, (uint32_t)end};
        return token;
    }
    return NULL;
}
