/* A look at the first members of a source, for what is not WebDataset's layout: members that are no
 * samples, that some samples lack, that lie apart or that lie in class folders.
 *
 * With on_error=skip a stray or incomplete sample is a bad record, which the user has said what to
 * do with. No guess then changes the records, unless a stray would decide the fields. */
#include "core/base/suggest.h"
#include "core/random/rng.h"
#include "io/files/litter.h"
#include "io/files/paths.h"
#include "io/files/url.h"
#include "readers/tar/tar.h"
#include "readers/tar/walk.h"

#include <limits.h>
#include <stdio.h>
#include <strings.h>

/* Frozen: how far the survey looks decides its guesses, and so which records there are. */
#define LEAST_MEMBERS 6
#define USUAL_MEMBERS 64
#define USUAL_BYTES ((int64_t)64 << 10)
/* Where there is cause to look further; the second where bytes cannot be skipped for free. */
#define MOST_MEMBERS 65536
#define MOST_BYTES ((int64_t)16 << 20)
/* A second class folder is sought among so many members of a compressed file, or at so many places
 * of a plain one. */
#define MOST_CLASS_MEMBERS 4096
#define PLACES 16
#define MOST_EXTENSIONS 64

/* The members of one key. */
typedef struct seen_sample {
    const char *name;    /* of the first */
    uint64_t extensions; /* a bit for each, by its number */
    bool stray;
    bool starts_with_link; /* a symbolic one */
} seen_sample;

typedef struct survey {
    hr_tar *tar;
    const hr_source_request *request;
    const hr_input *input;
    hr_arena arena;
    hr_string_table keys, extensions;
    hr_buf samples;    /* by the key's number */
    hr_buf late;       /* of seen_sample: documentation and litter at the file's end */
    int64_t last;      /* the sample of the latest member */
    int64_t members;   /* that belong to samples */
    int64_t not_media; /* of those, and of the last ones */
    uint64_t media;    /* the bits of media's extensions */
    uint64_t stored;   /* the bits of extensions that are not only those of symbolic links */
    const char *apart; /* a member that is not next to the others of its sample */
    bool in_folder;    /* the latest member, which is media */
    bool unusual;      /* there are links or sparse members */
    bool ended;        /* all of the file was seen */
} survey;

static bool is_media(const hr_media_kind *media, hr_bytes extension)
{
    char name[NAME_MAX];
    snprintf(name, sizeof name, "a.%.*s", (int)extension.size, (const char *)extension.data);
    return hr_media_has_extension(media, hr_extension_of(name).text);
}

hr_bytes hr_tar_litter_in(const char *name)
{
    for (size_t size; *name; name += size + (name[size] == '/')) {
        char part[NAME_MAX + 1];
        size = strcspn(name, "/");
        memcpy(part, name, HR_MIN(size, NAME_MAX));
        part[HR_MIN(size, NAME_MAX)] = '\0';
        /* A whole data set may lie in a hidden folder, such as .cache. */
        bool hidden_folder =
            part[0] == '.' && name[size] && strcmp(part, ".ipynb_checkpoints") != 0;
        if (!hidden_folder && hr_is_litter(part)) return (hr_bytes){(const uint8_t *)name, size};
    }
    return (hr_bytes){0};
}

bool hr_tar_is_documentation(const char *name)
{
    const char *base = hr_base_name(name);
    return !strncasecmp(base, "README", 6) || !strncmp(base, "LICENSE", 7);
}

static seen_sample *samples_of(const survey *job)
{
    return HR_BUF_ITEMS(job->samples, seen_sample);
}

static bool is_alone(const seen_sample *sample)
{
    return !(sample->extensions & (sample->extensions - 1));
}

static bool can_jump(const hr_input *input)
{
    return !input->compression && !hr_is_url(input->path);
}

/* ---- Looking ---- */

/* The bits of the extensions that go to the same field as this one. */
static uint64_t same_field(const survey *job, int64_t extension)
{
    uint64_t bits = (uint64_t)1 << extension;
    int field = hr_tar_field_of(job->tar->wanted, job->extensions.strings[extension]);
    for (size_t i = 0; field >= 0 && i < job->extensions.count; i++)
        if (hr_tar_field_of(job->tar->wanted, job->extensions.strings[i]) == field)
            bits |= (uint64_t)1 << i;
    return bits;
}

