/* A GAN in one program: two losses, each with its own backward pass and optimiser. The generator
 * learns to turn noise into points of a normal distribution around (2, -1) with deviation 0.5. */
#include "training.h"

#include <math.h>

enum { BATCH = 128, STEPS = 4000, REPORTS = 4 };

/* Layers of one name share their parameters. */
static const char *add_discriminator(hr_program *p, const char *points)
{
    const char *hidden = hr_fc(p, points, .name = "d0", .size = 32, .act = "tanh");
    hidden = hr_fc(p, hidden, .name = "d1", .size = 32, .act = "tanh");
    return hr_fc(p, hidden, .name = "d2", .size = 1);
}

static const char *add_loss(hr_program *p, const char *logits, double target)
{
    const char *labels =
        hr_add_op(p, "fill_any_like", HR_IN("X", logits), HR_FLOAT("value", target));
    const char *losses = hr_add_op(p, "sigmoid_cross_entropy_with_logits", HR_IN("X", logits),
                                   HR_IN("Label", labels));
    return hr_add_op(p, "mean", HR_IN("X", losses));
}

static const char *add_real_points(hr_program *p)
{
    const char *columns[2];
    for (int i = 0; i < 2; i++)
        columns[i] = hr_add_op(p, "gaussian_random", HR_INT("shape", BATCH, 1),
                               HR_FLOAT("mean", i ? -1 : 2), HR_FLOAT("std", 0.5));
    return hr_add_op(p, "concat", HR_IN("X", columns[0], columns[1]), HR_INT("axis", 1));
}

int main(void)
{
    hr_program *p = hr_program_create();
    const char *noise = hr_add_op(p, "gaussian_random", HR_INT("shape", BATCH, 8));
    const char *fake =
        hr_fc(p, hr_fc(p, noise, .name = "g0", .size = 32, .act = "tanh"), .name = "g1", .size = 2);
    const char *verdict = add_discriminator(p, fake);
    const char *real_loss = add_loss(p, add_discriminator(p, add_real_points(p)), 1);
    const char *d_loss = hr_add_op(p, "sum", HR_IN("X", real_loss, add_loss(p, verdict, 0)));
    const char *g_loss = add_loss(p, verdict, 1);
    hr_minimize(p, d_loss, .optimizer = "adam", .momentum = 0.5, .learning_rate = 0.002,
                .parameters = HR_NAMES("d0.w_0", "d0.b_0", "d1.w_0", "d1.b_0", "d2.w_0", "d2.b_0"));
    hr_minimize(p, g_loss, .optimizer = "adam", .momentum = 0.5, .learning_rate = 0.0005,
                .parameters = HR_NAMES("g0.w_0", "g0.b_0", "g1.w_0", "g1.b_0"));

    session s = open_session();
    run_startup(s, p);
    for (int report = 1; report <= REPORTS; report++) {
        double sums[2] = {0}, squares[2] = {0}, losses[2] = {0}, steps = (double)STEPS / REPORTS,
               count = steps * BATCH;
        for (int step = 0; step < STEPS / REPORTS; step++) {
            hr_batch *results;
            check(hr_run(s.executor, p, .scope = s.scope, .fetch = HR_NAMES(fake, d_loss, g_loss),
                         .results = &results, .error = &err));
            const float *points = hr_tensor_data(hr_batch_get(results, fake));
            for (int i = 0; i < 2 * BATCH; i++)
                sums[i % 2] += points[i], squares[i % 2] += points[i] * points[i];
            losses[0] += scalar_of(results, d_loss);
            losses[1] += scalar_of(results, g_loss);
            hr_batch_release(results);
        }
        double x = sums[0] / count, y = sums[1] / count;
        printf("step %d: losses %.3f %.3f, mean %.3f %.3f, deviation %.3f %.3f\n",
               report * STEPS / REPORTS, losses[0] / steps, losses[1] / steps, x, y,
               sqrt(squares[0] / count - x * x), sqrt(squares[1] / count - y * y));
    }
    close_session(s);
    hr_program_free(p);
    return 0;
}
