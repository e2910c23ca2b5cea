/* The step: a row -> messages -> the template's text -> ids, and labels where the assistant wrote.
 */
#include "core/step/epoch_probe.h"
#include "core/step/labels.h"
#include "parsers/chat/choice.h"
#include "parsers/chat/json_row.h"
#include "parsers/chat/render.h"
#include "parsers/chat/table_row.h"
#include "parsers/chat/tally.h"

#include <inttypes.h>

/* So many rows that are bad or dropped say nothing of the others, and are left to the run. */
#define MOST_PROBED_USELESS 500

enum { LOSS_ASSISTANT, LOSS_LAST, LOSS_ALL };
/* The marks of one message, as in hr_turn_place. */
enum { CONTENT, END_OF_TURN, AFTER, MARKS_OF_A_MESSAGE };

typedef struct chat_local {
    hr_json_tape tape;
    hr_messages messages;
    hr_rendering rendering;
    hr_buf marks; /* of hr_token_mark */
    hr_buf plain; /* of hr_span */
    hr_token_encoder encoder;
    bool has_noted_special;
} chat_local;

typedef struct chat {
    const char *tokenizer_path, *template, *in;
    int loss;
    int64_t max_length;
    bool split_special;

    hr_tokenizer *tokenizer;
    const bool *is_special; /* by id */
    hr_template_choice choice;
    hr_chat_table table;
    int json;        /* the slot of JSON text, or -1 */
    bool takes_rows; /* that text is a whole record, and not a column */
    int ids, labels;
    size_t most_bytes;
    hr_cpu_flags cpu;
    hr_notes *notes;
    hr_tally *unlearnt;
} chat;

static bool is_blank(const chat *step, const hr_sample *sample)
{
    return step->takes_rows && !hr_trim(hr_sample_bytes(sample, step->json)).size;
}

static hr_status read_messages(const chat *step, chat_local *own, const hr_sample *sample,
                               hr_error *err)
{
    hr_messages *messages = &own->messages;
    messages->items.size = messages->parts.size = 0;
    own->tape.cpu = step->cpu;
    hr_bytes system = {0};
    messages->is_undesired = false;
    hr_status status =
        step->takes_rows
            ? hr_json_row_read(&own->tape, hr_sample_bytes(sample, step->json), step->in, messages,
                               &system, err)
            : hr_table_row_read(&step->table, sample, &own->tape, messages, &system, err);
    return status ? status : hr_messages_finish(messages, system, err);
}

static hr_status encode(const chat *step, chat_local *own, hr_error *err)
{
    const hr_turn_place *places = HR_BUF_ITEMS(own->rendering.places, hr_turn_place);
    size_t count = hr_messages_count(&own->messages);
    hr_token_mark *marks = hr_buf_room(&own->marks, count * MARKS_OF_A_MESSAGE * sizeof *marks);
    hr_span *plain = hr_buf_room(&own->plain, count * sizeof *plain);
    if (!marks || !plain) return hr_no_memory(err);
    hr_encode_request request = {
        .plain = plain, .marks = marks, .mark_count = count * MARKS_OF_A_MESSAGE};
    for (const hr_turn_place *place = places; place < places + count; place++) {
        *marks++ = (hr_token_mark){.offset = place->content};
        *marks++ = (hr_token_mark){.offset = place->end_of_turn};
        *marks++ = (hr_token_mark){.offset = place->after};
        if (step->split_special && place->content < place->end_of_turn)
            plain[request.plain_count++] =
                (hr_span){(uint32_t)place->content, (uint32_t)place->end_of_turn};
    }
    hr_bytes text = {own->rendering.text.data, own->rendering.text.size};
    return hr_tokenizer_encode(step->tokenizer, &own->encoder, text, &request, err);
}

/* Leaves the row's ids, and the marks among them, in `own`. */
static hr_status tokenize_row(const chat *step, chat_local *own, const hr_sample *sample,
                              hr_error *err)
{
    hr_status status = read_messages(step, own, sample, err);
    if (!status)
        status = hr_chat_render(&step->choice.template, &own->messages, step->most_bytes,
                                &own->rendering, err);
    return status ? status : encode(step, own, err);
}

static size_t kept_length(const chat *step, const chat_local *own)
{
    size_t count = HR_BUF_COUNT(own->encoder.ids, uint32_t);
    return step->max_length ? HR_MIN(count, (size_t)step->max_length) : count;
}

static const hr_token_mark *marks_of(const chat_local *own, size_t message)
{
    return HR_BUF_ITEMS(own->marks, hr_token_mark) + message * MARKS_OF_A_MESSAGE;
}

