#include "parsers/chat/choice.h"

#include "io/files/local.h"
#include "io/files/url.h"
#include "io/text/encoding.h"
#include "parsers/chat/jinja.h"

#define MOST_CONFIG_BYTES (64 << 20)
#define DERIVE_ADVICE                                                                           \
    "in Python, headrace.Chat(tokenizer) follows the model's own, and its save(FILE) writes a " \
    "file for template=FILE"

/* The Jinja template in the model's folder. */
typedef struct model_template {
    const char *path; /* NULL if there is none */
    hr_bytes jinja;
    hr_buf file;
    hr_json_tape tape;
} model_template;

static bool holds(hr_bytes text, const char *piece)
{
    return text.size && memmem(text.data, text.size, piece, strlen(piece));
}

/* A configuration has one template, or a list of them with names. */
static const hr_json_token *template_in(const hr_json_token *config)
{
    const hr_json_token *value = hr_config_member(config, "chat_template");
    if (!value || value->kind != HR_JSON_ARRAY) return value;
    HR_CONFIG_EACH (item, value)
        if (hr_config_is(item, "name", "default")) return hr_config_member(item, "template");
    return NULL;
}

static hr_status read_model_file(model_template *model, const char *path, bool is_json,
                                 const hr_filesystem *filesystem, hr_error *err)
{
    model->file.size = 0;
    hr_status status = hr_read_whole_text(filesystem, path, MOST_CONFIG_BYTES, &model->file, err);
    if (status || !model->file.size) return status;
    model->jinja = (hr_bytes){model->file.data, model->file.size};
    if (is_json) {
        const hr_json_token *config;
        status = hr_json_read(&model->tape, model->jinja, &config, err);
        if (status == HR_EDATA) hr_error_prefix(err, "%s", path);
        const hr_json_token *text = status ? NULL : template_in(config);
        if (!text || text->kind != HR_JSON_STRING || !text->text.size) return status;
        model->jinja = text->text;
    }
    model->path = path;
    return HR_OK;
}

/* In the order in which transformers prefers them. */
static hr_status find_model_template(model_template *model, const char *tokenizer,
                                     hr_binder *binder, hr_error *err)
{
    static const char *const names[] = {"chat_template.jinja", "tokenizer_config.json",
                                        "chat_template.json"};
    if (!tokenizer || hr_is_url(tokenizer)) return HR_OK;
    const hr_filesystem *filesystem = hr_bind_settings(binder)->filesystem;
    const char *slash = strrchr(tokenizer, '/');
    bool is_folder = hr_local_kind(filesystem, tokenizer) == HR_FOLDER;
    size_t size = is_folder ? strlen(tokenizer) : slash ? (size_t)(slash + 1 - tokenizer) : 0;
    hr_status status = HR_OK;
    for (size_t i = 0; !status && !model->path && i < HR_COUNT(names); i++) {
        const char *path = hr_arena_printf(hr_bind_arena(binder), "%.*s%s%s", (int)size, tokenizer,
                                           size && tokenizer[size - 1] != '/' ? "/" : "", names[i]);
        if (!path) return hr_no_memory(err);
        if (hr_local_kind(filesystem, path) == HR_REGULAR_FILE)
            status = read_model_file(model, path, i > 0, filesystem, err);
    }
    return status;
}

static bool has_added_token(const hr_tokenizer *tokenizer, hr_bytes text)
{
    size_t count;
    const hr_added_token *added = hr_tokenizer_added(tokenizer, &count);
    for (size_t i = 0; i < count; i++)
        if (hr_bytes_equal(added[i].text, text)) return true;
    return false;
}

static int name_size(const hr_builtin_template *builtin)
{
    return (int)strcspn(builtin->names, "|");
}

static hr_status guess(const hr_builtin_template **builtin, const model_template *model,
                       const hr_tokenizer *tokenizer, hr_notes *notes, hr_error *err)
{
    const hr_builtin_template *each = hr_builtin_templates;
    while (each->names && !(model->path ? holds(model->jinja, each->marker)
                                        : has_added_token(tokenizer, hr_text_bytes(each->marker))))
        each++;
    *builtin = each;
    if (each->names && !model->path)
        hr_note(notes,
                "chat: no template lies beside the tokenizer, so its tokens decide; template=%.*s "
                "settles that",
                name_size(each), each->names);
    if (each->names) return HR_OK;
    if (model->path)
        return hr_fail(err, HR_EINVAL,
                       "the template in %s is none of " HR_BUILTIN_TEMPLATES "; " DERIVE_ADVICE,
                       model->path);
    return hr_fail(err, HR_EINVAL,
                   "give template=, as no template lies beside the tokenizer: a file, or one "
                   "of " HR_BUILTIN_TEMPLATES);
}

/* The user chose it, so it stands whatever the model's template says. */
static void take_named(hr_template_choice *choice, const hr_builtin_template *builtin,
                       const model_template *model, hr_jinja_verdict verdict, hr_notes *notes)
{
    if (!verdict.is_alike)
        hr_note(notes,
                "chat: the template in %s is not written like the built-in %.*s, so the ids may "
                "not be the model's; " DERIVE_ADVICE,
                model->path, name_size(builtin), builtin->names);
    else if (verdict.without_system.size)
        choice->other_default = model->path;
}

/* An outline proves nothing of a template's conditions and variables, so even a likely guess gets a
 * note. It takes the model's default system prompt. */
