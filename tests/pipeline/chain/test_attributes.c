#include "readers/common/side_by_side.h"
#include "tests/pipeline/chain/columns.h"

#include <stdio.h>

/* The attributes that `look` saw on its field, as "RATE/UNIT". */
static char seen[64];

typedef struct named_field {
    const char *name;
} named_field;

static hr_status bind_resample(void *state, hr_binder *binder, hr_error *err)
{
    int slot;
    char unit[] = "volt";
    hr_status rc = hr_bind_find(binder, ((named_field *)state)->name, &slot, err);
    if (!rc)
        rc = hr_bind_set_attribute(binder, slot, (hr_attribute){.name = "rate", .number = 8000},
                                   err);
    if (!rc)
        rc = hr_bind_set_attribute(binder, slot, (hr_attribute){.name = "unit", .text = unit}, err);
    memset(unit, 0, sizeof unit);
    return rc;
}

static hr_status bind_look(void *state, hr_binder *binder, hr_error *err)
{
    int slot;
    hr_status rc = hr_bind_find(binder, ((named_field *)state)->name, &slot, err);
    if (rc) return rc;
    const hr_attribute *rate = hr_bind_attribute(binder, slot, "rate");
    const hr_attribute *unit = hr_bind_attribute(binder, slot, "unit");
    snprintf(seen, sizeof seen, "%g/%s", rate ? rate->number : 0, unit ? unit->text : "none");
    return HR_OK;
}

static const hr_option options[] = {
    {.name = "name", .type = HR_OPT_STRING, .flags = HR_POSITIONAL},
    {0},
};
static const hr_parser resample = {.name = "resample",
                                   .options = options,
                                   .state_size = sizeof(named_field),
                                   .bind = bind_resample};
static const hr_parser look = {
    .name = "look", .options = options, .state_size = sizeof(named_field), .bind = bind_look};

static void expect_of(hr_source *source, const char *chain, const char *expected)
{
    column_chain made;
    seen[0] = '\0';
    compile_chain(&made, source, (const hr_parser *[]){&resample, &look, NULL}, chain);
    cr_assert_str_eq(seen, expected, "%s: %s", chain, seen);
    free_chain(&made);
}

static void expect(const char *chain, const char *expected)
{
    expect_of(&new_column_source()->source, chain, expected);
}

Test(attributes, a_source_or_a_step_sets_them_and_later_steps_read_them)
{
    expect("look(audio)", "16000/none");
    expect("look(a)", "0/none");
    expect("resample(audio) | look(audio)", "8000/volt");
    expect("look(audio) | resample(audio)", "16000/none");
}

Test(attributes, they_survive_steps_that_keep_the_meaning)
{
    static const char *const steps[] = {"select(audio)",
                                        "rename(audio=x) | rename(x=audio)",
                                        "cast(float32, in=audio)",
                                        "cast(float32, in=audio) | scale(0.5)",
                                        "duplicate(x, audio, in=audio)",
                                        "cache",
                                        "truncate(2)",
                                        "filter(min_length=1)",
                                        "pad_sequence(8)",
                                        "reshape([-1, 2], in=audio)"};
    for (size_t i = 0; i < HR_COUNT(steps); i++) {
        char chain[128];
        snprintf(chain, sizeof chain, "%s | look(audio)", steps[i]);
        expect(chain, "16000/none");
    }
}

Test(attributes, a_field_with_another_meaning_has_none)
{
    expect("hash(10, in=audio) | look(audio)", "0/none");
    expect("pad_sequence(8) | look(audio_length)", "0/none");
}

Test(attributes, copies_of_a_field_change_theirs_apart)
{
    expect("duplicate(x, y, in=audio) | resample(x) | look(x)", "8000/volt");
    expect("duplicate(x, y, in=audio) | resample(x) | look(y)", "16000/none");
}

Test(attributes, sources_side_by_side_keep_theirs)
{
    hr_source *children[] = {&new_column_source()->source, &new_column_source()->source};
    hr_strings names = {(const char *[]){"left", "right"}, 2};
    hr_source *both;
    hr_error err;
    assert_ok(
        hr_side_by_side_open(&(hr_side_by_side_plan){children, names, names, 1, NULL}, &both, &err),
        err);
    expect_of(both, "look('right/audio')", "16000/none");
}
