/* Precompiled applies SentencePiece's character map, the way `tokenizers` does. A grapheme cluster
 * of under six bytes is replaced whole by the shortest key that it starts with. In any other
 * cluster each character is looked up alone.
 *
 * The map is the size of a trie, the trie as a double array, and replacements that end with NUL. */
#include "io/text/base64.h"
#include "io/text/utf8.h"
#include "parsers/tokenizer/normalizers/normalizers.h"
#include "parsers/tokenizer/parts/utf8_check.h"
#include "parsers/tokenizer/unicode/graphemes.h"
#include "parsers/tokenizer/unicode/stops.h"

enum { LONG_CLUSTER = 6, NO_KEY = -1, DAMAGED = -2 };

typedef struct map_state {
    const hr_unicode *unicode;
    const uint8_t *units;
    size_t unit_count;
    hr_bytes replacements; /* a NUL follows */
    uint8_t controls[' ']; /* the one byte that each becomes, or 0 if it is not that simple */
    hr_stops stops;
} map_state;

static uint32_t unit_at(const map_state *map, size_t node)
{
    return hr_load_le32(map->units + 4 * node);
}

static uint32_t offset_of(uint32_t unit)
{
    return unit >> 10 << (unit & 0x200 ? 8 : 0);
}

/* The place among the replacements for the shortest key that the text starts with. */
HR_INLINE int64_t look_up(const map_state *map, const uint8_t *at, const uint8_t *end)
{
    size_t node = offset_of(unit_at(map, 0));
    for (; at < end && *at; at++) {
        node ^= *at;
        if (node >= map->unit_count) return DAMAGED;
        uint32_t unit = unit_at(map, node);
        if ((unit & 0x800000FF) != *at) break;
        node ^= offset_of(unit);
        if (!(unit & 0x100)) continue;
        if (node >= map->unit_count) return DAMAGED;
        uint32_t place = unit_at(map, node) & 0x7FFFFFFF;
        if (place > map->replacements.size) return DAMAGED;
        return (map->replacements.data[place] & 0xC0) == 0x80 ? DAMAGED : (int64_t)place;
    }
    return NO_KEY;
}

static unsigned kind_of(const map_state *map, uint32_t code)
{
    return hr_traits_of(map->unicode, code) & HR_TRAIT_GRAPHEME;
}

static bool starts_cluster(unsigned kind)
{
    const unsigned starters = 1u << HR_GRAPHEME_OTHER | 1u << HR_GRAPHEME_CONSONANT |
                              1u << HR_GRAPHEME_PICTURE | 1u << HR_GRAPHEME_LV |
                              1u << HR_GRAPHEME_LVT;
    return starters >> kind & 1;
}

static bool may_change(const void *map, uint32_t code)
{
    uint8_t bytes[4];
    const uint8_t *end = hr_utf8_put(bytes, code);
    return !starts_cluster(kind_of(map, code)) || look_up(map, bytes, end) != NO_KEY;
}

static hr_status load(void *state, const hr_json_token *json, const hr_tokenizer_loading *loading,
                      hr_error *err)
{
    map_state *map = state;
    const hr_json_token *member;
    hr_status status =
        hr_config_require(json, "precompiled_charsmap", HR_JSON_STRING, &member, err);
    if (status) return status;
    hr_bytes text = member->text;
    while (text.size && text.data[text.size - 1] == '=') text.size--;
    uint8_t *bytes = hr_arena_calloc(loading->arena, text.size + 1, 1);
    if (!bytes) return hr_no_memory(err);
    size_t size = hr_base64_decode(text, bytes);
    if (size != text.size * 3 / 4)
        return hr_fail(err, HR_EINVAL, "precompiled_charsmap is not base64");
    map->unit_count = size < 4 ? 0 : hr_load_le32(bytes) / 4;
    size_t trie_end = 4 + 4 * map->unit_count;
    if (!map->unit_count || trie_end > size)
        return hr_fail(err, HR_EINVAL, "precompiled_charsmap is cut off");
    map->units = bytes + 4;
    map->replacements = (hr_bytes){bytes + trie_end, size - trie_end};
    if (hr_utf8_check_select(loading->settings->cpu)(map->replacements) < map->replacements.size)
        return hr_fail(err, HR_EINVAL, "the replacements in precompiled_charsmap are not UTF-8");
    map->unicode = hr_unicode_tables();
    for (size_t control = 0; control < sizeof map->controls; control++) {
        uint8_t byte = (uint8_t)control;
        int64_t place = look_up(map, &byte, &byte + 1);
        const uint8_t *to = map->replacements.data + HR_MAX(place, 0);
        /* A line feed may join a carriage return. */
        if (byte != '\r' && place >= 0 && to[0] && !to[1]) map->controls[byte] = to[0];
    }
    hr_stops_init(&map->stops, may_change, map);
    return HR_OK;
}

/* Follows the lead as `tokenizers` does. Each new character takes the place of an old one while
 * there are any. Old ones that are left over go to the latest new one, and are forgotten if there
 * is none yet. */