static bool see_member(survey *job, const hr_tar_member *member)
{
    char *name = hr_arena_strndup(&job->arena, (const char *)member->name.data, member->name.size);
    char *lower =
        hr_arena_strndup(&job->arena, (const char *)member->extension.data, member->extension.size);
    if (!name || !lower) return false;
    for (char *at = lower; *at; at++) *at = (char)hr_lower((uint8_t)*at);
    int64_t extension = hr_string_table_intern(&job->extensions, &job->arena, hr_text_bytes(lower));
    size_t known = job->keys.count;
    int64_t number = hr_string_table_intern(&job->keys, &job->arena, member->key);
    if (extension < 0 || number < 0) return false;
    seen_sample first = {.name = name, .starts_with_link = member->kind == HR_TAR_SYMBOLIC_LINK};
    if ((size_t)number == known && !hr_buf_append(&job->samples, &first, sizeof first))
        return false;
    seen_sample *sample = &samples_of(job)[number];
    uint64_t bit = (uint64_t)1 << extension;
    bool medium = is_media(job->request->media, member->extension);
    bool wanted = !job->tar->stated || hr_tar_field_of(job->tar->wanted, member->extension) >= 0;
    /* A key that comes again for the same field starts another sample. */
    if ((size_t)number < known && number != job->last &&
        !(sample->extensions & same_field(job, extension)) && wanted && !job->apart &&
        !hr_tar_is_documentation(name))
        job->apart = name;
    sample->extensions |= bit;
    if (medium) job->media |= bit;
    if (!first.starts_with_link) job->stored |= bit;
    job->not_media += !medium && !hr_tar_is_documentation(name);
    job->in_folder = medium && strchr(name + strspn(name, "./"), '/');
    job->unusual |= member->kind != HR_TAR_FILE;
    job->last = number;
    job->members++;
    return true;
}

static bool looks_further(const survey *job, int64_t walked, int64_t offset)
{
    if (job->extensions.count >= MOST_EXTENSIONS || walked == MOST_MEMBERS) return false;
    if (offset > MOST_BYTES && !can_jump(job->input)) return false;
    if (job->members < LEAST_MEMBERS || (job->members < USUAL_MEMBERS && offset < USUAL_BYTES))
        return true;
    if (job->apart || 4 * (int64_t)job->keys.count <= 3 * job->members) return false;
    /* Most members are alone. Beside labels or the like, media may have their partners elsewhere.
     */
    if (job->media && job->not_media > 1) return !hr_is_url(job->input->path);
    return job->input->compression && !hr_is_url(job->input->path) && job->in_folder &&
           job->tar->labels == HR_TAR_AUTO && job->members < MOST_CLASS_MEMBERS;
}

/* Sorted by name, a README follows numbered samples, and labels may follow all images. A header
 * found here may be part of a member's content, so little is concluded from it. */
static hr_status look_at_end(survey *job, hr_error *err)
{
    int64_t size = hr_file_size(job->input->file);
    if (!can_jump(job->input) || size <= USUAL_BYTES) return HR_OK;
    hr_tar_walk walk = {.input = job->input,
                        .next = (size - USUAL_BYTES) / HR_TAR_BLOCK * HR_TAR_BLOCK,
                        .window.read_bytes = 2 * USUAL_BYTES};
    hr_status rc = HR_OK;
    for (hr_tar_result result = HR_TAR_ZEROS; !rc && result != HR_TAR_SHORT;) {
        hr_tar_member member;
        rc = hr_tar_walk_next(&walk, &member, &result, err);
        if (rc || result != HR_TAR_MEMBER || !hr_tar_takes(job->tar, &member)) continue;
        char *name =
            hr_arena_strndup(&job->arena, (const char *)member.name.data, member.name.size);
        seen_sample late = {.name = name};
        if (!name) {
            rc = hr_no_memory(err);
        } else if (hr_tar_is_documentation(name) || hr_tar_litter_in(name).size) {
            if (!hr_buf_append(&job->late, &late, sizeof late)) rc = hr_no_memory(err);
        } else {
            job->not_media += !is_media(job->request->media, member.extension);
        }
    }
    hr_tar_walk_close(&walk);
    return rc;
}

