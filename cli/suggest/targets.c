#include "cli/suggest/targets.h"

#include "cli/suggest/content.h"

#include <string.h>

#define IMAGE_DECODER "decode_image"
/* Fractions that were rounded may reach a little past the image. */
#define FRACTION_SLACK 0.01

static const char *const mask_words[] = {"mask",   "masks",  "annotation",   "annotations", "label",
                                         "labels", "segmap", "segmentation", "seg",         NULL};
static const char *const box_words[] = {"bbox", "bboxes", "box", "boxes", NULL};

/* Dots and underscores part the words of a name. */
static bool has_word(const char *name, const char *const *words)
{
    for (const char *at = name; *at; at += *at != '\0') {
        size_t length = strcspn(at, "._");
        for (const char *const *word = words; *word; word++)
            if (strlen(*word) == length && strncmp(at, *word, length) == 0) return true;
        at += length;
    }
    return false;
}

static const char *name_at(const cli_preview *fields, int field)
{
    return hr_batch_field_name(fields->samples[0], field);
}

static bool holds_images(const cli_preview *fields, int field)
{
    const hr_media_info *content = cli_usual_content(fields, name_at(fields, field));
    return cli_is_encoded_media(content) && strcmp(content->medium, "images") == 0;
}

static int first_images(const cli_preview *fields, bool named_as_mask)
{
    for (int i = 0; fields->count && i < hr_batch_field_count(fields->samples[0]); i++)
        if (has_word(name_at(fields, i), mask_words) == named_as_mask && holds_images(fields, i))
            return i;
    return -1;
}

int cli_find_mask(const cli_preview *fields)
{
    return first_images(fields, false) < 0 ? -1 : first_images(fields, true);
}

static bool works(hr_reader_options options, const char *chain, const cli_preview *before)
{
    cli_preview trial;
    cli_preview_read(&trial, options, chain, CLI_MEDIA_TRIED);
    bool is_good = trial.count && !trial.failed && trial.skipped <= before->skipped;
    cli_preview_free(&trial);
    return is_good;
}

/* -1 if there are none, or if the reader's follow already, since then a bare `follow` works. */
static int find_boxes(const cli_suggestion *suggestion, hr_reader_options options,
                      const cli_preview *images)
{
    for (int i = 0; i < hr_batch_field_count(images->samples[0]); i++) {
        const hr_tensor *field = cli_field(images->samples[0], i);
        bool is_list = hr_tensor_lod_levels(field) || hr_tensor_rank(field) > 1;
        if (!is_list || cli_is_bytes(field) || !has_word(name_at(images, i), box_words)) continue;
        cli_text chain = {0};
        cli_add(&chain, "%s | follow", suggestion->chain.data);
        bool follow_already = works(options, chain.data, images);
        cli_text_free(&chain);
        return follow_already ? -1 : i;
    }
    return -1;
}

/* The first format that fits. Pixels are seldom written as centres. */
static const char *box_options(const cli_preview *images, const char *name)
{
    bool may_be_corners = true, may_be_centres = true;
    double greatest = 0;
    for (int i = 0; i < images->count; i++) {
        cli_sample boxes = cli_preview_at(images, i, name);
        for (size_t k = 0; k < boxes.count; k++) {
            double number = cli_element(boxes.dtype, boxes.data, k);
            greatest = CLI_MAX(greatest, number);
            if (k % 4 < 2) continue;
            double first = cli_element(boxes.dtype, boxes.data, k - 2);
            may_be_corners &= number >= first;
            may_be_centres &= first - number / 2 >= -FRACTION_SLACK;
        }
    }
    if (greatest == 0 || greatest > 1 + FRACTION_SLACK) return may_be_corners ? "xyxy" : "xywh";
    if (may_be_corners) return "xyxy, fractions=true";
    return may_be_centres ? "cxcywh, fractions=true" : "xywh, fractions=true";
}

static bool has_row_for_each_box(const cli_preview *images, int field, int boxes)
{
    for (int i = 0; i < images->count; i++) {
        const hr_tensor *rows = cli_field(images->samples[i], field);
        int levels = hr_tensor_lod_levels(rows);
        if (levels < 1 || levels > 2 || cli_is_bytes(rows)) return false;
        size_t count;
        const int64_t *offsets = hr_tensor_lod(rows, 0, &count);
        size_t numbers = cli_preview_at(images, i, name_at(images, boxes)).count;
        if (4 * (size_t)(offsets[1] - offsets[0]) != numbers) return false;
    }
    return true;
}

static void add_boxes(cli_text *chain, const cli_preview *images, int boxes)
{
    cli_add(chain, "boxes=");
    cli_add_literal(chain, name_at(images, boxes));
    cli_add(chain, ", box_format=%s", box_options(images, name_at(images, boxes)));
    int labels = 0;
    for (int i = 0; i < hr_batch_field_count(images->samples[0]); i++) {
        if (i == boxes || !has_row_for_each_box(images, i, boxes)) continue;
        cli_add(chain, "%s", labels++ ? ", " : ", labels=[");
        cli_add_literal(chain, name_at(images, i));
    }
    if (labels) cli_add(chain, "]");
}

/* The mask is decoded first, so that the image's steps run as one. */
static void add_decoders(cli_text *chain, const char *so_far, const char *mask)
{
    const char *last = so_far;
    for (const char *at = so_far; (at = strstr(at, "| " IMAGE_DECODER)); at++)
        last = at + strlen("| ");
    cli_add(chain, "%.*s", (int)(last - so_far), so_far);
    if (mask) {
        cli_add(chain, "decode_mask(in=");
        cli_add_literal(chain, mask);
        cli_add(chain, ") | ");
    }
    cli_add(chain, "%s", last);
}

bool cli_suggest_following(cli_suggestion *suggestion, hr_reader_options options,
                           const cli_preview *images)
{
    int mask = first_images(images, true), boxes = find_boxes(suggestion, options, images);
    if (mask < 0 && boxes < 0) return false;
    cli_text chain = {0};
    add_decoders(&chain, suggestion->chain.data, mask < 0 ? NULL : name_at(images, mask));
    cli_add(&chain, " | follow(");
    if (boxes >= 0) add_boxes(&chain, images, boxes);
    if (mask >= 0) cli_add(&chain, "%smask=mask", boxes >= 0 ? ", " : "");
    cli_add(&chain, ")");

    const char *separator = suggestion->advice.size ? "; " : "";
    bool follows = works(options, chain.data, images);
    if (!follows)
        cli_add(&suggestion->advice,
                "%sthis chain moves only the image; if '%s' tells places in it, see 'headrace "
                "list follow'",
                separator, name_at(images, boxes >= 0 ? boxes : mask));
    else if (boxes >= 0)
        cli_add(&suggestion->advice,
                "%sbox_format is a guess from the first boxes; --png draws them, to check it",
                separator);
    cli_text_free(follows ? &suggestion->chain : &chain);
    if (follows) suggestion->chain = chain;
    return follows;
}