typedef struct lead_tracker {
    size_t lead_count; /* in characters */
    size_t passed;     /* old characters before the latest new one */
    size_t share;      /* those that the latest stands for */
    size_t latest_end; /* 0 if there is none */
    size_t lead;
    bool is_done;
} lead_tracker;

static void settle_latest(lead_tracker *tracker)
{
    if (tracker->passed + (tracker->share > 0) > tracker->lead_count) tracker->is_done = true;
    if (!tracker->is_done) tracker->lead = tracker->latest_end;
    tracker->passed += tracker->share;
}

/* The new text is what `room` has from `start` on. */
static void track(lead_tracker *tracker, size_t old_count, const hr_buf *room, size_t start)
{
    for (const uint8_t *at = room->data + start; at < room->data + room->size;) {
        settle_latest(tracker);
        hr_next_code(&at);
        tracker->latest_end = (size_t)(at - room->data);
        tracker->share = old_count > 0;
        old_count -= old_count > 0;
    }
    if (tracker->latest_end) tracker->share += old_count;
}

typedef struct map_pass {
    const map_state *map;
    const hr_passage *passage;
    hr_buf *room; /* always has space for the rest of the text as it is, and 8 bytes more */
    lead_tracker tracker;
} map_pass;

/* Writes what look_up() gave for the text from `at` to `end`. */
static hr_status put(map_pass *pass, int64_t place, const uint8_t *at, const uint8_t *end,
                     hr_error *err)
{
    hr_buf *room = pass->room;
    size_t start = room->size;
    if (place == DAMAGED)
        return hr_fail(err, HR_EDATA, "the tokenizer's precompiled_charsmap is damaged at %s",
                       hr_quote(at, (size_t)(end - at)).text);
    if (place == NO_KEY) {
        memcpy(room->data + start, at, 4);
        room->size += (size_t)(end - at);
    } else {
        hr_bytes text = pass->passage->text;
        hr_bytes replacement = hr_text_bytes((const char *)pass->map->replacements.data + place);
        if (start + replacement.size > pass->passage->most)
            return hr_passage_too_long(pass->passage, err);
        uint8_t *to =
            hr_buf_room(room, replacement.size + (size_t)(text.data + text.size - end) + 8);
        if (!to) return hr_no_memory(err);
        memcpy(to, replacement.data, replacement.size);
        room->size += replacement.size;
    }
    if (!pass->tracker.is_done) track(&pass->tracker, hr_code_count(at, end), room, start);
    return HR_OK;
}

static hr_status put_cluster(map_pass *pass, const uint8_t *at, const uint8_t *end, hr_error *err)
{
    int64_t place = end - at < LONG_CLUSTER ? look_up(pass->map, at, end) : NO_KEY;
    if (place != NO_KEY) return put(pass, place, at, end, err);
    hr_status status = HR_OK;
    for (const uint8_t *next = at; !status && at < end; at = next) {
        hr_next_code(&next);
        status = put(pass, look_up(pass->map, at, next), at, next, err);
    }
    return status;
}

/* Copies characters that never join each other, and are no keys or simple controls, and returns
 * their size. The last of them is left if a mark follows. */
static size_t copy_simple(const map_state *map, const uint8_t *start, const uint8_t *end,
                          uint8_t *to)
{
    const uint8_t *at = start;
    while (at < end) {
        if (!hr_stops_at(&map->stops, at)) {
            at += hr_stops_pass(&map->stops, at, end, to + (at - start));
            continue;
        }
        if (*at < ' ' && map->controls[*at]) {
            to[at - start] = map->controls[*at];
            at++;
            continue;
        }
        const uint8_t *next = at;
        unsigned kind = kind_of(map, hr_next_code(&next));
        if (kind == HR_GRAPHEME_CONTROL) break;
        if (!starts_cluster(kind)) return at == start ? 0 : (size_t)(hr_code_before(at) - start);
        if (look_up(map, at, next) != NO_KEY) break;
        memcpy(to + (at - start), at, 4);
        at = next;
    }
    return (size_t)(at - start);
}

static hr_status normalize(const void *state, void *local, hr_passage *passage, hr_buf *room,
                           hr_error *err)
{
    (void)local;
    const map_state *map = state;
    const uint8_t *at = passage->text.data, *end = at + passage->text.size;
    if (!hr_buf_room(room, passage->text.size + 8)) return hr_no_memory(err);
    map_pass pass = {.map = map, .passage = passage, .room = room};
    pass.tracker.lead_count = hr_code_count(at, at + passage->lead);
    pass.tracker.is_done = !passage->lead;
    while (at < end) {
        if (pass.tracker.is_done) {
            size_t size = copy_simple(map, at, end, room->data + room->size);
            room->size += size;
            at += size;
            if (at == end) break;
        }
        const uint8_t *next = hr_grapheme_end(map->unicode, at, end);
        hr_status status = put_cluster(&pass, at, next, err);
        if (status) return status;
        at = next;
    }
    settle_latest(&pass.tracker);
    passage->lead = pass.tracker.lead;
    passage->text = (hr_bytes){room->data, room->size};
    return HR_OK;
}

const hr_normalizer hr_normalizer_precompiled = {
    .component = {.type = "Precompiled", .state_size = sizeof(map_state)},
    .load = load,
    .normalize = normalize,
};
