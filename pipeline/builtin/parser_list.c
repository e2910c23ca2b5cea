#include "pipeline/builtin/lists.h"

/* One line per parser, in the order of `headrace list`. */
/* clang-format off */
#define PARSERS(X) \
    /* files */ \
    X(read_file) \
    /* images */ \
    X(decode_image) \
    X(decode_jpeg) \
    X(decode_mask) \
    X(follow) \
    X(unfollow) \
    X(keep_transform) \
    X(to_fractions) \
    X(resize) \
    X(center_crop) \
    X(random_crop) \
    X(random_resized_crop) \
    X(random_flip) \
    X(random_resize) \
    X(random_size_crop) \
    X(random_rot90) \
    X(random_affine) \
    X(letterbox) \
    X(mosaic) \
    X(color_jitter) \
    X(hsv_jitter) \
    X(solarize) \
    X(grayscale) \
    X(gaussian_blur) \
    X(rand_augment) \
    X(trivial_augment) \
    X(auto_augment) \
    X(random_erasing) \
    X(subtract_mean) \
    X(normalize) \
    X(pad_image) \
    X(resize_to_bucket) \
    X(patchify) \
    X(mixup) \
    X(cutmix) \
    /* audio */ \
    X(decode_audio) \
    X(random_segment) \
    X(speed_perturb) \
    X(random_gain) \
    X(log_mel) \
    X(fbank) \
    X(normalize_utterance) \
    X(spec_augment) \
    /* tensors */ \
    X(cache) \
    X(lod_tensors) \
    X(decode_npy) \
    X(cast) \
    X(scale) \
    X(reshape) \
    X(log1p) \
    X(one_hot) \
    X(stack) \
    X(fill_missing) \
    X(standardize) \
    X(truncate) \
    X(pad_sequence) \
    X(filter) \
    X(select) \
    X(rename) \
    X(duplicate) \
    /* text */ \
    X(ints) \
    X(floats) \
    X(csv) \
    X(criteo) \
    X(libsvm) \
    X(multislot) \
    X(decode_text) \
    X(tokenize) \
    X(chat) \
    X(hash) \
    X(class_id) \
    X(tf_example) \
    X(json) \
    /* plugins */ \
    X(plugin) \
    /* end */
/* clang-format on */

#define DECLARE(name) extern const hr_parser hr_parser_##name;
#define ADDRESS(name) &hr_parser_##name,
PARSERS(DECLARE)

const hr_parser *const hr_parsers[] = {PARSERS(ADDRESS) NULL};
