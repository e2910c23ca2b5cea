#include "parsers/tokenizer/engine.h"

static const hr_token_model *const models[] = {&hr_model_bpe, &hr_model_unigram,
                                               &hr_model_word_level, &hr_model_word_piece};

/* The components under one of the file's keys, with each `Sequence` replaced by its members. */
typedef struct sequence {
    const hr_json_token *items[HR_MOST_IN_SEQUENCE];
    size_t count;
} sequence;

typedef struct loader {
    hr_tokenizer *tokenizer;
    hr_tokenizer_loading loading;
    const hr_json_token *root, *model;
    sequence normalizers, pre_tokenizers, processors;
} loader;

static hr_status flatten(const hr_json_token *json, const char *members_key, sequence *into,
                         hr_error *err)
{
    const hr_json_token *type, *members;
    hr_status status = hr_config_require(json, "type", HR_JSON_STRING, &type, err);
    if (status) return status;
    if (!hr_config_is(json, "type", "Sequence")) {
        if (into->count == HR_MOST_IN_SEQUENCE)
            return hr_fail(err, HR_EINVAL, "a Sequence passes the limit of %d members",
                           HR_MOST_IN_SEQUENCE);
        into->items[into->count++] = json;
        return HR_OK;
    }
    status = hr_config_require(json, members_key, HR_JSON_ARRAY, &members, err);
    if (status) return status;
    HR_CONFIG_EACH (member, members) {
        status = flatten(member, members_key, into, err);
        if (status) return status;
    }
    return HR_OK;
}

static hr_status read_sequence(const loader *self, const char *key, const char *members_key,
                               sequence *into, hr_error *err)
{
    const hr_json_token *json = hr_config_member(self->root, key);
    return json ? hr_config_within(key, flatten(json, members_key, into, err), err) : HR_OK;
}

static const hr_json_token *find_type(const sequence *list, const char *type)
{
    for (size_t i = 0; i < list->count; i++)
        if (hr_config_is(list->items[i], "type", type)) return list->items[i];
    return NULL;
}

/* The new part's state. NULL when out of memory. */
static void *add_part(hr_tokenizer *tokenizer, const hr_tokenizer_component *component)
{
    void *state = hr_arena_calloc(&tokenizer->arena, 1, component->state_size);
    if (state) tokenizer->parts[tokenizer->part_count++] = (hr_tokenizer_part){component, state};
    return state;
}

static hr_status load_normalizer(loader *self, const hr_json_token *json, hr_error *err)
{
    for (const hr_normalizer *const *kind = hr_normalizers; *kind; kind++) {
        const hr_tokenizer_component *component = &(*kind)->component;
        if (!hr_config_is(json, "type", component->type)) continue;
        void *state = add_part(self->tokenizer, component);
        if (!state) return hr_no_memory(err);
        self->tokenizer->normalizer_count++;
        hr_status status = (*kind)->load ? (*kind)->load(state, json, &self->loading, err) : HR_OK;
        return hr_config_within(component->type, status, err);
    }
    return hr_config_refuse_type(json, err);
}

static hr_status load_pre_tokenizer(loader *self, const hr_json_token *json, hr_error *err)
{
    for (const hr_pre_tokenizer *const *kind = hr_pre_tokenizers; *kind; kind++) {
        const hr_tokenizer_component *component = &(*kind)->component;
        if (!hr_config_is(json, "type", component->type)) continue;
        void *state = add_part(self->tokenizer, component);
        if (!state) return hr_no_memory(err);
        hr_status status = (*kind)->load ? (*kind)->load(state, json, &self->loading, err) : HR_OK;
        return hr_config_within(component->type, status, err);
    }
    return hr_config_refuse_type(json, err);
}

/* Older files name no type, which then shows in the members. NULL if we lack it. */
static const hr_token_model *kind_of_model(const hr_json_token *json, const hr_json_token *vocab)
{
    if (hr_config_member(json, "type")) {
        for (size_t i = 0; i < HR_COUNT(models); i++)
            if (hr_config_is(json, "type", models[i]->component.type)) return models[i];
        return NULL;
    }
    if (hr_config_member(json, "merges")) return &hr_model_bpe;
    if (hr_config_member(json, "max_input_chars_per_word")) return &hr_model_word_piece;
    return vocab && vocab->kind == HR_JSON_ARRAY ? &hr_model_unigram : &hr_model_word_level;
}

