/* The vocab.json of a CTC model is written out as a tokenizer.json, which gives the ids of
 * Wav2Vec2CTCTokenizer in `transformers`. */
#include "parsers/tokenizer/parts/config.h"
#include "parsers/tokenizer/tokenizer.h"

static bool is_one_character(hr_bytes token)
{
    size_t starts = 0;
    for (size_t i = 0; i < token.size; i++) starts += (token.data[i] & 0xC0) != 0x80;
    return starts == 1;
}

/* Such as <unk> or [PAD]. It needs no escapes in JSON. */
static bool is_marker(hr_bytes token)
{
    for (size_t i = 0; i < token.size; i++)
        if (token.data[i] < ' ' || token.data[i] == '"' || token.data[i] == '\\') return false;
    if (token.size < 3) return false;
    uint8_t first = token.data[0], last = token.data[token.size - 1];
    return (first == '<' && last == '>') || (first == '[' && last == ']');
}

/* The bar stands for a space. */
static bool is_alphabet(const hr_json_token *root)
{
    if (!hr_config_member(root, "|")) return false;
    HR_CONFIG_EACH (key, root)
        if (key[1].kind != HR_JSON_INTEGER ||
            !(is_one_character(key->text) || is_marker(key->text)))
            return false;
    return true;
}

static const char *unknown_token(const hr_json_token *root)
{
    return hr_config_member(root, "[UNK]") ? "[UNK]" : "<unk>";
}

static bool write_markers(const hr_json_token *root, hr_buf *json)
{
    const char *comma = "";
    HR_CONFIG_EACH (key, root) {
        if (!is_marker(key->text)) continue;
        if (!hr_buf_printf(
                json,
                "%s{\"content\":\"%.*s\",\"lstrip\":true,\"rstrip\":true,\"normalized\":false}",
                comma, (int)key->text.size, (const char *)key->text.data))
            return false;
        comma = ",";
    }
    return true;
}

/* Frozen: a state holds a hash of this text. */
static bool write_tokenizer(const hr_json_token *root, hr_bytes vocabulary, hr_buf *json)
{
    return hr_buf_printf(json, "{\"added_tokens\":[") && write_markers(root, json) &&
           hr_buf_printf(json,
                         "],\"normalizer\":{\"type\":\"Replace\",\"pattern\":{\"String\":\" \"},"
                         "\"content\":\"|\"},"
                         "\"pre_tokenizer\":{\"type\":\"FixedLength\",\"length\":1},"
                         "\"model\":{\"type\":\"WordLevel\",\"unk_token\":\"%s\",\"vocab\":",
                         unknown_token(root)) &&
           hr_buf_append(json, vocabulary.data, vocabulary.size) && hr_buf_printf(json, "}}");
}

hr_status hr_tokenizer_file_from_alphabet(hr_tokenizer_file *file, const char **unknown,
                                          hr_error *err)
{
    static const char key[] = "\"model\"";
    hr_bytes text = {file->text.data, file->text.size};
    *unknown = NULL;
    /* This spares parsing a tokenizer.json twice. */
    if (!text.size || memmem(text.data, text.size, key, sizeof key - 1)) return HR_OK;

    hr_json_tape tape = {0};
    hr_buf json = {0};
    const hr_json_token *root;
    hr_error ignored; /* the tokenizer's loader words what is wrong */
    hr_status status = hr_json_read(&tape, text, &root, &ignored);
    if (!status && is_alphabet(root)) {
        status = write_tokenizer(root, text, &json) ? HR_OK : HR_ENOMEM;
        *unknown = unknown_token(root);
        hr_buf_free(&file->text);
        file->text = json;
    }
    hr_json_tape_free(&tape);
    return status == HR_ENOMEM ? hr_no_memory(err) : HR_OK;
}
