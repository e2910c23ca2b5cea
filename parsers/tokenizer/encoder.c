/* A thread's memory, and running the components in it. */
#include "parsers/tokenizer/engine.h"

/* A file could otherwise double a text with each step. No real one comes near. */
#define MOST_GROWTH 64
#define GROWTH_ALLOWANCE 1024

hr_status hr_encoder_prepare(hr_token_encoder *encoder, const hr_tokenizer *tokenizer,
                             hr_error *err)
{
    if (encoder->memory) return HR_OK;
    hr_arena arena = {0};
    size_t count = tokenizer->part_count;
    hr_encoder_memory *memory = hr_arena_alloc(&arena, sizeof *memory);
    void **locals = hr_arena_calloc(&arena, count, sizeof(void *));
    hr_words *words = hr_arena_calloc(&arena, count, sizeof *words);
    bool ok = memory && locals && words;
    for (size_t i = 0; ok && i < count; i++) {
        locals[i] = hr_arena_calloc(&arena, 1, tokenizer->parts[i].component->local_size);
        ok = locals[i] != NULL;
    }
    if (!ok) {
        hr_arena_free(&arena);
        return hr_no_memory(err);
    }
    *memory = (hr_encoder_memory){
        .tokenizer = tokenizer, .arena = arena, .locals = locals, .words = words};
    encoder->memory = memory;
    return HR_OK;
}

static void visit_own_buffers(hr_token_encoder *encoder, void (*visit)(hr_buf *buffer))
{
    visit(&encoder->ids);
    hr_encoder_memory *memory = encoder->memory;
    if (!memory) return;
    visit(&memory->rooms[0]);
    visit(&memory->rooms[1]);
    visit(&memory->plain);
    for (size_t i = 0; i < memory->tokenizer->part_count; i++) {
        visit(&memory->words[i].items);
        visit(&memory->words[i].text);
    }
}

void hr_token_encoder_visit(hr_token_encoder *encoder, void (*visit)(hr_buf *buffer))
{
    visit_own_buffers(encoder, visit);
    hr_encoder_memory *memory = encoder->memory;
    for (size_t i = 0; memory && i < memory->tokenizer->part_count; i++) {
        const hr_tokenizer_component *component = memory->tokenizer->parts[i].component;
        if (component->visit_buffers) component->visit_buffers(memory->locals[i], visit);
    }
}

void hr_token_encoder_free(hr_token_encoder *encoder)
{
    visit_own_buffers(encoder, hr_buf_free);
    hr_encoder_memory *memory = encoder->memory;
    if (!memory) return;
    for (size_t i = 0; i < memory->tokenizer->part_count; i++) {
        const hr_tokenizer_part *part = &memory->tokenizer->parts[i];
        if (part->component->free_local)
            part->component->free_local(part->state, memory->locals[i]);
    }
    hr_arena arena = memory->arena;
    hr_arena_free(&arena);
    encoder->memory = NULL;
}

static size_t most_from(size_t given)
{
    return HR_MIN(MOST_GROWTH * given + GROWTH_ALLOWANCE, INT32_MAX);
}

hr_status hr_encoder_normalize(hr_token_encoder *encoder, hr_passage *passage, hr_error *err)
{
    hr_encoder_memory *memory = encoder->memory;
    const hr_tokenizer *tokenizer = memory->tokenizer;
    size_t given = passage->text.size;
    passage->most = most_from(given);
    int free_room = 0;
    for (size_t i = 0; i < tokenizer->normalizer_count && passage->text.size; i++) {
        const hr_tokenizer_part *part = &tokenizer->parts[i];
        const hr_normalizer *normalizer = (const hr_normalizer *)part->component;
        hr_buf *room = &memory->rooms[free_room];
        room->size = 0;
        hr_status status =
            normalizer->normalize(part->state, memory->locals[i], passage, room, err);
        if (status) return status;
        if (passage->text.size > passage->most) return hr_passage_too_long(passage, err);
        if ((uintptr_t)passage->text.data - (uintptr_t)room->data < room->capacity) free_room ^= 1;
    }
    return HR_OK;
}

hr_status hr_encoder_run_model(hr_token_encoder *encoder, hr_passage passage, hr_error *err)
{
    if (!passage.text.size) return HR_OK;
    hr_encoder_memory *memory = encoder->memory;
    const hr_tokenizer *tokenizer = memory->tokenizer;
    size_t place = tokenizer->normalizer_count;
    size_t most = most_from(passage.text.size);
    hr_words *words = &memory->words[place];
    words->items.size = 0;
    words->lead = passage.lead;
    if (!hr_buf_append(&words->items, &passage.text, sizeof passage.text)) return hr_no_memory(err);

    for (size_t i = place + 1; i < tokenizer->part_count; i++, words++) {
        const hr_tokenizer_part *part = &tokenizer->parts[i];
        const hr_pre_tokenizer *pre_tokenizer = (const hr_pre_tokenizer *)part->component;
        hr_words *out = words + 1;
        out->items.size = out->text.size = out->lead = 0;
        hr_status status = pre_tokenizer->split(part->state, memory->locals[i], words, out, err);
        if (status || !out->items.size) return status;
        if (out->text.size > most)
            return hr_fail(err, HR_EDATA, "splitting makes the text longer than %zu bytes", most);
    }
    const hr_token_model *model = (const hr_token_model *)tokenizer->parts[place].component;
    return model->encode(tokenizer->parts[place].state, memory->locals[place],
                         HR_BUF_ITEMS(words->items, const hr_bytes),
                         HR_BUF_COUNT(words->items, hr_bytes), &encoder->ids, err);
}
