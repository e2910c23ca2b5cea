/* Frozen: which files are pairs depends on every rule and constant here. */
#include "readers/files/stems.h"

#include "core/base/string_table.h"
#include "io/files/paths.h"

#include <limits.h>

#define MOST_AFFIXES 16
/* So many names show which affixes fit best. */
#define PROBES 32

typedef struct name {
    hr_bytes folder, stem;
} name;

typedef struct affixes {
    hr_bytes prefix, suffix;
} affixes;

typedef struct side {
    hr_named_files files;
    name *names;
    size_t count;
    affixes added; /* what this source adds to each stem */
} side;

/* The names of the smaller side are looked up among those of the larger. */
typedef struct matching {
    side few, many;
    hr_arena arena;
    hr_string_table table; /* of the keys of `many`, by place */
    int64_t *partners;     /* by place in `few` */
    bool *taken;           /* by place in `many` */
    uint8_t key[2 * PATH_MAX];
} matching;

/* What counts of a file's folders, in the order in which they are tried. */
typedef enum folder_rule { BELOW_GIVEN, WHERE_THEY_VARY, NO_FOLDERS, FOLDER_RULES } folder_rule;

/* ---- Names ---- */

static uint8_t byte_at(hr_bytes text, size_t at, bool from_end)
{
    return text.data[from_end ? text.size - 1 - at : at];
}

static size_t shared_size(hr_bytes a, hr_bytes b, bool from_end)
{
    size_t size = 0;
    while (size < a.size && size < b.size &&
           byte_at(a, size, from_end) == byte_at(b, size, from_end))
        size++;
    return size;
}

static void cut_names(side *self, folder_rule rule)
{
    size_t given = strlen(self->files.given);
    for (size_t i = 0; i < self->count; i++) {
        const char *path = self->files.paths.items[i], *base = hr_base_name(path);
        const char *dot = strrchr(base, '.');
        if (strncmp(path, self->files.given, given) == 0) path = HR_MIN(path + given, base);
        while (*path == '/') path++;
        self->names[i] = (name){
            {(const uint8_t *)path, rule == NO_FOLDERS ? 0 : (size_t)(base - path)},
            {(const uint8_t *)base, dot ? (size_t)(dot - base) : strlen(base)},
        };
    }
}

/* Takes off the folders that all names start with, or end with. */
static void trim_folders(side *self, bool from_end)
{
    hr_bytes model = self->names[0].folder;
    size_t size = model.size;
    for (size_t i = 1; i < self->count; i++)
        size = HR_MIN(size, shared_size(model, self->names[i].folder, from_end));
    while (size && byte_at(model, size - 1, from_end) != '/') size--;
    for (size_t i = 0; i < self->count; i++) {
        hr_bytes *folder = &self->names[i].folder;
        if (!from_end) folder->data += size;
        /* The slash before the shared end stays. */
        folder->size -= from_end && size ? size - 1 : size;
    }
}

static void read_names(side *self, folder_rule rule)
{
    self->added = (affixes){0};
    cut_names(self, rule);
    if (rule != WHERE_THEY_VARY) return;
    trim_folders(self, false);
    trim_folders(self, true);
}

static bool is_digit(uint8_t byte)
{
    return byte >= '0' && byte <= '9';
}

/* An affix is no part of a number: 1 does not become 10. */
static bool cuts_number(hr_bytes before, hr_bytes after)
{
    return before.size && after.size && is_digit(before.data[before.size - 1]) &&
           is_digit(after.data[0]);
}

static bool fits_between(affixes added, hr_bytes core)
{
    return !cuts_number(added.prefix, core) && !cuts_number(core, added.suffix);
}

/* False unless the stem has the affixes. */
static bool remove_affixes(hr_bytes stem, affixes added, hr_bytes *core)
{
    size_t size = added.prefix.size + added.suffix.size;
    if (stem.size < size || shared_size(stem, added.prefix, false) < added.prefix.size ||
        shared_size(stem, added.suffix, true) < added.suffix.size)
        return false;
    *core = (hr_bytes){stem.data + added.prefix.size, stem.size - size};
    return fits_between(added, *core);
}

