/* golden/ holds a saved model of y = x w + b, and its parameters once more in one file. */
#include "tests/executor/session.h"

#define GOLDEN HR_SOURCE_DIR "/tests/executor/golden"

SESSION_SUITE(golden);

static void assert_written_unchanged(const char *name)
{
    char path[sizeof GOLDEN + 32];
    snprintf(path, sizeof path, GOLDEN "/%s", name);
    size_t size, again_size;
    const uint8_t *bytes = file_content(path, &size);
    const uint8_t *again = file_content(scratch_path("again/%s", name), &again_size);
    cr_assert(size == again_size && !memcmp(bytes, again, size), "%s differs", name);
}

static void assert_predicts(const hr_program *model)
{
    hr_feed x = {"x", .data = (float[]){10, 1}, HR_FLOAT32, 2, {1, 2}};
    const hr_batch *results = fetch(model, FEEDS(x));
    cr_assert_eq(*floats_of(results, hr_batch_field_name(results, 0)), 10 * 3 - 2 + 0.5);
}

Test(golden, a_model_and_combined_parameters_stay_readable)
{
    hr_program *model = hr_model_load(GOLDEN "/model", scope, &err);
    cr_assert(model, "%s", err.message);
    assert_predicts(model);
    open_session();
    assert_ok(hr_parameters_load(model, scope, GOLDEN "/combined", &err), err);
    assert_predicts(model);
    hr_program_free(model);
}

Test(golden, is_what_is_written)
{
    const char *y = hr_fc(p, hr_add_var(p, .name = "x", .shape = {-1, 2}), .name = "fc", .size = 1);
    hr_feed weights = {"fc.w_0", .data = (float[]){3, -2}, HR_FLOAT32, 2, {2, 1}};
    hr_feed bias = {"fc.b_0", .data = (float[]){0.5F}, HR_FLOAT32, 1, {1}};
    assert_ok(hr_scope_set(scope, &weights, &err), err);
    assert_ok(hr_scope_set(scope, &bias, &err), err);
    assert_ok(
        hr_model_save(p, scope, scratch_path("again/model"), HR_NAMES("x"), HR_NAMES(y), &err),
        err);
    assert_ok(hr_parameters_save(p, scope, scratch_path("again/combined"), HR_COMBINED, &err), err);
    const char *names[] = {"model/__model__", "model/fc.w_0", "model/fc.b_0", "combined"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) assert_written_unchanged(names[i]);
}