static hr_status take_guessed(hr_template_choice *choice, const hr_builtin_template *builtin,
                              const model_template *model, hr_jinja_verdict verdict,
                              hr_binder *binder, hr_error *err)
{
    if (!verdict.is_alike)
        return hr_fail(err, HR_EINVAL,
                       "the template in %s is not written like the built-in %.*s; " DERIVE_ADVICE
                       "; template=%.*s takes the built-in one all the same",
                       model->path, name_size(builtin), builtin->names, name_size(builtin),
                       builtin->names);
    if (model->path)
        hr_note(hr_bind_settings(binder)->notes,
                "chat: the template in %s is not run, but taken for the built-in %.*s%s, whose "
                "text it has; " DERIVE_ADVICE,
                model->path, name_size(builtin), builtin->names,
                verdict.without_system.size ? " with a default system prompt" : "");
    choice->template.without_system = verdict.without_system;
    if (verdict.without_system.size) hr_bind_content(binder, verdict.without_system);
    return HR_OK;
}

static hr_status adopt(hr_template_choice *choice, const hr_builtin_template *builtin,
                       bool is_named, const model_template *model, hr_binder *binder, hr_error *err)
{
    choice->template = builtin->template;
    hr_bind_content(binder, hr_text_bytes(builtin->marker));
    hr_jinja_verdict verdict = {.is_alike = true};
    if (model->path && !hr_jinja_compare(model->jinja, builtin, hr_bind_arena(binder), &verdict))
        return hr_no_memory(err);
    if (!is_named) return take_guessed(choice, builtin, model, verdict, binder, err);
    take_named(choice, builtin, model, verdict, hr_bind_settings(binder)->notes);
    return HR_OK;
}

/* `builtin` is NULL if none was named. */
static hr_status choose_builtin(hr_template_choice *choice, const hr_builtin_template *builtin,
                                const hr_tokenizer *tokenizer, const char *tokenizer_path,
                                hr_binder *binder, hr_error *err)
{
    bool is_named = builtin != NULL;
    hr_notes *notes = hr_bind_settings(binder)->notes;
    model_template model = {0};
    hr_status status = find_model_template(&model, tokenizer_path, binder, err);
    if (!status && !is_named) status = guess(&builtin, &model, tokenizer, notes, err);
    if (!status) status = adopt(choice, builtin, is_named, &model, binder, err);
    hr_buf_free(&model.file);
    hr_json_tape_free(&model.tape);
    if (status) return status;
    hr_bytes end = builtin->template.turns[HR_TURN_ASSISTANT].end_of_turn;
    if (!has_added_token(tokenizer, end))
        hr_note(notes,
                "chat: the tokenizer has no token %s, so template=%.*s is written as plain text; "
                "add the template's tokens to it, or give the model's own template",
                hr_quote(end.data, end.size).text, name_size(builtin), builtin->names);
    return HR_OK;
}

static bool is_jinja(hr_bytes text)
{
    return !holds(text, "\"headrace-chat-template\"") && (holds(text, "{%") || holds(text, "{{"));
}

static hr_status load_text(hr_chat_template *template, hr_bytes text, hr_binder *binder,
                           hr_error *err)
{
    hr_bind_content(binder, text);
    if (!is_jinja(text)) return hr_chat_template_load(template, text, hr_bind_arena(binder), err);
    if (holds(text, "\"chat_template\""))
        return hr_fail(err, HR_EINVAL, "its template is Jinja, which is not run; " DERIVE_ADVICE);
    return hr_fail(err, HR_EINVAL,
                   "it is Jinja, which is not run; in Python, headrace.Chat(tokenizer, "
                   "chat_template=TEXT) follows it, and its save(FILE) writes a file for "
                   "template=FILE");
}

static hr_status load_file(hr_chat_template *template, const char *path, hr_binder *binder,
                           hr_error *err)
{
    hr_buf file = {0};
    hr_status status = hr_read_whole_text(hr_bind_settings(binder)->filesystem, path,
                                          HR_TEMPLATE_MAX_BYTES, &file, err);
    if (status == HR_ENOTFOUND && !strchr(path, '/'))
        hr_error_append(err, "; the built-in templates are " HR_BUILTIN_TEMPLATES);
    if (!status && !hr_buf_room(&file, 0)) status = hr_no_memory(err);
    if (!status) {
        status = load_text(template, (hr_bytes){file.data, file.size}, binder, err);
        if (status == HR_EINVAL) hr_error_prefix(err, "%s", path);
    }
    hr_buf_free(&file);
    return status;
}

hr_status hr_template_choose(hr_template_choice *choice, const char *given,
                             const hr_tokenizer *tokenizer, const char *tokenizer_path,
                             hr_binder *binder, hr_error *err)
{
    if (!given) return choose_builtin(choice, NULL, tokenizer, tokenizer_path, binder, err);
    for (const hr_builtin_template *each = hr_builtin_templates; each->names; each++)
        if (hr_choice_index(each->names, given) >= 0)
            return choose_builtin(choice, each, tokenizer, tokenizer_path, binder, err);
    if (given[0] != '{') return load_file(&choice->template, given, binder, err);
    hr_status status = load_text(&choice->template, hr_text_bytes(given), binder, err);
    if (status == HR_EINVAL) hr_error_prefix(err, "template");
    return status;
}