/* Copies the ids from `first` to `end`, as far as they are kept. Returns whether there are any. */
static bool learn_tokens(const chat *step, const chat_local *own, size_t first, size_t end,
                         int64_t *labels)
{
    const uint32_t *ids = HR_BUF_ITEMS(own->encoder.ids, uint32_t);
    end = HR_MIN(end, kept_length(step, own));
    for (size_t i = first; labels && i < end; i++) labels[i] = ids[i];
    return first < end;
}

/* Sets the labels that are learnt, unless they are NULL, and returns whether there are any. A token
 * that straddles the edge of the assistant's text is learnt. */
static bool learn(const chat *step, const chat_local *own, int64_t *labels)
{
    if (step->loss == LOSS_ALL) return learn_tokens(step, own, 0, SIZE_MAX, labels);
    const hr_message *messages = HR_BUF_ITEMS(own->messages.items, hr_message);
    bool has_any = false;
    for (size_t i = hr_messages_count(&own->messages); i--;) {
        if (messages[i].role != HR_ROLE_ASSISTANT) continue;
        const hr_token_mark *marks = marks_of(own, i);
        if (!messages[i].is_context && marks[CONTENT].offset < marks[AFTER].offset)
            has_any |= learn_tokens(step, own, marks[CONTENT].ended, marks[AFTER].begun, labels);
        if (step->loss == LOSS_LAST) break;
    }
    return has_any;
}

/* Text that spells a special token can end its turn, or pass for another's. */
static void note_special_tokens(const chat *step, chat_local *own)
{
    const uint32_t *ids = HR_BUF_ITEMS(own->encoder.ids, uint32_t);
    for (size_t m = 0; m < hr_messages_count(&own->messages); m++) {
        const hr_token_mark *marks = marks_of(own, m);
        for (size_t i = marks[CONTENT].begun; i < marks[END_OF_TURN].ended; i++) {
            if (!step->is_special[ids[i]]) continue;
            /* The unknown token is special too, but no text need spell it. */
            hr_bytes token = hr_tokenizer_token(step->tokenizer, ids[i]);
            if (!memmem(own->rendering.text.data + marks[CONTENT].offset,
                        marks[END_OF_TURN].offset - marks[CONTENT].offset, token.data, token.size))
                break;
            hr_note(step->notes,
                    "chat: a message holds %s, which becomes that special token, as in "
                    "apply_chat_template; split_special=true keeps it as text",
                    hr_quote(token.data, token.size).text);
            own->has_noted_special = true;
            return;
        }
    }
}

static bool has_empty_answer(const chat_local *own)
{
    const hr_message *messages = HR_BUF_ITEMS(own->messages.items, hr_message);
    for (size_t i = 0; i < hr_messages_count(&own->messages); i++) {
        const hr_token_mark *marks = marks_of(own, i);
        if (messages[i].role == HR_ROLE_ASSISTANT && !messages[i].is_context &&
            marks[CONTENT].offset == marks[END_OF_TURN].offset)
            return true;
    }
    return false;
}

static void add_notes(const chat *step, chat_local *own, bool is_learnt)
{
    if (!is_learnt)
        hr_note(step->notes,
                "chat: a chat has nothing to learn, as none of its tokens%s is the assistant's; "
                "the counter nothing_to_learn tells how many are so",
                step->max_length ? " within max_length" : "");
    if (own->messages.is_undesired)
        hr_note(step->notes,
                "chat: a row's `label` is false, as for the bad answers of KTO, but its answer is "
                "learnt like any other; leave such rows out, unless your loss reads that label");
    /* In JSON a null is a bad record, but a table's cannot be told from an empty string. */
    if (step->json < 0 && has_empty_answer(own))
        hr_note(step->notes,
                "chat: an answer is empty or null, and is learnt as a turn that ends at once");
    if (step->choice.other_default &&
        HR_BUF_ITEMS(own->messages.items, hr_message)->role != HR_ROLE_SYSTEM)
        hr_note(step->notes,
                "chat: a chat has no system message, and template=%s adds none, unlike the "
                "template in %s; leave out template= to get its default system prompt",
                step->template, step->choice.other_default);
    if (!step->split_special && !own->has_noted_special) note_special_tokens(step, own);
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    const chat *step = state;
    chat_local *own = local;
    if (is_blank(step, sample)) return HR_DROP;
    if (!hr_sample_wants(sample, step->ids) && !hr_sample_wants(sample, step->labels)) return HR_OK;
    hr_status status = tokenize_row(step, own, sample, err);
    if (status) return status;
    int64_t length = (int64_t)kept_length(step, own);
    int64_t *ids = hr_sample_output(sample, step->ids, &length);
    int64_t *labels = ids ? hr_sample_output(sample, step->labels, &length) : NULL;
    if (!labels) return hr_no_memory(err);
    for (int64_t i = 0; i < length; i++) {
        ids[i] = HR_BUF_ITEMS(own->encoder.ids, uint32_t)[i];
        labels[i] = HR_IGNORED_LABEL;
    }
    bool is_learnt = learn(step, own, labels);
    if (!sample->is_delivered) return HR_OK;
    add_notes(step, own, is_learnt);
    return is_learnt ? HR_OK : hr_tally_add(step->unlearnt, sample->id, err);
}

