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

static bool numbers_tokens(const hr_json_token *object)
{
    if (object->kind != HR_JSON_OBJECT || !hr_config_count(object)) return false;
    HR_CONFIG_EACH (key, object)
        if (key[1].kind != HR_JSON_INTEGER) return false;
    return true;
}

/* As MMS has it. */
static hr_status refuse_languages(const hr_json_token *root, hr_error *err)
{
    if (root->kind != HR_JSON_OBJECT || !hr_config_count(root)) return HR_OK;
    HR_CONFIG_EACH (key, root)
        if (!numbers_tokens(key + 1)) return HR_OK;
    return hr_fail(err, HR_EINVAL,
                   "it has a vocabulary for each language, such as %s; save yours as a file of its "
                   "own",
                   hr_quote(root[1].text.data, root[1].text.size).text);
}

static hr_status check_alphabet(const hr_json_token *root, hr_error *err)
{
    HR_CONFIG_EACH (key, root)
        if (!is_one_character(key->text) && !is_marker(key->text))
            return hr_fail(err, HR_EINVAL,
                           "its token %s is not one character; for subwords, give the model's "
                           "tokenizer.json; for phonemes with spaces between them, give a file "
                           "with a token on each line, in the order of their ids",
                           hr_quote(key->text.data, key->text.size).text);
    if (hr_config_member(root, "|")) return HR_OK;
    return hr_fail(err, HR_EINVAL,
                   "it lacks \"|\", which stands for a space; give that token the id that a "
                   "space should get");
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

static hr_status replace_text(hr_tokenizer_file *file, const hr_json_token *root,
                              const char **unknown, hr_error *err)
{
    hr_status status = check_alphabet(root, err);
    if (status) return status;
    hr_buf json = {0};
    bool is_written = write_tokenizer(root, (hr_bytes){file->text.data, file->text.size}, &json);
    *unknown = unknown_token(root);
    hr_buf_free(&file->text);
    file->text = json;
    return is_written ? HR_OK : hr_no_memory(err);
}

hr_status hr_tokenizer_file_from_alphabet(hr_tokenizer_file *file, const hr_settings *settings,
                                          const char **unknown, hr_error *err)
{
    static const char key[] = "\"model\"";
    hr_bytes text = {file->text.data, file->text.size};
    *unknown = NULL;
    /* This spares parsing a tokenizer.json twice. */
    if (!text.size || memmem(text.data, text.size, key, sizeof key - 1)) return HR_OK;

    hr_json_tape tape = {0};
    const hr_json_token *root;
    hr_error ignored; /* the tokenizer's loader words what is wrong */
    hr_status status = hr_json_read(&tape, text, &root, &ignored);
    if (status)
        status = status == HR_ENOMEM ? hr_no_memory(err) : HR_OK;
    else if (numbers_tokens(root))
        status = replace_text(file, root, unknown, err);
    else
        status = refuse_languages(root, err);
    hr_json_tape_free(&tape);
    return status ? hr_config_within(hr_tokenizer_file_name(file, settings), status, err) : HR_OK;
}
