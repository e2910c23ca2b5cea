/* Annotated files. Unless their reader is named, they are read as text or as a plain folder. */
#include "cli/common/feed.h"
#include "cli/suggest/content.h"
#include "cli/suggest/hints.h"

#include <glob.h>
#include <string.h>

/* A COCO file whose images are not found is one all the same, and its error says what to do. */
static bool is_coco(hr_reader_options options)
{
    options.format = "coco";
    cli_preview trial;
    cli_preview_read(&trial, options, NULL, 1);
    bool lacks_images = trial.failed && strstr(trial.error.message, "coco(root=");
    bool fits = trial.count || trial.skipped || lacks_images;
    cli_preview_free(&trial);
    return fits;
}

/* Text files beside images may be captions, so some must hold objects. */
static bool is_yolo(hr_reader_options options)
{
    options.format = "yolo";
    cli_preview trial;
    cli_preview_read(&trial, options, NULL, CLI_PREVIEW_RECORDS);
    /* The error for a YAML file names the folders to give. */
    bool fits = trial.failed && strstr(trial.error.message, "yolo(yaml=\"");
    for (int i = 0; i < trial.count; i++) fits |= cli_preview_at(&trial, i, "boxes").count > 0;
    cli_preview_free(&trial);
    return fits;
}

static bool is_librispeech(hr_reader_options options, const cli_preview *records)
{
    bool is_folder = strcmp(records->format, "folder") == 0;
    const char *medium = is_folder ? cli_usual_content(records, "data")->medium : NULL;
    if (!(medium && strcmp(medium, "audio") == 0) && !strstr(cli_source(&options, 0), ".trans.txt"))
        return false;
    options.format = "librispeech";
    cli_preview trial;
    cli_preview_read(&trial, options, NULL, CLI_MEDIA_TRIED);
    bool fits = trial.count > 0;
    cli_preview_free(&trial);
    return fits;
}

/* A recording that is named alone is a sample only for a chain that decodes it. */
static bool is_recording(hr_reader_options options, const cli_preview *records)
{
    if (!records->failed || records->error.status != HR_EINVAL) return false;
    cli_preview trial;
    cli_preview_read(&trial, options, "decode_audio(rate=8000) | random_segment(0.01)", 1);
    bool fits = (trial.count || trial.skipped) && strcmp(trial.format, "folder") == 0;
    cli_preview_free(&trial);
    return fits;
}

const char *cli_reader_of_annotations(hr_reader_options options, const cli_preview *records)
{
    const char *source = cli_source(&options, 0);
    if (options.format || options.names || !source) return NULL;
    if (is_librispeech(options, records)) return "librispeech";
    if (is_recording(options, records)) return "folder";
    bool is_yaml = strcasestr(source, ".yaml") || strcasestr(source, ".yml");
    if (is_yaml || strcmp(records->format, "folder") == 0) return is_yolo(options) ? "yolo" : NULL;
    return strcasestr(source, ".json") && is_coco(options) ? "coco" : NULL;
}

void cli_point_to_coco_files(hr_reader_options options)
{
    const char *source = cli_source(&options, 0);
    if (options.format || !source || !*source) return;
    cli_text pattern = {0};
    cli_add(&pattern, "%s%s{annotations/instances*,*.coco,*/*.coco}.json", source,
            source[strlen(source) - 1] == '/' ? "" : "/");
    glob_t files;
    if (glob(cli_string(&pattern), GLOB_BRACE, NULL, &files) == 0) {
        cli_warn("for the images with their objects, give a COCO file as the source, such as %s",
                 files.gl_pathv[0]);
        globfree(&files);
    }
    cli_text_free(&pattern);
}
