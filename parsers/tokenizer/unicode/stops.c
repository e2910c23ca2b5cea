#include "parsers/tokenizer/unicode/stops.h"

#include "io/text/utf8.h"

static void stop_at_byte(hr_stops *stops, unsigned first)
{
    for (unsigned second = 0; second < 256; second++) stops->by_pair[second << 8 | first] = 1;
}

void hr_stops_init(hr_stops *stops, bool (*is_stop)(const void *state, uint32_t code),
                   const void *state)
{
    stops->passes_printable = true;
    for (uint8_t byte = 0; byte < 0x80; byte++) {
        if (!is_stop(state, byte)) continue;
        stop_at_byte(stops, byte);
        if (hr_is_printable(byte)) stops->passes_printable = false;
    }
    for (uint32_t code = 0x80; code < 0x10000; code++) {
        if (!is_stop(state, code)) continue;
        uint8_t bytes[4];
        hr_utf8_put(bytes, code);
        stops->by_pair[hr_load_le16(bytes)] = 1;
    }
    for (unsigned first = 0xF0; first <= 0xF4; first++) stop_at_byte(stops, first);
}
