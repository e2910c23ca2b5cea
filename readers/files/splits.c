#include "readers/files/splits.h"

#include "core/base/span.h"

/* A split's files lie together, so a look at some of a million samples is enough. */
#define SAMPLES_SEEN 4096
#define MOST_REMEMBERED 64

typedef enum split { NO_SPLIT, TRAINING, VALIDATION, TESTING, SPLITS } split;

static const char *const split_words[SPLITS] = {
    [TRAINING] = "train|training|trainval|trn",
    [VALIDATION] = "val|valid|validate|validation|validating|dev|devel|development",
    [TESTING] = "test|testing|tst|t10k|eval|evaluation|holdout|heldout",
};
/* Words that tell no two data sets apart. They may be joined to a split's, as in "trainset". */
#define FILLERS "set|data|dataset|split|part|batch|of|files|image|images|img|imgs"

typedef struct reading {
    hr_split_name name;
    split split;
    bool word_is_first;
    uint64_t rest; /* a hash of the other words, so that "a_train" is told from "b_test" */
} reading;

typedef struct word {
    char text[24]; /* in lower case, and cut short */
} word;

static bool is_upper(uint8_t byte)
{
    return hr_lower(byte) != byte;
}

/* Takes the next run of letters, which also ends before the capital in "trainA". */
static bool next_word(hr_bytes *text, word *found)
{
    const uint8_t *at = text->data, *end = at + text->size;
    while (at < end && !hr_is_letter(*at)) at++;
    /* MNIST's test files have the one such word with digits. */
    const uint8_t *least =
        at + (hr_starts_with((hr_bytes){at, (size_t)(end - at)}, "t10k", 4) ? 4 : 0);
    size_t size = 0;
    for (; at < least || (at < end && hr_is_letter(*at)); at++) {
        if (size && is_upper(*at) && !is_upper(at[-1])) break;
        if (size + 1 < sizeof found->text) found->text[size++] = (char)hr_lower(*at);
    }
    found->text[size] = '\0';
    *text = (hr_bytes){at, (size_t)(end - at)};
    return size > 0;
}

static split split_of(word whole)
{
    for (size_t size = strlen(whole.text); size; size--) {
        if (whole.text[size] && hr_choice_index(FILLERS, whole.text + size) < 0) continue;
        word start = whole;
        start.text[size] = '\0';
        for (split each = TRAINING; each < SPLITS; each++)
            if (hr_choice_index(split_words[each], start.text) >= 0) return each;
    }
    return NO_SPLIT;
}

static reading read_part(const char *path, const char *part)
{
    hr_bytes left = {(const uint8_t *)part, strcspn(part, "/")};
    reading seen = {.name = {path, left}};
    bool first = true;
    for (word each; next_word(&left, &each); first = false) {
        if (!seen.split && (seen.split = split_of(each))) {
            seen.name.word_end = (size_t)((const char *)left.data - path);
            seen.word_is_first = first;
        } else if (hr_choice_index(FILLERS, each.text) < 0) {
            for (const char *at = each.text; *at; at++) seen.rest = hr_key(seen.rest, (uint8_t)*at);
        }
    }
    return seen;
}

/* Of the first part from `start` on that names a split, or else of the first part. */
static reading read_path(const char *path, size_t start)
{
    reading first = read_part(path, path + start), seen = first;
    while (!seen.split && seen.name.part.data[seen.name.part.size])
        seen = read_part(path, (const char *)seen.name.part.data + seen.name.part.size + 1);
    return seen.split ? seen : first;
}

/* The size of the folders that all paths start with. */
static size_t shared_folders(const hr_path *paths, size_t count)
{
    const char *first = paths[0].path, *last = paths[count - 1].path;
    size_t size = 0;
    for (size_t i = 0; first[i] && first[i] == last[i]; i++)
        if (first[i] == '/') size = i + 1;
    return size;
}

