/* The binary versions of CIFAR-10 and CIFAR-100: one or two labels, then three planes. */
#include "core/base/span.h"
#include "io/files/paths.h"
#include "readers/common/row_files.h"

#define SIDE 32
#define PIXELS ((size_t)SIDE * SIDE)
#define IMAGE_BYTES ((int64_t)(3 * PIXELS))
#define LONGEST_NAMES 4096

enum { AUTO, TEN, FINE, COARSE };

static const struct labelling {
    int label_bytes, at, classes;
    const char *names;
} labellings[] = {[TEN] = {1, 0, 10, "batches.meta.txt"},
                  [FINE] = {2, 1, 100, "fine_label_names.txt"},
                  [COARSE] = {2, 0, 20, "coarse_label_names.txt"}};

typedef struct cifar_source {
    hr_row_files rows;
    int labels;
} cifar_source;

/* By the size of the file; AUTO if that fits neither. */
static int labelling_of(const hr_filesystem *filesystem, const char *path)
{
    int64_t size = hr_path_size(filesystem, path);
    if (size <= 0) return AUTO;
    return size % (IMAGE_BYTES + 1) == 0 ? TEN : size % (IMAGE_BYTES + 2) == 0 ? FINE : AUTO;
}

static hr_status examine(hr_source *source, int64_t file, hr_bytes head, hr_error *err)
{
    (void)head;
    cifar_source *self = (cifar_source *)source;
    int64_t size = IMAGE_BYTES + labellings[self->labels].label_bytes;
    hr_status rc = hr_row_files_inflate(&self->rows, file, true, err);
    return rc ? rc : hr_row_files_fill_file(&self->rows, file, 0, size, err);
}

static void interleave(uint8_t *restrict image, const uint8_t *restrict planes)
{
    /* Each store is a byte too long, and the next one covers that. */
    size_t last = PIXELS - 1;
    for (size_t i = 0; i < last; i++)
        hr_store_le32(image + 3 * i, planes[i] | (uint32_t)planes[PIXELS + i] << 8 |
                                         (uint32_t)planes[2 * PIXELS + i] << 16);
    for (size_t c = 0; c < 3; c++) image[3 * last + c] = planes[c * PIXELS + last];
}

static hr_status read_image(hr_source *source, const hr_record *record, hr_sample *sample, int slot,
                            hr_error *err)
{
    const cifar_source *self = (cifar_source *)source;
    const struct labelling *labelling = &labellings[self->labels];
    uint8_t bytes[IMAGE_BYTES + 2];
    int64_t file, row, size = IMAGE_BYTES + labelling->label_bytes;
    hr_status rc = hr_row_files_find(&self->rows, record, &file, &row, err);
    if (!rc)
        rc = hr_file_read(self->rows.inputs.items[file].file, row * size, bytes, (size_t)size, err);
    if (rc) return rc;
    if (bytes[labelling->at] >= labelling->classes)
        return hr_fail(err, HR_EDATA, "the label is %d, but there are %d classes",
                       bytes[labelling->at], labelling->classes);
    uint8_t *image = hr_sample_output(sample, slot, NULL);
    int64_t *label = hr_sample_output(sample, slot + 1, NULL);
    if (!image || !label) return hr_no_memory(err);
    interleave(image, bytes + labelling->label_bytes);
    *label = bytes[labelling->at];
    return HR_OK;
}

/* Takes the names that come with the data, if they are there. */
static hr_status name_classes(cifar_source *self, const char *beside, hr_error *err)
{
    hr_source *source = &self->rows.source;
    const struct labelling *labelling = &labellings[self->labels];
    const char *path = hr_arena_printf(
        &source->arena, "%.*s%s", (int)(hr_base_name(beside) - beside), beside, labelling->names);
    const char **names = hr_arena_calloc(&source->arena, (size_t)labelling->classes, sizeof *names);
    if (!path || !names) return hr_no_memory(err);
    hr_buf text = {0};
    hr_error why;
    hr_status rc = hr_bad_if_unreadable(
        source->filesystem, path,
        hr_read_whole(source->filesystem, path, LONGEST_NAMES, &text, &why), NULL);
    int count = 0;
    for (size_t at = 0, end; !rc && at < text.size && count < labelling->classes; at = end + 1) {
        end = at;
        while (end < text.size && !hr_is_space(text.data[end])) end++;
        if (end == at) continue;
        const char *name = hr_arena_strndup(&source->arena, (char *)text.data + at, end - at);
        if (!name) rc = hr_no_memory(&why);
        names[count++] = name;
    }
    hr_buf_free(&text);
    if (count == labelling->classes) source->classes = (hr_strings){names, (size_t)count};
    return rc && rc != HR_EDATA ? hr_error_copy(err, &why) : HR_OK;
}

static hr_status open_cifar(hr_source *source, const hr_source_request *request, hr_error *err)
{
    static const hr_source_ops ops = {
        .read = read_image, .locate = hr_row_files_locate, .close = hr_row_files_close};
    static const hr_field fields[] = {{"image", HR_UINT8, 3, {SIDE, SIDE, 3}, 0},
                                      {"label", HR_INT64, 0, {0}, 0}};
    cifar_source *self = (cifar_source *)source;
    source->ops = &ops;
    source->fields = fields;
    source->field_count = HR_COUNT(fields);
    for (size_t i = 0; i < request->path_count && self->labels == AUTO; i++)
        self->labels = labelling_of(source->filesystem, request->paths[i].path);
    if (self->labels == AUTO) self->labels = TEN;
    source->classes = request->settings->classes;
    hr_status rc = hr_row_files_open(&self->rows, request, examine, err);
    return rc || source->classes.count ? rc : name_classes(self, request->paths[0].path, err);
}

static hr_match sniff(const hr_candidate *file)
{
    int labels =
        hr_has_extension(file->path, "bin") ? labelling_of(file->filesystem, file->path) : AUTO;
    if (labels == AUTO) return HR_MATCH_NONE;
    const struct labelling *labelling = &labellings[labels];
    for (size_t at = (size_t)labelling->at; at < file->head.size;
         at += IMAGE_BYTES + labelling->label_bytes)
        if (file->head.data[at] >= labelling->classes) return HR_MATCH_NONE;
    return HR_MATCH_GUESS;
}

static const hr_option options[] = {
    {.name = "labels",
     .help = "CIFAR-10's, or the fine or coarse ones of CIFAR-100; `auto` goes by the file's size",
     .type = HR_OPT_CHOICE,
     .offset = offsetof(cifar_source, labels),
     .def = "auto",
     .choices = "auto|ten|fine|coarse",
     .flags = HR_POSITIONAL},
    {0},
};

const hr_format hr_format_cifar = {
    .name = "cifar",
    .help = "CIFAR-10 and CIFAR-100 binaries, as `image` uint8 [32,32,3] and `label`",
    .options = options,
    .source_size = sizeof(cifar_source),
    .common_extensions = "bin",
    .sniff = sniff,
    .open = open_cifar,
};
