/* Unicode's four normal forms. Only the stretches that may change are taken apart, and a text
 * without any stays where it is. */
#include "io/text/utf8.h"
#include "parsers/tokenizer/normalizers/normalizers.h"
#include "parsers/tokenizer/unicode/segment.h"
#include "parsers/tokenizer/unicode/stops.h"

typedef struct form_state {
    const hr_unicode *unicode;
    bool compatible, composes;
    unsigned doubtful; /* a character without these traits stays, and starts a segment */
    hr_stops stops;
} form_state;

static bool is_doubtful(const void *state, uint32_t code)
{
    const form_state *form = state;
    return hr_traits_of(form->unicode, code) & form->doubtful;
}

static hr_status load(void *state, const hr_json_token *json, const hr_tokenizer_loading *loading,
                      hr_error *err)
{
    (void)loading, (void)err;
    form_state *form = state;
    form->unicode = hr_unicode_tables();
    form->compatible = hr_config_is(json, "type", "NFKC") || hr_config_is(json, "type", "NFKD");
    form->composes = hr_config_is(json, "type", "NFKC") || hr_config_is(json, "type", "NFC");
    form->doubtful = HR_TRAIT_COMBINING | (form->compatible ? HR_TRAIT_NFKD : 0) |
                     (form->composes ? HR_TRAIT_NFC | HR_TRAIT_SECOND : HR_TRAIT_NFD);
    hr_stops_init(&form->stops, is_doubtful, form);
    return HR_OK;
}

static unsigned next_doubts(const form_state *form, const uint8_t **at)
{
    return hr_traits_of(form->unicode, hr_next_code(at)) & form->doubtful;
}

/* The next run of characters that may change, which is empty at the end. */
static hr_bytes next_doubtful(const form_state *form, const uint8_t *at, const uint8_t *end)
{
    while (at < end) {
        if (!hr_stops_at(&form->stops, at)) {
            at += hr_ascii_size((hr_bytes){at, (size_t)(end - at)});
            at += hr_stops_pass(&form->stops, at, end, NULL);
            continue;
        }
        const uint8_t *start = at;
        unsigned doubts = next_doubts(form, &at);
        if (!doubts) continue;
        const uint8_t *second = at;
        for (const uint8_t *next = at; at < end && next_doubts(form, &next);) at = next;
        /* A lone mark that composes with nothing is in order. */
        if (doubts != HR_TRAIT_COMBINING || at != second)
            return (hr_bytes){start, (size_t)(at - start)};
    }
    return (hr_bytes){end, 0};
}

static bool fill_segment(const form_state *form, hr_form_segment *segment, const uint8_t *at,
                         const uint8_t *end)
{
    segment->items.size = 0;
    while (at < end)
        if (!hr_segment_decompose(segment, form->unicode, hr_next_code(&at), form->compatible))
            return false;
    if (!hr_segment_order(segment)) return false;
    if (form->composes) hr_segment_compose(segment, form->unicode);
    return true;
}

static bool append_items(hr_buf *room, const hr_form_segment *segment, size_t first, size_t end)
{
    const hr_segment_item *items = HR_BUF_ITEMS(segment->items, hr_segment_item);
    uint8_t *to = hr_buf_room(room, 4 * (end - first));
    if (!to) return false;
    for (size_t i = first; i < end; i++) to = hr_utf8_put(to, items[i].code);
    room->size = (size_t)(to - room->data);
    return true;
}

static hr_status normalize(const void *state, void *local, hr_passage *passage, hr_buf *room,
                           hr_error *err)
{
    const form_state *form = state;
    hr_form_segment *segment = local;
    const uint8_t *done = passage->text.data, *end = done + passage->text.size;
    const uint8_t *lead_end = done + passage->lead;
    for (hr_bytes run; (run = next_doubtful(form, done, end)).size; done = run.data + run.size) {
        const uint8_t *start = run.data, *stop = start + run.size;
        if (form->composes && start > done) start = hr_code_before(start);
        if (!fill_segment(form, segment, start, stop) ||
            !hr_buf_append(room, done, (size_t)(start - done)))
            return hr_no_memory(err);
        size_t leading = 0;
        if (start < lead_end) {
            leading = hr_segment_items_of(segment, hr_code_count(start, HR_MIN(stop, lead_end)));
            if (!append_items(room, segment, 0, leading)) return hr_no_memory(err);
            passage->lead = room->size + (lead_end > stop ? (size_t)(lead_end - stop) : 0);
        }
        if (!append_items(room, segment, leading, HR_BUF_COUNT(segment->items, hr_segment_item)))
            return hr_no_memory(err);
    }
    if (done == passage->text.data) return HR_OK;
    if (!hr_buf_append(room, done, (size_t)(end - done))) return hr_no_memory(err);
    passage->text = (hr_bytes){room->data, room->size};
    return HR_OK;
}

#define FORM(name)                                           \
    {                                                        \
        .component = {.type = (name),                        \
                      .state_size = sizeof(form_state),      \
                      .local_size = sizeof(hr_form_segment), \
                      .free_local = hr_segment_free,         \
                      .visit_buffers = hr_segment_visit},    \
        .load = load, .normalize = normalize,                \
    }

const hr_normalizer hr_normalizer_nfc = FORM("NFC");
const hr_normalizer hr_normalizer_nfd = FORM("NFD");
const hr_normalizer hr_normalizer_nfkc = FORM("NFKC");
const hr_normalizer hr_normalizer_nfkd = FORM("NFKD");
