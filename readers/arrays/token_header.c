#include "readers/arrays/token_header.h"

/* llm.c and modded-nanogpt: 256 int32, of which three are used: a magic number, a version and the
 * number of tokens. */
static bool parse_llm_c(const uint8_t *head, hr_token_header *header)
{
    uint32_t magic = hr_load_le32(head), version = hr_load_le32(head + 4);
    bool gpt2 = magic == 20240520 && version == 1, llama3 = magic == 20240801 && version == 7;
    *header =
        (hr_token_header){"llm.c", gpt2 ? HR_UINT16 : HR_UINT32, 1024, hr_load_le32(head + 8)};
    return gpt2 || llama3;
}

/* The PackedDataset of lit-gpt and TinyLlama: a name, a u64 version, a byte for the type, and the
 * number of tokens as a u64. */
static bool parse_lit_gpt(const uint8_t *head, hr_token_header *header)
{
    static const hr_dtype types[] = {[1] = HR_UINT8, [2] = HR_INT8,  [3] = HR_INT16,
                                     [4] = HR_INT32, [5] = HR_INT64, [8] = HR_UINT16};
    if (memcmp(head, "LITPKDS", 7) != 0 || hr_load_le64(head + 7) != 1) return false;
    uint8_t code = head[15];
    uint64_t tokens = hr_load_le64(head + 16);
    if (code >= HR_COUNT(types) || !types[code] || tokens > INT64_MAX / 8) return false;
    *header = (hr_token_header){"lit-gpt", types[code], 24, (int64_t)tokens};
    return true;
}

bool hr_token_header_parse(hr_bytes head, hr_token_header *header)
{
    return head.size >= HR_TOKEN_HEADER_START &&
           (parse_llm_c(head.data, header) || parse_lit_gpt(head.data, header));
}