static hr_status look_at_start(survey *job, hr_error *err)
{
    hr_tar_walk walk = {.input = job->input, .window.read_bytes = USUAL_BYTES};
    hr_status rc = HR_OK;
    for (int64_t walked = 0; !rc && looks_further(job, walked, walk.next); walked++) {
        hr_tar_member member;
        hr_tar_result result = HR_TAR_SHORT;
        rc = hr_tar_walk_next(&walk, &member, &result, err);
        job->ended = result == HR_TAR_ZEROS;
        if (rc || result != HR_TAR_MEMBER) break;
        if (hr_tar_takes(job->tar, &member) && !see_member(job, &member)) rc = hr_no_memory(err);
    }
    hr_tar_walk_close(&walk);
    /* The last sample may have more members. */
    if (!job->ended && job->samples.size) job->samples.size -= sizeof(seen_sample);
    return rc;
}

/* ---- Guessing ---- */

static size_t sample_count(const survey *job)
{
    return HR_BUF_COUNT(job->samples, seen_sample);
}

static bool append(hr_tar *tar, hr_strings *list, hr_bytes text)
{
    hr_arena *arena = &tar->framed.source.arena;
    const char **items = hr_arena_calloc(arena, list->count + 1, sizeof *items);
    if (!items) return false;
    if (list->count) memcpy(items, list->items, list->count * sizeof *items);
    items[list->count] = hr_arena_strndup(arena, (const char *)text.data, text.size);
    *list = (hr_strings){items, list->count + 1};
    return items[list->count - 1] != NULL;
}

/* Notes a list that has grown, as the option that would give it. */
static bool note_list(const survey *job, const char *what, const char *option, hr_strings list)
{
    hr_buf *notes = job->request->notes;
    bool ok = hr_buf_printf(notes, "%s: %s; assumed tar(%s=[", job->input->path, what, option);
    for (size_t i = 0; ok && i < list.count; i++)
        ok = hr_buf_printf(notes, "%s\"%s\"", i ? ", " : "", list.items[i]);
    return ok && hr_buf_printf(notes, "])\n");
}

/* Leaves the samples that will be read. Unless fields are named, links to an original or the like
 * make none: they may lead anywhere. */
static bool set_links_aside(survey *job)
{
    hr_tar *tar = job->tar;
    seen_sample *samples = samples_of(job);
    uint64_t linked = 0;
    size_t kept = 0, given = tar->ignore.count;
    for (size_t i = 0; i < sample_count(job); i++) {
        if (!samples[i].starts_with_link || !is_alone(&samples[i])) {
            if (!tar->stated && job->stored)
                linked |= samples[i].extensions & ~job->stored & ~job->media;
            samples[kept++] = samples[i];
        } else if (tar->random_access != HR_TAR_TRUE && !job->apart) {
            hr_tar_note_passed_link(tar, job->input - tar->framed.inputs.items,
                                    hr_text_bytes(samples[i].name), true);
        }
    }
    job->samples.size = kept * sizeof *samples;
    for (size_t i = 0; i < kept; i++)
        if (samples[i].extensions & ~linked) samples[i].extensions &= ~linked;
    for (size_t i = 0; i < job->extensions.count; i++) {
        if (!(linked >> i & 1)) continue;
        hr_tar_pattern pattern = hr_tar_pattern_of_extension(job->extensions.strings[i]);
        if (!append(tar, &tar->ignore, hr_text_bytes(pattern.text))) return false;
    }
    return tar->ignore.count == given ||
           note_list(job,
                     "some members are only symbolic links, which are read if fields name them",
                     "ignore", tar->ignore);
}

/* A lone member unlike the samples around it: documentation, or of a kind that no other is. */
static bool is_stray(const survey *job, const seen_sample *sample, uint64_t shared,
                     const seen_sample *usual)
{
    if (hr_tar_litter_in(sample->name).size) return true;
    if (!usual || sample->extensions == usual->extensions) return false;
    if (hr_tar_is_documentation(sample->name)) return !(sample->extensions & job->media);
    if (!is_alone(sample) || sample->extensions & shared || job->apart) return false;
    hr_bytes extension = job->extensions.strings[__builtin_ctzll(sample->extensions)];
    if (job->tar->stated && hr_tar_field_of(job->tar->wanted, extension) >= 0) return false;
    /* Media may be a sample that has lost its other members, or one of another format. */
    if (sample->extensions & job->media) return false;
    return !is_alone(usual) || usual->extensions & job->media;
}