static void visit_own_buffers(chat_local *own, void (*visit)(hr_buf *buffer))
{
    hr_buf *buffers[] = {&own->tape.tokens,    &own->tape.strings,   &own->messages.items,
                         &own->messages.parts, &own->rendering.text, &own->rendering.places,
                         &own->marks,          &own->plain};
    for (size_t i = 0; i < HR_COUNT(buffers); i++) visit(buffers[i]);
}

static void visit_buffers(void *local, void (*visit)(hr_buf *buffer))
{
    chat_local *own = local;
    visit_own_buffers(own, visit);
    hr_token_encoder_visit(&own->encoder, visit);
}

static void free_local(const void *state, void *local)
{
    (void)state;
    chat_local *own = local;
    visit_own_buffers(own, hr_buf_free);
    hr_token_encoder_free(&own->encoder);
}

/* Reads on until a row has something to learn, which is nearly always the first. All ranks see the
 * same rows here, so all fail or none does. */
static hr_status search_for_labels(const chat *step, chat_local *own, hr_binder *binder,
                                   hr_error *err)
{
    int64_t unlearnt = 0, bad = 0;
    hr_error latest, first_bad = {0};
    hr_status status = HR_OK;
    for (int64_t number = 0; status != HR_END; number++) {
        const hr_sample *sample;
        status = hr_bind_probe_epoch(binder, number, &sample, &latest);
        if (status == HR_OK && is_blank(step, sample)) continue;
        if (status == HR_OK) status = tokenize_row(step, own, sample, &latest);
        if (status == HR_OK && learn(step, own, NULL)) return HR_OK;
        if (status < 0 && status != HR_EDATA) return hr_error_copy(err, &latest);
        unlearnt += status == HR_OK;
        if (status == HR_EDATA && !bad++) first_bad = latest;
        if ((unlearnt ? bad - unlearnt : number) >= MOST_PROBED_USELESS) return HR_OK;
    }
    if (!unlearnt) return HR_OK;
    hr_error_set(err, HR_EINVAL,
                 "there is nothing to learn in the %" PRId64 " chat%s checked, as no token%s is "
                 "the assistant's; loss=all learns every token",
                 unlearnt, unlearnt == 1 ? "" : "s", step->max_length ? " within max_length" : "");
    if (bad) hr_error_append(err, "; other rows are bad: %s", first_bad.message);
    return HR_EINVAL;
}

static hr_status bind_input(chat *step, hr_binder *binder, hr_error *err)
{
    hr_status status = hr_chat_table_bind(&step->table, step->in, binder, err);
    if (status) return status;
    step->takes_rows = !step->table.main.name;
    if (!step->takes_rows) {
        step->json = hr_chat_table_holds_json(&step->table) ? step->table.main.text : -1;
        return HR_OK;
    }
    /* For the second of a pair, the step before has taken the line out of the sample. */
    hr_earlier_step before;
    if (step->in && hr_bind_earlier(binder, 0, &before) && before.parser->parse == parse &&
        ((const chat *)before.state)->takes_rows) {
        step->json = ((const chat *)before.state)->json;
        hr_bind_remove(binder, step->json);
        return HR_OK;
    }
    status = hr_bind_input(binder, hr_field_is_bytes, "a line of JSON", &step->json, err);
    if (status == HR_EINVAL)
        hr_error_prefix(err, "found no %s", step->in ? step->in : HR_CHAT_WANTED);
    return status;
}

