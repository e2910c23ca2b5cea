/* Finding and reading a tokenizer's file. */
#include "core/step/sharing.h"
#include "io/files/local.h"
#include "io/files/url.h"
#include "io/text/encoding.h"
#include "parsers/tokenizer/engine.h"

static bool name_file(hr_tokenizer_file *file, const char *folder, const char *name)
{
    size_t length = strlen(folder);
    file->path.size = 0;
    return hr_buf_printf(&file->path, "%s%s%s", folder,
                         length && folder[length - 1] == '/' ? "" : "/", name);
}

static bool is_there(const hr_tokenizer_file *file, const hr_settings *settings)
{
    return hr_local_kind(settings->filesystem, (const char *)file->path.data) == HR_REGULAR_FILE;
}

/* Where a folder has neither, the error is to name the first. */
static bool choose_file(hr_tokenizer_file *file, const char *folder, const hr_settings *settings)
{
    if (!name_file(file, folder, "tokenizer.json")) return false;
    if (hr_is_url(folder) || is_there(file, settings)) return true;
    if (!name_file(file, folder, "vocab.json")) return false;
    return is_there(file, settings) || name_file(file, folder, "tokenizer.json");
}

/* As NAME or OWNER/NAME does on the Hugging Face Hub. Such a name may have dots. */
static bool may_name_model(const char *path)
{
    const char *dot = strrchr(path, '.');
    if (dot && hr_choice_index(".json|.txt", dot) >= 0) return false;
    return path[0] != '/' && path[0] != '.' && strchr(path, '/') == strrchr(path, '/');
}

hr_status hr_tokenizer_file_read(const char *path, const hr_settings *settings,
                                 hr_tokenizer_file *file, hr_error *err)
{
    size_t length = strlen(path);
    bool has_slash = length && path[length - 1] == '/';
    file->in_folder =
        hr_is_url(path) ? has_slash : hr_local_kind(settings->filesystem, path) == HR_FOLDER;
    bool named = file->in_folder ? choose_file(file, path, settings)
                                 : hr_buf_printf(&file->path, "%s", path);
    if (!named) return hr_no_memory(err);
    hr_status status = hr_read_whole_text(settings->filesystem, (const char *)file->path.data,
                                          HR_TOKENIZER_MAX_BYTES, &file->text, err);
    if (status && status != HR_ENOMEM && may_name_model(path) &&
        hr_local_kind(settings->filesystem, path) == HR_NOTHING)
        hr_error_append(err, "; a model is given as a local folder, which `hf download OWNER/NAME "
                             "--local-dir FOLDER` makes");
    return status;
}

void hr_tokenizer_file_free(hr_tokenizer_file *file)
{
    hr_buf_free(&file->path);
    hr_buf_free(&file->text);
}

const char *hr_tokenizer_file_name(const hr_tokenizer_file *file, const hr_settings *settings)
{
    const char *path = (const char *)file->path.data, *name = "the tokenizer";
    if (!hr_is_url(path)) return path;
    return hr_url_name(settings->filesystem, path, true, &name, NULL) ? "the tokenizer" : name;
}

hr_status hr_tokenizer_bind_text(hr_binder *binder, hr_bytes json, hr_tokenizer **tokenizer,
                                 hr_error *err)
{
    *tokenizer = hr_bind_find_shared(binder, json);
    if (*tokenizer) {
        (*tokenizer)->other_owners++;
        return HR_OK;
    }
    hr_status status = hr_tokenizer_load(json, hr_bind_settings(binder), tokenizer, err);
    if (!status) hr_bind_offer_shared(binder, *tokenizer);
    return status;
}

hr_status hr_tokenizer_bind_file(hr_binder *binder, const hr_tokenizer_file *file,
                                 hr_tokenizer **tokenizer, hr_error *err)
{
    hr_bytes json = {file->text.data, file->text.size};
    hr_bind_content(binder, json);
    hr_status status = hr_tokenizer_bind_text(binder, json, tokenizer, err);
    if (!status) return HR_OK;
    return hr_config_within(hr_tokenizer_file_name(file, hr_bind_settings(binder)), status, err);
}

hr_status hr_tokenizer_bind(hr_binder *binder, const char *path, hr_tokenizer **tokenizer,
                            hr_error *err)
{
    *tokenizer = NULL;
    hr_tokenizer_file file = {0};
    hr_status status = hr_tokenizer_file_read(path, hr_bind_settings(binder), &file, err);
    if (!status) status = hr_tokenizer_bind_file(binder, &file, tokenizer, err);
    hr_tokenizer_file_free(&file);
    return status;
}
