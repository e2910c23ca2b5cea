/* What generic code relies on in the descriptors of everything that is built in. */
#include "core/media/unread.h"
#include "pipeline/builtin/lists.h"
#include "pipeline/builtin/lookup.h"
#include "pipeline/options/reader_options.h"
#include "tests/support/fixtures.h"

#include <stdio.h>

#define PATH_FLAGS (HR_READS_PATH | HR_WRITES_PATH | HR_LOADS_CODE)

/* The options that take text which is never a path. Any other must say what it does with one. */
static const char plain_text[] =
    "*.in|*.sync|"
    "reader.names|reader.format|reader.parser_chain|reader.bucket_by|reader.split|reader.device|"
    "reader.encoding|list.path|list.label|list.suffix|tar.fields|tar.optional|tar.ignore|arrow."
    "columns|arrow.drop|arrow_ipc.columns|arrow_ipc.drop|parquet.columns|parquet.drop|"
    "reader.pad_values|pad_sequence.mask|"
    "reader.source_chains|reader.source_formats|reader.weights_by|"
    "rand_augment.num_ops|rand_augment.magnitude|auto_augment.policy|"
    "resize_to_bucket.buckets|"
    "follow.boxes|follow.labels|follow.keypoints|follow.mask|follow.masks|follow.flip_pairs|"
    "unfollow.names|keep_transform.out|"
    "decode_audio.start|decode_audio.duration|"
    "zip.members|npz.arrays|npz.max_bytes|"
    "normalize.mean|mixup.label|cutmix.label|cache.max_bytes|lod_tensors.names|stack.names|"
    "stack.keep|select.names|rename.names|rename.OLD|duplicate.names|ints.separator|"
    "floats.separator|csv.columns|csv.label|csv.drop|csv.ints|csv.text|csv.categorical|csv.hashed|"
    "csv.fill|csv.separator|csv.thousands|csv.comment|multislot.slots|tokenize.unknown|"
    "tokenize.bos|tokenize.eos|"
    "class_id.unknown|fill_missing.value|fill_missing.integer|fill_missing.text|fill_missing."
    "indicator|"
    "read_file.suffix|fill_missing.keep|standardize.keep|class_id.names|tf_example.names|tf_"
    "example.default|json."
    "names|json.default";

static bool takes_text(const hr_option *option)
{
    return option->type == HR_OPT_STRING || option->type == HR_OPT_STRINGS ||
           option->type == HR_OPT_ANY || option->type == HR_OPT_REST;
}

static bool is_listed(const char *owner, const char *option)
{
    char name[128];
    snprintf(name, sizeof name, "%s.%s", owner, option);
    return hr_choice_index(plain_text, name) >= 0;
}

static void check_options(const char *owner, const hr_option *table)
{
    for (const hr_option *option = table; option && option->name; option++) {
        bool is_path = option->flags & PATH_FLAGS;
        bool is_plain =
            !takes_text(option) || is_listed(owner, option->name) || is_listed("*", option->name);
        cr_expect(is_path != is_plain, "%s.%s: flag it as a path, or else list it as plain text",
                  owner, option->name);
    }
}

Test(descriptors, every_option_that_takes_text_says_whether_it_is_a_path)
{
    check_options("reader", hr_reader_option_table);
    for (const hr_format *const *each = hr_formats; *each; each++)
        check_options((*each)->name, (*each)->options);
    for (const hr_parser *const *each = hr_parsers; *each; each++)
        check_options((*each)->name, (*each)->options);
    for (const hr_writer_format *const *each = hr_writer_formats; *each; each++)
        check_options((*each)->name, (*each)->options);
}

Test(descriptors, one_reader_takes_any_file_and_one_an_arrow_source)
{
    int any_file = 0, arrow_source = 0;
    for (const hr_format *const *each = hr_formats; *each; each++) {
        any_file += (*each)->takes_any_file;
        arrow_source += (*each)->supply != NULL;
    }
    cr_assert_eq(any_file, 1);
    cr_assert_eq(arrow_source, 1);
}

static size_t count_kinds(const hr_media_kind *table)
{
    size_t count = 0;
    while (table && table[count].name) count++;
    return count;
}

Test(descriptors, the_table_of_media_has_room_for_every_kind)
{
    size_t declared = count_kinds(hr_unread_kinds);
    for (const hr_parser *const *each = hr_parsers; *each; each++)
        declared += count_kinds((*each)->decodes);
    cr_assert_eq(count_kinds(hr_media_kinds()), declared);
}

Test(descriptors, no_kind_of_media_is_hidden_by_an_earlier_one)
{
    for (const hr_media_kind *kind = hr_media_kinds(); kind->name; kind++) {
        cr_expect(kind->medium || !kind->extensions, "%s has extensions but no medium", kind->name);
        if (!kind->magic[0].size) continue;
        uint8_t head[256] = {0};
        for (size_t i = 0; i < HR_COUNT(kind->magic) && kind->magic[i].size; i++)
            memcpy(head + kind->magic[i].offset, kind->magic[i].bytes, kind->magic[i].size);
        const hr_media_kind *found =
            hr_media_by_magic(hr_media_kinds(), (hr_bytes){head, sizeof head});
        cr_expect_eq(found, kind, "%s is taken for another kind", kind->name);
    }
}

#define IDENTIFY(text) hr_media_identify(text, sizeof(text) - 1)

Test(descriptors, a_record_is_identified_with_its_medium_and_decoder)
{
    const hr_media_info *webp = IDENTIFY("RIFF\1\0\0\0WEBPVP8 ");
    cr_assert_not_null(webp);
    cr_assert_str_eq(webp->name, "WebP");
    cr_assert_str_eq(webp->medium, "images");
    cr_assert_str_eq(webp->decoder, "decode_image");

    const hr_media_info *pickle = IDENTIFY("\x80\2K\1.");
    cr_assert_not_null(pickle);
    cr_assert_str_eq(pickle->name, "Python pickle");
    cr_assert(!pickle->medium && !pickle->decoder);

    cr_assert_null(IDENTIFY("RIFF\1\0\0\0ACON"), "every magic must be there");
    cr_assert_null(IDENTIFY("RIFF\1\0\0\0WEB"));
    cr_assert_null(IDENTIFY("BMW,3"), "text may start like a kind that nothing decodes");
    cr_assert_null(hr_media_identify(NULL, 0));
}
