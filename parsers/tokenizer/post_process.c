#include "parsers/tokenizer/post_process.h"

#include <inttypes.h>

static hr_status add_id(hr_post_process *post, hr_buf *ids, const hr_json_token *json,
                        hr_error *err)
{
    uint32_t id = hr_token_id_from(json);
    if (id == HR_NO_TOKEN)
        return hr_fail(err, HR_EINVAL, "an id must be from 0 to %d, not %s", HR_TOKEN_ID_LIMIT - 1,
                       hr_quote(json->text.data, json->text.size).text);
    if (HR_BUF_COUNT(*ids, uint32_t) == HR_MOST_EXTRA_IDS)
        return hr_fail(err, HR_EINVAL, "it passes the limit of %d tokens", HR_MOST_EXTRA_IDS);
    post->id_limit = HR_MAX(post->id_limit, id + 1);
    return hr_buf_append(ids, &id, sizeof id) ? HR_OK : hr_no_memory(err);
}

/* Of a member such as "cls": ["[CLS]", 101]. */
static hr_status add_named_id(hr_post_process *post, hr_buf *ids, const hr_json_token *json,
                              const char *key, hr_error *err)
{
    const hr_json_token *pair;
    hr_status status = hr_config_require(json, key, HR_JSON_ARRAY, &pair, err);
    if (status) return status;
    if (pair->extent != 3) return hr_fail(err, HR_EINVAL, "%s must be a token and its id", key);
    return add_id(post, ids, pair + 2, err);
}

static hr_status load_bert(hr_post_process *post, const hr_json_token *json, hr_error *err)
{
    hr_status status = add_named_id(post, &post->before, json, "cls", err);
    return status ? status : add_named_id(post, &post->after, json, "sep", err);
}

static hr_status add_template_token(hr_post_process *post, hr_buf *ids, const hr_json_token *piece,
                                    const hr_json_token *definitions, hr_error *err)
{
    const hr_json_token *token, *name, *definition = NULL, *list;
    hr_status status = hr_config_require(piece, "SpecialToken", HR_JSON_OBJECT, &token, err);
    if (!status) status = hr_config_require(token, "id", HR_JSON_STRING, &name, err);
    if (status) return status;
    HR_CONFIG_EACH (key, definitions) {
        if (hr_bytes_equal(key->text, name->text)) definition = key + 1;
    }
    if (!definition)
        return hr_fail(err, HR_EINVAL, "special_tokens lacks %s",
                       hr_quote(name->text.data, name->text.size).text);
    status = hr_config_require(definition, "ids", HR_JSON_ARRAY, &list, err);
    if (status) return status;
    HR_CONFIG_EACH (id, list) {
        status = add_id(post, ids, id, err);
        if (status) return status;
    }
    return HR_OK;
}

#define MOST_TEMPLATE_PIECES 256

static hr_status load_template(hr_post_process *post, const hr_json_token *json, hr_error *err)
{
    const hr_json_token *pieces, *definitions;
    hr_status status = hr_config_require(json, "single", HR_JSON_ARRAY, &pieces, err);
    if (!status)
        status = hr_config_require(json, "special_tokens", HR_JSON_OBJECT, &definitions, err);
    if (status) return status;
    if (hr_config_count(pieces) > MOST_TEMPLATE_PIECES)
        return hr_fail(err, HR_EINVAL, "the template passes the limit of %d pieces",
                       MOST_TEMPLATE_PIECES);
    int texts = 0;
    HR_CONFIG_EACH (piece, pieces) {
        if (hr_config_is(hr_config_member(piece, "Sequence"), "id", "A")) {
            texts++;
            continue;
        }
        status =
            add_template_token(post, texts ? &post->after : &post->before, piece, definitions, err);
        if (status) return status;
    }
    if (texts == 1) return HR_OK;
    return hr_fail(err, HR_EINVAL, "a template that has the text %d times is not supported", texts);
}

static hr_status load_processors(hr_post_process *post, const hr_json_token *const *processors,
                                 size_t count, hr_error *err)
{
    bool loaded = false;
    for (size_t i = 0; i < count; i++) {
        const hr_json_token *json = processors[i];
        /* It changes only offsets. */
        if (hr_config_is(json, "type", "ByteLevel")) continue;
        bool is_template = hr_config_is(json, "type", "TemplateProcessing");
        if (!is_template && !hr_config_is(json, "type", "BertProcessing") &&
            !hr_config_is(json, "type", "RobertaProcessing"))
            return hr_config_refuse_type(json, err);
        if (loaded)
            return hr_fail(err, HR_EINVAL, "a Sequence in which two add tokens is not supported");
        loaded = true;
        hr_status status =
            is_template ? load_template(post, json, err) : load_bert(post, json, err);
        if (status) return status;
    }
    return HR_OK;
}

static hr_status load_truncation(hr_post_process *post, const hr_json_token *json, hr_error *err)
{
    const hr_json_token *length;
    int left = 0, strategy = 0;
    hr_status status = hr_config_require(json, "max_length", HR_JSON_INTEGER, &length, err);
    if (!status) status = hr_config_int(json, "max_length", 0, INT64_MAX, &post->max_length, err);
    if (!status) status = hr_config_choice(json, "direction", "Right|Left", &left, err);
    if (!status)
        status =
            hr_config_choice(json, "strategy", "LongestFirst|OnlyFirst|OnlySecond", &strategy, err);
    post->truncates = true;
    post->truncates_left = left;
    post->truncates_pairs_only = strategy == 2;
    return status;
}