/* Valid until the next call. A name that is too long for any file is cut short. */
static hr_bytes make_key(matching *job, hr_bytes folder, affixes added, hr_bytes core)
{
    const hr_bytes parts[] = {folder, added.prefix, core, added.suffix};
    size_t size = 0;
    for (size_t i = 0; i < HR_COUNT(parts); i++) {
        size_t length = HR_MIN(parts[i].size, sizeof job->key - size);
        if (length) memcpy(job->key + size, parts[i].data, length);
        size += length;
    }
    return (hr_bytes){job->key, size};
}

/* The first file of `many` that has the name of this one of `few`, given the affixes of both. */
static int64_t look_up(matching *job, size_t place)
{
    name own = job->few.names[place];
    hr_bytes core;
    if (!remove_affixes(own.stem, job->few.added, &core) || !fits_between(job->many.added, core) ||
        (!core.size && !own.folder.size))
        return HR_NO_PARTNER;
    return hr_string_table_find(&job->table, make_key(job, own.folder, job->many.added, core));
}

/* ---- Affixes ---- */

typedef struct candidates {
    hr_bytes items[MOST_AFFIXES]; /* shortest first */
    size_t count;
} candidates;

static bool in_one_word(uint8_t a, uint8_t b)
{
    return (hr_is_letter(a) && hr_is_letter(b)) || (is_digit(a) && is_digit(b));
}

/* The size of what three stems in four share with `model`, so that a stray file hides no affix. */
static size_t usual_shared_size(const side *self, hr_bytes model, bool from_end)
{
    size_t stems_by_size[NAME_MAX + 1] = {0}, size = NAME_MAX;
    for (size_t i = 0; i < self->count; i++)
        stems_by_size[HR_MIN(shared_size(model, self->names[i].stem, from_end), NAME_MAX)]++;
    for (size_t stems = stems_by_size[size]; 4 * stems < 3 * self->count;)
        stems += stems_by_size[--size];
    return size;
}

/* What the stems share may run into their own part, so each of its words may end the affix. */
static candidates find_affixes(const side *self, bool from_end)
{
    hr_bytes model = self->names[self->count / 2].stem;
    size_t longest = usual_shared_size(self, model, from_end);
    candidates found = {.count = 1};
    for (size_t size = 1; size <= longest; size++) {
        if (size < longest &&
            (found.count == MOST_AFFIXES - 1 ||
             in_one_word(byte_at(model, size - 1, from_end), byte_at(model, size, from_end))))
            continue;
        found.items[found.count++] =
            (hr_bytes){model.data + (from_end ? model.size - size : 0), size};
    }
    return found;
}

static affixes combination(const candidates ends[2], size_t number)
{
    return (affixes){ends[0].items[number % ends[0].count], ends[1].items[number / ends[0].count]};
}

static void choose_affixes(matching *job)
{
    const candidates few[] = {find_affixes(&job->few, false), find_affixes(&job->few, true)};
    const candidates many[] = {find_affixes(&job->many, false), find_affixes(&job->many, true)};
    size_t of_few = few[0].count * few[1].count, of_many = many[0].count * many[1].count;
    size_t probes = HR_MIN(job->few.count, PROBES), best = 0, most_hits = 0;
    for (size_t number = 0; number < of_few * of_many && most_hits < probes; number++) {
        job->few.added = combination(few, number % of_few);
        job->many.added = combination(many, number / of_few);
        size_t hits = 0;
        for (size_t i = 0; i < probes; i++) hits += look_up(job, i * job->few.count / probes) >= 0;
        if (hits <= most_hits) continue;
        most_hits = hits;
        best = number;
    }
    job->few.added = combination(few, best % of_few);
    job->many.added = combination(many, best / of_few);
}

/* ---- Pairs ---- */

static bool same_name(name a, name b)
{
    return hr_bytes_equal(a.stem, b.stem) && hr_bytes_equal(a.folder, b.folder);
}

/* Files that differ only in their extensions are paired in order, unless stems must be `unique`. */
static int64_t take_partners(matching *job, bool unique)
{
    const name *names = job->many.names;
    int64_t pairs = 0, last = (int64_t)job->many.count - 1;
    memset(job->taken, 0, job->many.count);
    for (size_t i = 0; i < job->few.count; i++) {
        int64_t found = look_up(job, i);
        if (found >= 0 && job->taken[found] && unique) return 0;
        while (found >= 0 && job->taken[found])
            found = found < last && same_name(names[found], names[found + 1]) ? found + 1
                                                                              : HR_NO_PARTNER;
        job->partners[i] = found;
        if (found >= 0) job->taken[found] = true;
        pairs += found >= 0;
    }
    return pairs;
}