static hr_status read_spelling(loader *self, const hr_token_model *kind, hr_error *err)
{
    hr_token_spelling *spelling = &self->tokenizer->spelling;
    hr_arena *arena = self->loading.arena;
    spelling->byte_level =
        find_type(&self->pre_tokenizers, "ByteLevel") || find_type(&self->normalizers, "ByteLevel");
    spelling->space = hr_text_bytes("▁");
    hr_status status = hr_config_text(find_type(&self->pre_tokenizers, "Metaspace"), "replacement",
                                      arena, &spelling->space, err);
    if (!status)
        status = hr_config_bool(self->model, "byte_fallback", &spelling->byte_fallback, err);
    if (!status)
        status =
            hr_config_text(self->model, "continuing_subword_prefix", arena, &spelling->prefix, err);
    if (!status)
        status = hr_config_text(self->model, "end_of_word_suffix", arena, &spelling->suffix, err);
    spelling->spaced =
        !spelling->byte_level && (spelling->prefix.size || kind == &hr_model_word_level);
    return status;
}

/* Takes the pre-tokenizers that the model absorbs off their list. */
static hr_status load_model(loader *self, hr_error *err)
{
    const hr_json_token *vocab = hr_config_member(self->model, "vocab");
    const hr_token_model *kind = kind_of_model(self->model, vocab);
    if (!kind) return hr_config_refuse_type(self->model, err);
    hr_vocabulary *vocabulary = &self->tokenizer->vocabulary;
    hr_json_kind form = kind == &hr_model_unigram ? HR_JSON_ARRAY : HR_JSON_OBJECT;
    hr_status status = hr_config_require(self->model, "vocab", form, &vocab, err);
    if (!status) status = hr_vocabulary_load(vocabulary, vocab, self->loading.arena, err);
    if (!status) status = read_spelling(self, kind, err);
    if (status) return status;

    void *state = add_part(self->tokenizer, &kind->component);
    if (!state) return hr_no_memory(err);
    hr_model_fusion fusion = {self->pre_tokenizers.items, self->pre_tokenizers.count, 0};
    status = kind->load(state, self->model, vocabulary, &fusion, &self->loading, err);
    self->pre_tokenizers.count -= fusion.absorbed;
    return hr_config_within(kind->component.type, status, err);
}

/* Appends an added token to `text` as it is looked for, and its place there to `spellings`. */
static hr_status spell_added(hr_token_encoder *encoder, uint32_t place, hr_buf *text,
                             hr_buf *spellings, hr_error *err)
{
    const hr_added_token *token = &encoder->memory->tokenizer->added.items[place];
    hr_passage passage = {.text = token->text};
    hr_status status = token->normalized ? hr_encoder_normalize(encoder, &passage, err) : HR_OK;
    if (status) return status;
    if (!passage.text.size || passage.text.size > HR_TOKEN_MAX_BYTES ||
        text->size > HR_TOKENIZER_MAX_BYTES)
        return hr_fail(err, HR_EINVAL, "the token %s is %s once it is normalized",
                       hr_quote(token->text.data, token->text.size).text,
                       passage.text.size ? "too long" : "empty");
    hr_token spelling = {(uint32_t)text->size, (uint32_t)passage.text.size, place};
    bool ok = hr_buf_append(text, passage.text.data, passage.text.size) &&
              hr_buf_append(spellings, &spelling, sizeof spelling);
    return ok ? HR_OK : hr_no_memory(err);
}

static hr_status build_finder(loader *self, bool normalized, hr_added_finder *finder, hr_error *err)
{
    const hr_added_tokens *added = &self->tokenizer->added;
    hr_token_encoder encoder = {0};
    hr_buf text = {0}, spellings = {0};
    hr_status status = hr_encoder_prepare(&encoder, self->tokenizer, err);
    /* Backwards, so that the first counts where two are normalized alike. */
    for (size_t i = added->texts.count; !status && i--;)
        if (added->items[i].normalized == normalized)
            status = spell_added(&encoder, (uint32_t)i, &text, &spellings, err);
    if (!status)
        status = hr_added_finder_build(finder, added, text.data, HR_BUF_ITEMS(spellings, hr_token),
                                       HR_BUF_COUNT(spellings, hr_token),
                                       self->loading.settings->cpu, err);
    hr_buf_free(&text);
    hr_buf_free(&spellings);
    hr_token_encoder_free(&encoder);
    return status;
}

static hr_status load_added(loader *self, hr_error *err)
{
    hr_tokenizer *tokenizer = self->tokenizer;
    hr_status status =
        hr_added_tokens_load(&tokenizer->added, hr_config_member(self->root, "added_tokens"),
                             &tokenizer->vocabulary, &self->loading, err);
    if (!status) status = build_finder(self, false, &tokenizer->raw_finder, err);
    return status ? status : build_finder(self, true, &tokenizer->normalized_finder, err);
}