/* What the paths have shown so far. */
typedef struct tally {
    reading remembered[MOST_REMEMBERED]; /* one for each `rest` */
    size_t count;
    reading of_split[SPLITS]; /* the first of each that surely names it */
    bool any_unsure;
} tally;

/* An earlier path that differs from this one only in its split, or NULL. A file without such a
 * word is for training, as CIFAR's data_batch_1 is beside test_batch. */
static const reading *find_twin(tally *so_far, const reading *seen, bool are_samples)
{
    if (are_samples && !seen->split) return NULL;
    for (const reading *each = so_far->remembered; each < so_far->remembered + so_far->count;
         each++) {
        if (each->rest != seen->rest) continue;
        return HR_MAX(each->split, TRAINING) != HR_MAX(seen->split, TRAINING) ? each : NULL;
    }
    if (so_far->count < MOST_REMEMBERED) so_far->remembered[so_far->count++] = *seen;
    return NULL;
}

static bool give_pair(const reading *a, const reading *b, hr_split_name found[2])
{
    bool swap = !a->split || (b->split && b->split < a->split);
    found[swap] = a->name;
    found[!swap] = b->name;
    return true;
}

bool hr_find_splits(const hr_path *paths, size_t count, bool are_samples, hr_split_name found[2])
{
    if (count < 2) return false;
    size_t start = shared_folders(paths, count);
    size_t looks = are_samples ? HR_MIN(count, SAMPLES_SEEN) : count;
    tally so_far = {0};
    for (size_t i = 0; i < looks; i++) {
        size_t place = looks == count ? i : i * (count - 1) / (looks - 1);
        reading seen = read_path(paths[place].path, start);
        const reading *twin = find_twin(&so_far, &seen, are_samples);
        if (twin) return give_pair(twin, &seen, found);
        /* A class may be "bullet_train". */
        if (!seen.split || (are_samples && !seen.word_is_first))
            so_far.any_unsure = true;
        else if (!so_far.of_split[seen.split].split)
            so_far.of_split[seen.split] = seen;
    }
    /* Where every name has such a word, the rest of them may differ. */
    const reading *other = NULL;
    for (split each = TRAINING; each < SPLITS && !so_far.any_unsure; each++) {
        if (!so_far.of_split[each].split) continue;
        if (other) return give_pair(other, &so_far.of_split[each], found);
        other = &so_far.of_split[each];
    }
    return false;
}

static bool lists_splits(const char *given)
{
    for (const char *open = strchr(given, '{'); open; open = strchr(open + 1, '{')) {
        hr_bytes choices = {(const uint8_t *)open, strcspn(open, "}")};
        for (word each; next_word(&choices, &each);)
            if (split_of(each)) return true;
    }
    return false;
}

hr_mixed_splits hr_splits_of(const char *given, const hr_buf *paths, const hr_format *format)
{
    hr_mixed_splits splits = {.may_be_classes = format->takes_any_file};
    if (!lists_splits(given) &&
        hr_find_splits(HR_BUF_ITEMS(*paths, hr_path), HR_BUF_COUNT(*paths, hr_path),
                       format->takes_any_file, splits.names))
        splits.given = given;
    return splits;
}

hr_status hr_note_splits(const hr_mixed_splits *splits, hr_strings classes, hr_buf *notes,
                         hr_error *err)
{
    if (!splits->given) return HR_OK;
    const hr_split_name *first = &splits->names[0];
    for (size_t i = 0; splits->may_be_classes && i < classes.count; i++)
        if (hr_bytes_equal(first->part, hr_text_bytes(classes.items[i]))) return HR_OK;
    bool noted = hr_buf_printf(notes,
                               "%s: %s and %s look like different splits, but are read as one set; "
                               "name the files of one, such as %.*s*, or give each split as a "
                               "source of its own\n",
                               splits->given, first->path, splits->names[1].path,
                               (int)first->word_end, first->path);
    return noted ? HR_OK : hr_no_memory(err);
}