static bool cuts_word(hr_bytes stem, size_t size, bool from_end)
{
    return size < stem.size &&
           in_one_word(byte_at(stem, size - 1, from_end), byte_at(stem, size, from_end));
}

/* Leaves the words in which two stems differ. */
static void remove_shared_words(hr_bytes *a, hr_bytes *b)
{
    for (int from_end = 0; from_end < 2; from_end++) {
        size_t size = shared_size(*a, *b, from_end);
        while (size && (cuts_word(*a, size, from_end) || cuts_word(*b, size, from_end))) size--;
        *a = (hr_bytes){a->data + (from_end ? 0 : size), a->size - size};
        *b = (hr_bytes){b->data + (from_end ? 0 : size), b->size - size};
    }
}

/* Whether the names at each place are equal, or all differ alike, as 1_img_a and 1_mask_a do. */
static bool are_in_step(const matching *job)
{
    if (job->few.count != job->many.count) return false;
    hr_bytes first_few = {0}, first_many = {0};
    for (size_t i = 0; i < job->few.count; i++) {
        name few = job->few.names[i], many = job->many.names[i];
        if (!hr_bytes_equal(few.folder, many.folder)) return false;
        remove_shared_words(&few.stem, &many.stem);
        if (!i) {
            first_few = few.stem;
            first_many = many.stem;
        }
        if (!hr_bytes_equal(few.stem, first_few) || !hr_bytes_equal(many.stem, first_many))
            return false;
    }
    /* Any one name differs from any other alike. */
    return job->few.count > 1 || same_name(job->few.names[0], job->many.names[0]);
}

static int64_t match_by_rule(matching *job, folder_rule rule)
{
    bool unique = rule == NO_FOLDERS;
    read_names(&job->few, rule);
    read_names(&job->many, rule);
    if (!unique && are_in_step(job)) {
        for (size_t i = 0; i < job->few.count; i++) job->partners[i] = (int64_t)i;
        return (int64_t)job->few.count;
    }
    hr_arena_reset(&job->arena);
    job->table = (hr_string_table){0};
    for (size_t i = 0; i < job->many.count; i++) {
        name own = job->many.names[i];
        hr_bytes key = make_key(job, own.folder, (affixes){0}, own.stem);
        if (unique && hr_string_table_find(&job->table, key) >= 0) return 0;
        if (!hr_string_table_append(&job->table, &job->arena, key)) return -1;
    }
    int64_t exact = take_partners(job, unique);
    if (exact == (int64_t)job->few.count) return exact;
    choose_affixes(job);
    int64_t with_affixes = take_partners(job, unique);
    if (with_affixes > exact) return with_affixes;
    job->few.added = job->many.added = (affixes){0};
    return take_partners(job, unique);
}

static side new_side(hr_named_files files)
{
    size_t count = files.paths.count;
    return (side){.files = files, .names = hr_calloc(count, sizeof(name)), .count = count};
}

int64_t hr_match_stems(hr_named_files first, hr_named_files second, int64_t *partners)
{
    bool swapped = first.paths.count > second.paths.count;
    matching job = {.few = new_side(swapped ? second : first),
                    .many = new_side(swapped ? first : second)};
    job.partners = hr_calloc(job.few.count, sizeof *job.partners);
    job.taken = hr_calloc(job.many.count, sizeof *job.taken);
    int64_t pairs = job.few.names && job.many.names && job.partners && job.taken ? 0 : -1;
    for (folder_rule rule = 0; rule < FOLDER_RULES && !pairs; rule++)
        pairs = match_by_rule(&job, rule);

    for (size_t i = 0; i < first.paths.count; i++) partners[i] = HR_NO_PARTNER;
    for (size_t i = 0; pairs > 0 && i < job.few.count; i++) {
        if (!swapped)
            partners[i] = job.partners[i];
        else if (job.partners[i] >= 0)
            partners[job.partners[i]] = (int64_t)i;
    }
    hr_free(job.few.names);
    hr_free(job.many.names);
    hr_free(job.partners);
    hr_free(job.taken);
    hr_arena_free(&job.arena);
    return pairs;
}