static hr_status load_components(loader *self, hr_error *err)
{
    self->model = hr_config_member(self->root, "model");
    if (!self->model || self->model->kind != HR_JSON_OBJECT)
        return hr_fail(err, HR_EINVAL,
                       "the vocabulary is JSON, but has no model; give the tokenizer.json that "
                       "save_pretrained() writes");
    const hr_json_token *version = hr_config_member(self->root, "version");
    if (version && !hr_config_is(self->root, "version", "1.0"))
        return hr_fail(err, HR_EINVAL, "the version %s is not supported, but only 1.0",
                       hr_quote(version->text.data, version->text.size).text);
    hr_status status = read_sequence(self, "normalizer", "normalizers", &self->normalizers, err);
    if (!status)
        status = read_sequence(self, "pre_tokenizer", "pretokenizers", &self->pre_tokenizers, err);
    if (!status)
        status = read_sequence(self, "post_processor", "processors", &self->processors, err);

    for (size_t i = 0; !status && i < self->normalizers.count; i++)
        status = hr_config_within("normalizer",
                                  load_normalizer(self, self->normalizers.items[i], err), err);
    if (!status) status = hr_config_within("model", load_model(self, err), err);
    for (size_t i = 0; !status && i < self->pre_tokenizers.count; i++)
        status = hr_config_within(
            "pre_tokenizer", load_pre_tokenizer(self, self->pre_tokenizers.items[i], err), err);
    if (!status) status = hr_config_within("added_tokens", load_added(self, err), err);
    if (status) return status;
    return hr_post_process_load(&self->tokenizer->post, self->root, self->processors.items,
                                self->processors.count, err);
}

static hr_status read_json(loader *self, hr_bytes json, hr_json_tape *tape, hr_error *err)
{
    if (json.size > HR_TOKENIZER_MAX_BYTES)
        return hr_fail(err, HR_EINVAL, "it passes the limit of %d bytes", HR_TOKENIZER_MAX_BYTES);
    size_t valid = self->tokenizer->check_utf8(json);
    if (valid < json.size)
        return hr_fail(err, HR_EINVAL, "it is not UTF-8 from byte %zu on", valid + 1);
    /* Even a file without indentation has about 9 bytes for a token, so this spares copying. */
    if (!hr_buf_room(&tape->tokens, json.size / 8 * sizeof(hr_json_token)))
        return hr_no_memory(err);
    hr_status status = hr_json_read(tape, json, &self->root, err);
    if (status)
        return status == HR_EDATA ? hr_config_within("it is not JSON", status, err) : status;
    hr_bytes unescaped = {tape->strings.data, tape->strings.size};
    if (self->tokenizer->check_utf8(unescaped) < unescaped.size)
        return hr_fail(err, HR_EINVAL, "a string holds half of a surrogate pair");
    return HR_OK;
}

hr_status hr_tokenizer_load(hr_bytes json, const hr_settings *settings, hr_tokenizer **tokenizer,
                            hr_error *err)
{
    *tokenizer = NULL;
    loader self = {.tokenizer = hr_calloc(1, sizeof(hr_tokenizer))};
    if (!self.tokenizer) return hr_no_memory(err);
    self.tokenizer->check_utf8 = hr_utf8_check_select(settings->cpu);
    self.loading = (hr_tokenizer_loading){&self.tokenizer->arena, settings};
    /* The tables are about as large as the file. They are made whatever the share, but the word
     * caches and the stream then get less. */
    int64_t half = hr_budget_offer(settings->budget, HR_BUDGET_STEP, HR_UNLIMITED) / 2;
    hr_budget_take(settings->budget, HR_BUDGET_STEP, HR_MIN((int64_t)json.size, half));
    hr_json_tape tape = {0};
    hr_status status = read_json(&self, json, &tape, err);
    if (!status) status = load_components(&self, err);
    hr_json_tape_free(&tape);
    if (!status) {
        *tokenizer = self.tokenizer;
        return HR_OK;
    }
    hr_tokenizer_free(self.tokenizer);
    /* The file is no record, so nothing may skip it. */
    if (status == HR_EDATA) status = HR_EINVAL;
    if (err) err->status = status;
    return status;
}

void hr_tokenizer_free(hr_tokenizer *tokenizer)
{
    if (!tokenizer || tokenizer->other_owners--) return;
    for (size_t i = 0; i < tokenizer->part_count; i++) {
        const hr_tokenizer_part *part = &tokenizer->parts[i];
        if (part->component->free_state) part->component->free_state(part->state);
    }
    hr_trie_free(&tokenizer->raw_finder.trie);
    hr_trie_free(&tokenizer->normalized_finder.trie);
    hr_post_process_free(&tokenizer->post);
    hr_arena_free(&tokenizer->arena);
    hr_free(tokenizer);
}