static bool find_strays(survey *job)
{
    seen_sample *samples = samples_of(job);
    const seen_sample *usual = NULL;
    uint64_t seen = 0, shared = 0;
    for (size_t i = 0; i < sample_count(job); i++) {
        shared |= seen & samples[i].extensions;
        seen |= samples[i].extensions;
    }
    for (size_t i = 0; i < sample_count(job) && !usual; i++) {
        const seen_sample *each = &samples[i];
        if (hr_tar_is_documentation(each->name) || hr_tar_litter_in(each->name).size) continue;
        if (!is_alone(each) || each->extensions & (shared | job->media)) usual = each;
    }
    for (size_t i = 0; i < sample_count(job); i++)
        samples[i].stray = is_stray(job, &samples[i], shared, usual);
    for (size_t i = 0; !job->ended && i < HR_BUF_COUNT(job->late, seen_sample); i++) {
        seen_sample late = HR_BUF_ITEMS(job->late, seen_sample)[i];
        const char *dot = strchr(hr_base_name(late.name), '.');
        int64_t known = dot ? hr_string_table_find(&job->extensions, hr_text_bytes(dot + 1)) : -1;
        late.extensions = known < 0 ? 0 : (uint64_t)1 << known;
        late.stray = is_stray(job, &late, shared, usual);
        if (late.stray && !hr_buf_append(&job->samples, &late, sizeof late)) return false;
    }
    return true;
}

static bool guess_ignored(const survey *job)
{
    hr_tar *tar = job->tar;
    const seen_sample *samples = samples_of(job);
    size_t given = tar->ignore.count;
    if (job->request->settings->skips && (tar->stated || !sample_count(job) || !samples->stray))
        return true;
    for (size_t i = 0; i < sample_count(job); i++) {
        const char *name = samples[i].name;
        if (!samples[i].stray || hr_tar_ignores(tar, hr_text_bytes(name))) continue;
        hr_bytes litter = hr_tar_litter_in(name);
        hr_tar_pattern pattern = hr_tar_pattern_of_name(litter.size ? litter : hr_text_bytes(name));
        if (!append(tar, &tar->ignore, hr_text_bytes(pattern.text))) return false;
    }
    if (tar->ignore.count == given) return true;
    hr_correct(tar->framed.source.corrections, HR_CORRECTS_GROUPING);
    return note_list(job, "some members are no samples", "ignore", tar->ignore);
}

static bool takes_seen_member(const survey *job, const char *field)
{
    for (size_t i = 0; i < job->extensions.count; i++) {
        hr_bytes extension = job->extensions.strings[i];
        if (hr_tar_field_of((hr_strings){&field, 1}, extension) >= 0) return true;
        if (extension.size <= 3 ||
            strcmp((const char *)extension.data + extension.size - 3, ".gz") != 0)
            continue;
        extension.size -= 3;
        if (hr_tar_field_of((hr_strings){&field, 1}, extension) >= 0) return true;
    }
    return false;
}

/* An optional member that no sample has may just be rare. It gets a note where another member may
 * have been meant, or where there are no more samples. */
static bool note_absent(const survey *job, const char *field)
{
    const hr_tar *tar = job->tar;
    if (!*field || takes_seen_member(job, field)) return true;
    uint64_t any = 0;
    for (size_t i = 0; i < sample_count(job); i++)
        if (!samples_of(job)[i].stray) any |= samples_of(job)[i].extensions;
    hr_suggestion nearest = {.given = field};
    bool any_unread = false;
    for (size_t i = 0; i < job->extensions.count; i++) {
        if (!(any >> i & 1)) continue;
        hr_suggest(&nearest, hr_string_table_text(&job->extensions, i));
        any_unread |= tar->stated && !hr_tar_wants(tar, job->extensions.strings[i]);
    }
    bool saw_all = job->ended && tar->framed.inputs.count == 1;
    hr_error note;
    hr_error_set(&note, HR_EDATA, "%s: none of its %ssamples has the optional member '%s'",
                 job->input->path, job->ended ? "" : "first ", field);
    if (!saw_all && !any_unread && !hr_error_suggest(NULL, &nearest)) return true;
    hr_error_suggest_or_list(&note, &nearest, "members");
    if (!saw_all && any_unread)
        hr_error_append(&note, " (if it is only rare, name the unread members in tar(ignore=))");
    return hr_buf_printf(job->request->notes, "%s\n", note.message);
}