static hr_status load_padding(hr_post_process *post, const hr_json_token *json, hr_error *err)
{
    const hr_json_token *strategy = hr_config_member(json, "strategy");
    post->pads_fixed = hr_config_member(strategy, "Fixed");
    if (!post->pads_fixed && !hr_config_is(json, "strategy", "BatchLongest"))
        return hr_fail(err, HR_EINVAL, "strategy must be BatchLongest or Fixed");
    int left = 0;
    hr_status status =
        hr_config_int(strategy, "Fixed", 0, HR_MOST_EXTRA_IDS, &post->pad_length, err);
    if (!status)
        status = hr_config_int(json, "pad_to_multiple_of", 0, HR_MOST_EXTRA_IDS,
                               &post->pad_multiple, err);
    if (!status)
        status = hr_config_int(json, "pad_id", 0, HR_TOKEN_ID_LIMIT - 1, &post->pad_id, err);
    if (!status) status = hr_config_choice(json, "direction", "Right|Left", &left, err);
    /* Each text is a batch of its own, and so is the longest. */
    post->pads = post->pads_fixed ? post->pad_length > 0 : post->pad_multiple > 1;
    post->pads_left = left;
    if (post->pads) post->id_limit = HR_MAX(post->id_limit, (uint32_t)post->pad_id + 1);
    return status;
}

hr_status hr_post_process_load(hr_post_process *post, const hr_json_token *root,
                               const hr_json_token *const *processors, size_t count, hr_error *err)
{
    hr_status status = load_processors(post, processors, count, err);
    if (status) return hr_config_within("post_processor", status, err);
    const hr_json_token *truncation = hr_config_member(root, "truncation");
    if (truncation) status = load_truncation(post, truncation, err);
    if (status) return hr_config_within("truncation", status, err);
    const hr_json_token *padding = hr_config_member(root, "padding");
    return padding ? hr_config_within("padding", load_padding(post, padding, err), err) : HR_OK;
}

void hr_post_process_free(hr_post_process *post)
{
    hr_buf_free(&post->before);
    hr_buf_free(&post->after);
}

/* Makes room for so many bytes at one end. NULL when out of memory. */
static void *make_gap(hr_buf *ids, size_t size, bool at_start)
{
    size_t old_size = ids->size;
    void *end = hr_buf_extend(ids, size);
    if (!end || !at_start) return end;
    memmove(ids->data + size, ids->data, old_size);
    return ids->data;
}

static bool add_tokens(hr_buf *ids, const hr_buf *tokens, bool at_start)
{
    if (!tokens->size) return true;
    void *gap = make_gap(ids, tokens->size, at_start);
    if (gap) memcpy(gap, tokens->data, tokens->size);
    return gap != NULL;
}

void hr_post_process_keep(const hr_post_process *post, size_t most, hr_buf *ids)
{
    size_t count = HR_BUF_COUNT(*ids, uint32_t);
    if (count <= most) return;
    ids->size = most * sizeof(uint32_t);
    if (post->truncates_left)
        memmove(ids->data, HR_BUF_ITEMS(*ids, uint32_t) + count - most, ids->size);
}

static hr_status cut(const hr_post_process *post, size_t extra, hr_buf *ids, hr_error *err)
{
    /* Where the post-processor's tokens alone are too many, `tokenizers` cuts nothing. */
    if (extra > (size_t)post->max_length) return HR_OK;
    size_t most = (size_t)post->max_length - extra, count = HR_BUF_COUNT(*ids, uint32_t);
    if (count <= most) return HR_OK;
    if (post->truncates_pairs_only && most)
        return hr_fail(err, HR_EDATA,
                       "the text has more than %" PRId64
                       " tokens, and the tokenizer truncates only the second of a pair",
                       post->max_length);
    hr_post_process_keep(post, most, ids);
    return HR_OK;
}

static bool pad(const hr_post_process *post, hr_buf *ids)
{
    size_t count = HR_BUF_COUNT(*ids, uint32_t), multiple = (size_t)HR_MAX(post->pad_multiple, 1);
    size_t length = post->pads_fixed ? (size_t)post->pad_length : count;
    length = (length + multiple - 1) / multiple * multiple;
    if (length <= count) return true;
    uint32_t *gap = make_gap(ids, (length - count) * sizeof *gap, post->pads_left);
    for (size_t i = 0; gap && i < length - count; i++) gap[i] = (uint32_t)post->pad_id;
    return gap != NULL;
}

hr_status hr_post_process_apply(const hr_post_process *post, bool add_special,
                                bool use_stored_length, hr_buf *ids, hr_error *err)
{
    if (use_stored_length && post->truncates) {
        size_t extra = add_special ? (post->before.size + post->after.size) / sizeof(uint32_t) : 0;
        hr_status status = cut(post, extra, ids, err);
        if (status) return status;
    }
    if (add_special &&
        !(add_tokens(ids, &post->before, true) && add_tokens(ids, &post->after, false)))
        return hr_no_memory(err);
    if (use_stored_length && post->pads && !pad(post, ids)) return hr_no_memory(err);
    return HR_OK;
}
