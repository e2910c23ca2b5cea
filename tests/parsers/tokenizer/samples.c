#include "tests/parsers/tokenizer/samples.h"

#define JSON(...) #__VA_ARGS__

const char sample_text[] =
    "the cat<s> hath 12 hats</s>\n"
    "  It's THE ca\xCC\x81t,\t\xE4\xB8\xAD\xF0\x9F\x98\x80 A\xEF\xAC\x81 <s>  the  <mask> \n"
    "thethethethethethethethethethethethethethethe aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa\n";

// clang-format off
#define BYTE_LEVEL_VOCABULARY JSON(                                                       \
    "vocab": {"t": 0, "h": 1, "e": 2, "a": 3, "c": 4, "Ġ": 5, "Ċ": 6, "1": 7, "2": 8,     \
              "th": 9, "the": 10, "Ġthe": 11, "at": 12, "aa": 13, "ĊĊ": 14, "<": 15,      \
              "s": 16, ">": 17, "Ã": 18, "©": 19, "Ã©": 20})

/* Turns A into a. Of its 256 nodes, all but three are zeros. */
#define ZEROS "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
#define MANY_ZEROS ZEROS ZEROS ZEROS ZEROS ZEROS ZEROS ZEROS
#define MAP "{\"type\": \"Precompiled\", \"precompiled_charsmap\": \"AAQAAAAAAQBBDQAAAAAAgAAA" \
    MANY_ZEROS MANY_ZEROS MANY_ZEROS "AABhAA==\"}"

const char *const sample_tokenizers[SAMPLE_KINDS] = {
    [SAMPLE_GPT2] = "{" JSON(
        "added_tokens": [{"id": 21, "content": "<s>", "special": true, "normalized": true},
                         {"id": 22, "content": "<mask>", "special": true, "lstrip": true}],
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [
            {"type": "Digits", "individual_digits": true},
            {"type": "ByteLevel", "add_prefix_space": false}]},
        "post_processor": {"type": "RobertaProcessing", "cls": ["<s>", 21], "sep": ["<s>", 21]},
        "model":) "{" BYTE_LEVEL_VOCABULARY "," JSON(
            "merges": ["t h", "th e", "Ġ the", "a t", "a a", "Ċ Ċ", "Ã ©"]) "}}",

    [SAMPLE_LLAMA3] = "{" JSON(
        "normalizer": {"type": "NFC"},
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [
            {"type": "Split", "behavior": "Isolated", "invert": false, "pattern": {"Regex":
             "(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\\r\\n\\p{L}\\p{N}]?\\p{L}+|\\p{N}{1,3}| ?[^\\s\\p{L}\\p{N}]+[\\r\\n]*|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+"}},
            {"type": "ByteLevel", "add_prefix_space": false, "use_regex": false}]},
        "post_processor": {"type": "Sequence", "processors": [{"type": "ByteLevel"}]},
        "model":) "{" BYTE_LEVEL_VOCABULARY "," JSON(
            "type": "BPE", "ignore_merges": true, "merges": [["t", "h"], ["a", "t"]]) "}}",

    [SAMPLE_LLAMA2] = JSON({
        "added_tokens": [{"id": 1, "content": "<s>", "special": true, "normalized": true},
                         {"id": 15, "content": "</s>", "special": true, "rstrip": true}],
        "normalizer": {"type": "Sequence", "normalizers": [
            {"type": "Prepend", "prepend": "▁"},
            {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}]},
        "post_processor": {"type": "TemplateProcessing",
            "single": [{"SpecialToken": {"id": "<s>"}}, {"Sequence": {"id": "A"}}],
            "special_tokens": {"<s>": {"ids": [1]}}},
        "model": {"type": "BPE", "unk_token": "<unk>", "fuse_unk": true, "byte_fallback": true,
            "vocab": {"<unk>": 0, "<s>": 1, "<0xC3>": 2, "<0xA9>": 3, "▁": 4, "t": 5, "h": 6,
                      "e": 7, "a": 8, "▁t": 9, "he": 10, "▁the": 11, "<": 12, "s": 13, ">": 14},
            "merges": ["▁ t", "h e", "▁t he"]}}),

    [SAMPLE_BERT] = JSON({
        "truncation": {"max_length": 14, "strategy": "LongestFirst", "direction": "Left"},
        "padding": {"strategy": {"Fixed": 9}, "pad_to_multiple_of": 4, "pad_id": 0},
        "added_tokens": [{"id": 9, "content": "Hats", "single_word": true, "normalized": true}],
        "normalizer": {"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true,
                       "lowercase": true},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "model": {"unk_token": "[UNK]", "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 40,
            "vocab": {"[UNK]": 0, "[CLS]": 1, "[SEP]": 2, "the": 3, "c": 4, "##at": 5, "##a": 6,
                      "a": 7, ",": 8}}}),

    [SAMPLE_T5] = "{\"normalizer\": {\"type\": \"Sequence\", \"normalizers\": [" MAP "," JSON(
            {"type": "Nmt"}, {"type": "NFKC"},
            {"type": "Strip", "strip_left": true, "strip_right": true},
            {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": " "}]},
        "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first"},
        "model": {"unk_id": 0, "byte_fallback": true,
            "vocab": [["<unk>", 0], ["▁", -2.5], ["▁the", -3.0122928619384766], ["t", -4],
                      ["h", -4e0], ["e", -40E-1], ["a", -1], ["aa", -2], ["<0x2C>", 0.0]]}}),

    [SAMPLE_CLIP] = JSON({
        "normalizer": {"type": "Sequence", "normalizers": [
            {"type": "NFD"}, {"type": "StripAccents"}, {"type": "Lowercase"}]},
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [
            {"type": "Split", "behavior": "Removed", "invert": true,
             "pattern": {"Regex": "'s|[\\p{L}]+|[\\p{N}]|[^\\s\\p{L}\\p{N}]+"}},
            {"type": "ByteLevel", "add_prefix_space": false}]},
        "model": {"type": "BPE", "unk_token": "?", "end_of_word_suffix": "</w>",
            "vocab": {"?": 0, "t": 1, "h": 2, "e</w>": 3, "th": 4, "the</w>": 5, "a": 6,
                      "t</w>": 7, "h</w>": 8},
            "merges": ["t h", "th e</w>"]}}),

    [SAMPLE_WORDS] = JSON({
        "padding": {"strategy": "BatchLongest", "pad_to_multiple_of": 2, "direction": "Left"},
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [
            {"type": "CharDelimiterSplit", "delimiter": "1"}, {"type": "WhitespaceSplit"},
            {"type": "Punctuation", "behavior": "MergedWithNext"}, {"type": "Whitespace"},
            {"type": "FixedLength", "length": 3}]},
        "model": {"type": "WordLevel", "unk_token": "?", "vocab": {"?": 0, "the": 7, "cat": 2}}}),

    [SAMPLE_BYTES] = "{" JSON(
        "normalizer": {"type": "Sequence", "normalizers": [
            {"type": "NFKD"}, {"type": "ByteLevel"}]},
        "pre_tokenizer": {"type": "Split", "behavior": "Contiguous",
                          "pattern": {"Regex": "\\d(?=(?:\\d{3})*\\b)|(?>Ġ+)[^t]"}},
        "model":) "{" BYTE_LEVEL_VOCABULARY "," JSON("merges": ["t h", "Ċ Ċ"]) "}}",
};
// clang-format on