static bool note_absent_members(const survey *job)
{
    hr_strings optional = job->tar->optional;
    bool ok = true;
    for (size_t i = 0; ok && i < optional.count; i++) ok = note_absent(job, optional.items[i]);
    return ok;
}

/* A sample without its media or its label is more likely damaged, so that is never guessed. */
static bool guess_optional(const survey *job)
{
    hr_tar *tar = job->tar;
    if (job->request->settings->skips || tar->stated || job->apart) return true;
    uint64_t any = 0, all = UINT64_MAX;
    for (size_t i = 0; i < sample_count(job); i++) {
        if (samples_of(job)[i].stray) continue;
        any |= samples_of(job)[i].extensions;
        all &= samples_of(job)[i].extensions;
    }
    uint64_t some = any & ~all;
    int64_t label = hr_string_table_find(&job->extensions, hr_text_bytes("cls"));
    if (!(any & all) || some & job->media || (label >= 0 && some >> label & 1) ||
        __builtin_popcountll(any) > HR_TAR_MOST_FIELDS)
        return true;
    size_t given = tar->optional.count;
    for (size_t i = 0; i < job->extensions.count; i++) {
        hr_bytes extension = job->extensions.strings[i];
        bool is_plain = extension.size && strpbrk((const char *)extension.data, "\"\\\n;") == NULL;
        bool is_new = some >> i & 1 && is_plain && hr_tar_field_of(tar->optional, extension) < 0;
        if (is_new && !append(tar, &tar->optional, extension)) return false;
    }
    return tar->optional.count == given ||
           note_list(job, "some samples lack a member, whose field is then empty", "optional",
                     tar->optional);
}

/* Random access to other files could take their whole size in memory, or a second download. */
static bool guess_random_access(const survey *job)
{
    hr_tar *tar = job->tar;
    if (!job->apart || tar->random_access != HR_TAR_AUTO) return true;
    bool assumed = !(job->request->settings->skips && tar->stated);
    const hr_inputs *inputs = &tar->framed.inputs;
    for (int64_t i = 0; i < inputs->count; i++) assumed &= can_jump(&inputs->items[i]);
    if (assumed) {
        tar->random_access = HR_TAR_TRUE;
        hr_correct(tar->framed.source.corrections, HR_CORRECTS_GROUPING);
    }
    return hr_buf_printf(job->request->notes,
                         "%s: %s is not adjacent to the other members of its sample; %s "
                         "tar(random_access=true)\n",
                         job->input->path, hr_quote(job->apart, strlen(job->apart)).text,
                         assumed ? "assumed" : "to group them, give");
}

static hr_bytes folder_of(hr_bytes name)
{
    const uint8_t *slash = memrchr(name.data, '/', name.size);
    return (hr_bytes){name.data, slash ? (size_t)(slash - name.data) : 0};
}

static hr_status find_other_folder(const survey *job, hr_bytes folder, bool *found, hr_error *err)
{
    hr_file_window window = {.file = job->input->file};
    int64_t file = job->input - job->tar->framed.inputs.items;
    int64_t size = hr_file_size(window.file), start;
    hr_status rc = HR_OK;
    for (int place = 1; place < PLACES && !rc && !*found; place++) {
        int64_t from = size / PLACES * place;
        rc = hr_framed_find_start(&job->tar->framed, file, &window, from,
                                  HR_MIN(from + MOST_BYTES, size), &start, err);
        hr_tar_member member;
        hr_tar_result result = HR_TAR_SHORT;
        if (!rc && start >= 0) rc = hr_tar_read_at(&window, start, &member, &result, err);
        *found = result == HR_TAR_MEMBER && hr_tar_takes(job->tar, &member) &&
                 is_media(job->request->media, member.extension) &&
                 !hr_bytes_equal(folder_of(member.name), folder);
    }
    hr_buf_free(&window.buffer);
    return rc;
}