static hr_status bind_tokenizer(chat *step, hr_binder *binder, hr_error *err)
{
    hr_bytes given = hr_text_bytes(step->tokenizer_path);
    hr_status status;
    if (hr_starts_with(given, "{\"", 2)) {
        step->tokenizer_path = NULL;
        hr_bind_content(binder, given);
        status = hr_tokenizer_bind_text(binder, given, &step->tokenizer, err);
    } else {
        status = hr_tokenizer_bind(binder, step->tokenizer_path, &step->tokenizer, err);
    }
    if (status) return status;
    bool *is_special = hr_arena_calloc(hr_bind_arena(binder),
                                       hr_tokenizer_id_limit(step->tokenizer), sizeof(bool));
    if (!is_special) return hr_no_memory(err);
    size_t count;
    const hr_added_token *added = hr_tokenizer_added(step->tokenizer, &count);
    for (size_t i = 0; i < count; i++) is_special[added[i].id] = added[i].special;
    step->is_special = is_special;
    return HR_OK;
}

static hr_status bind_outputs(chat *step, hr_binder *binder, hr_error *err)
{
    hr_field ids = {"ids", HR_INT64, 1, {HR_VARIES}, 1}, labels = ids;
    labels.name = HR_LABELS;
    hr_attribute tokenizer = {.name = HR_TOKENIZER_ATTRIBUTE,
                              .number = hr_tokenizer_id_limit(step->tokenizer),
                              .text = step->tokenizer_path,
                              .object = step->tokenizer};
    hr_status status = hr_bind_output(binder, &ids, &step->ids, err);
    if (!status) status = hr_bind_output(binder, &labels, &step->labels, err);
    if (!status)
        status =
            hr_bind_set_attribute(binder, step->labels, (hr_attribute){.name = HR_LABELS}, err);
    return status ? status : hr_bind_set_attribute(binder, step->ids, tokenizer, err);
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    chat *step = state;
    step->notes = hr_bind_settings(binder)->notes;
    step->cpu = hr_bind_settings(binder)->cpu;
    step->most_bytes = (size_t)hr_bind_settings(binder)->max_record_bytes;
    hr_status status = bind_input(step, binder, err);
    if (!status) status = bind_tokenizer(step, binder, err);
    if (!status)
        status = hr_template_choose(&step->choice, step->template, step->tokenizer,
                                    step->tokenizer_path, binder, err);
    hr_step_counter *counter;
    if (!status) status = hr_bind_counter(binder, "nothing_to_learn", &counter, err);
    if (status) return status;
    step->unlearnt = hr_tally_create(counter);
    if (!step->unlearnt) return hr_no_memory(err);
    chat_local probing = {0};
    status = search_for_labels(step, &probing, binder, err);
    free_local(step, &probing);
    return status ? status : bind_outputs(step, binder, err);
}

static void free_state(void *state)
{
    chat *step = state;
    hr_tokenizer_free(step->tokenizer);
    hr_tally_free(step->unlearnt);
}

static const hr_option options[] = {
    {.name = "tokenizer",
     .help = "A tokenizer.json, its folder, or the JSON itself",
     .type = HR_OPT_STRING,
     .offset = offsetof(chat, tokenizer_path),
     .flags = HR_POSITIONAL | HR_REQUIRED | HR_READS_PATH | HR_KNOWN_BY_CONTENT},
    {.name = "template",
     .help = "chatml, llama3, gemma, mistral, a file, or its JSON (as the model's folder suggests)",
     .type = HR_OPT_STRING,
     .offset = offsetof(chat, template),
     .flags = HR_READS_PATH | HR_KNOWN_BY_CONTENT,
     .other_names = "chat_template"},
    {.name = "loss",
     .help = "What is learnt: the assistant's turns, the last of those, or every token",
     .type = HR_OPT_CHOICE,
     .offset = offsetof(chat, loss),
     .def = "assistant",
     .choices = "assistant|last|all"},
    {.name = "max_length",
     .help = "Keeps only so many first tokens",
     .type = HR_OPT_INT,
     .offset = offsetof(chat, max_length),
     .min = 1,
     .max = 0x1p53},
    {.name = "split_special",
     .help = "Special tokens that a message spells stay plain text",
     .type = HR_OPT_BOOL,
     .offset = offsetof(chat, split_special),
     .def = "false",
     .other_names = "split_special_tokens|sanitize_control_tokens"},
    {.name = "in",
     .help =
         "The column or key of the messages (messages, conversations, or prompt and completion)",
     .type = HR_OPT_STRING,
     .offset = offsetof(chat, in)},
    {0},
};

const hr_parser hr_parser_chat = {
    .name = "chat",
    .help = "Turns a chat into ragged `ids`, and `labels` that are -100 where nothing is learnt",
    .options = options,
    .state_size = sizeof(chat),
    .local_size = sizeof(chat_local),
    .takes_lines = true,
    .takes_elements = true,
    .drops_blanks = true,
    .bind = bind,
    .parse = parse,
    .free_local = free_local,
    .visit_buffers = visit_buffers,
    .free_state = free_state,
};
