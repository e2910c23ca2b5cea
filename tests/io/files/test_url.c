#include "io/files/url.h"
#include "tests/support/fixtures.h"

Test(url, decoding_undoes_encoding_for_every_byte)
{
    uint8_t bytes[256];
    char text[3 * sizeof bytes + 1];
    for (size_t i = 0; i < sizeof bytes; i++) bytes[i] = (uint8_t)i;
    size_t size = hr_url_encode_into(text, (hr_bytes){bytes, sizeof bytes}, "/");
    cr_assert_eq(size, strlen(text));
    assert_contains(text, "%2A%2B%2C-./0123456789%3A");
    cr_assert_eq(hr_url_decode(text), sizeof bytes);
    cr_assert_arr_eq(text, bytes, sizeof bytes);
}

Test(url, decoding_keeps_what_is_no_escape_and_happens_once)
{
    char text[] = "%c3%A9+%2541%g0%+1%%41%4";
    size_t size = hr_url_decode(text);
    cr_assert_str_eq(text, "é+%41%g0%+1%A%4");
    cr_assert_eq(size, strlen(text));
}