/* A file that cannot be read is reported when its turn comes. */
static bool starts_in_other_folder(const survey *job, const hr_input *input, hr_bytes folder)
{
    if (input == job->input || input->problem || !hr_file_size(input->file)) return false;
    hr_tar_walk walk = {.input = input, .window.read_bytes = USUAL_BYTES};
    bool other = false;
    for (int walked = 0; walked < USUAL_MEMBERS && walk.next < MOST_BYTES; walked++) {
        hr_tar_member member;
        hr_tar_result result = HR_TAR_SHORT;
        hr_error ignored;
        if (hr_tar_walk_next(&walk, &member, &result, &ignored) || result != HR_TAR_MEMBER) break;
        if (!hr_tar_takes(job->tar, &member) || !is_media(job->request->media, member.extension))
            continue;
        hr_bytes its = folder_of(member.name);
        other = its.size && !hr_bytes_equal(its, folder);
        break;
    }
    hr_tar_walk_close(&walk);
    return other;
}

static hr_status note_class_folders(const survey *job, hr_error *err)
{
    if (job->tar->labels != HR_TAR_AUTO || job->apart) return HR_OK;
    hr_bytes folder = {0};
    bool several = false;
    for (size_t i = 0; i < sample_count(job); i++) {
        const seen_sample *sample = &samples_of(job)[i];
        if (sample->stray) continue;
        hr_bytes its = folder_of(hr_text_bytes(sample->name + strspn(sample->name, "./")));
        if (!is_alone(sample) || !(sample->extensions & job->media) || !its.size) return HR_OK;
        its = folder_of(hr_text_bytes(sample->name));
        if (!folder.size) folder = its;
        several |= !hr_bytes_equal(its, folder);
    }
    /* Each class may have its own files. */
    const hr_inputs *inputs = &job->tar->framed.inputs;
    if (folder.size && !several)
        several = starts_in_other_folder(job, &inputs->items[inputs->count - 1], folder);
    if (folder.size && !several && !job->ended) {
        /* Where no other folder can be sought, one within a folder is likely a class. */
        if (!can_jump(job->input))
            several = folder.size > 2 && memchr(folder.data + 2, '/', folder.size - 2);
        hr_status rc = can_jump(job->input) ? find_other_folder(job, folder, &several, err) : HR_OK;
        if (rc) return rc;
    }
    if (several && !hr_buf_printf(job->request->notes,
                                  "%s: its files lie in folders such as %s, and get no label; if "
                                  "those are classes, give tar(labels=true), else "
                                  "tar(labels=false)\n",
                                  job->input->path, hr_quote(folder.data, folder.size).text))
        return hr_no_memory(err);
    return HR_OK;
}

/* Links and sparse members count too, because an index of version 1 may have passed over them.
 * A reader that passes over them too has an index of its own. */
static uint64_t rules_of(const survey *job)
{
    hr_strings ignore = job->tar->ignore;
    uint64_t hash = hr_corrections_withheld(job->tar->framed.source.corrections) ? 2 : job->unusual;
    for (size_t i = 0; i < ignore.count; i++)
        for (size_t at = 0, size = strlen(ignore.items[i]); at <= size; at++)
            hash = hr_key(hash, (uint8_t)ignore.items[i][at]);
    return hash;
}

hr_status hr_tar_survey(hr_framed *source, const hr_source_request *request, hr_error *err)
{
    survey job = {.tar = (hr_tar *)source, .request = request, .input = source->inputs.items};
    if (job.tar->whole_files) return HR_OK;
    while (job.input->problem || !hr_file_size(job.input->file)) job.input++;
    hr_status rc = look_at_end(&job, err);
    if (!rc) rc = look_at_start(&job, err);
    if (job.unusual) hr_correct(source->source.corrections, HR_CORRECTS_LINKS);
    if (!rc && sample_count(&job) && !hr_corrections_withheld(source->source.corrections)) {
        bool ok = set_links_aside(&job) && find_strays(&job) && guess_ignored(&job) &&
                  note_absent_members(&job) && guess_optional(&job) && guess_random_access(&job);
        rc = ok ? note_class_folders(&job, err) : hr_no_memory(err);
    }
    source->rules = rules_of(&job);
    hr_buf_free(&job.samples);
    hr_buf_free(&job.late);
    hr_arena_free(&job.arena);
    return rc;
}
