/* Layers and optimisers: helpers that add parameters and ops to a program, and their initialisation
 * to its startup program. They fail as the calls of program.h do.
 *
 *     const char *hidden = hr_fc(p, image, .size = 128, .act = "relu");
 *     const char *logits = hr_fc(p, hidden, .size = 10);
 *     const char *losses = hr_add_op(p, "softmax_with_cross_entropy", HR_IN("Logits", logits),
 *                                    HR_IN("Label", label));
 *     hr_minimize(p, hr_add_op(p, "mean", HR_IN("X", losses)), .optimizer = "adam"); */
#ifndef HEADRACE_LAYERS_H
#define HEADRACE_LAYERS_H

#include <headrace/program.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Zero means the default. It only ever grows at its end. */
typedef struct hr_layer_options {
    size_t struct_size; /**< sizeof(hr_layer_options) */
    /** Parameters are called NAME.w_0 and NAME.b_0, so layers of one name share them ("fc_0",
     *  "fc_1", ..., counted in each program). */
    const char *name;
    const char *act; /**< an op to apply last, such as "relu" (none) */
    int64_t size;    /**< fc: outputs; conv2d: filters; embedding: width */
    int64_t rows;    /**< embedding: the number of ids */
    int64_t kernel;  /**< conv2d: the filters' height and width */
    int64_t stride;  /**< conv2d (1) */
    int64_t padding; /**< conv2d (0) */
    int64_t groups;  /**< conv2d (1) */
    double init;     /**< weights start uniform in [-init, init] (Xavier's bound) */
    int no_bias;     /**< fc, conv2d */
    int sparse;      /**< embedding: the gradient holds only the rows that were used */
    int is_test;     /**< batch_norm: use the running statistics, and leave them alone */
} hr_layer_options;

/** `kind` is "fc", "embedding", "conv2d" or "batch_norm". Returns the name of the output. `fc`
 *  flattens all dimensions but the first. */
HR_API const char *hr_program_add_layer(hr_program *program, const char *kind, const char *input,
                                        const hr_layer_options *options);

/** Zero means the default. It only ever grows at its end. */
typedef struct hr_optimizer_options {
    size_t struct_size;            /**< sizeof(hr_optimizer_options) */
    const char *optimizer;         /**< "sgd", "momentum" or "adam" (sgd) */
    const char *const *parameters; /**< those to train, ending with NULL (all) */
    double learning_rate;          /**< (0.001) */
    double momentum;               /**< also Adam's beta1 (0.9) */
    int lazy;                      /**< Adam leaves rows alone that a sparse gradient lacks */
} hr_optimizer_options;

/** Appends the backward pass of `loss` and an update of each parameter that it depends on. Returns
 *  the name of the learning rate, a float32 [1] in the scope that may be set between runs. */
HR_API const char *hr_program_minimize(hr_program *program, const char *loss,
                                       const hr_optimizer_options *options);

#ifndef __cplusplus
#define HR_LAYER_(program, kind, input, ...) \
    hr_program_add_layer(                    \
        program, kind, input,                \
        &(hr_layer_options){.struct_size = sizeof(hr_layer_options), __VA_ARGS__})
#define hr_fc(program, input, ...) HR_LAYER_(program, "fc", input, __VA_ARGS__)
#define hr_embedding(program, ids, ...) HR_LAYER_(program, "embedding", ids, __VA_ARGS__)
#define hr_conv2d(program, input, ...) HR_LAYER_(program, "conv2d", input, __VA_ARGS__)
#define hr_batch_norm(program, input, ...) HR_LAYER_(program, "batch_norm", input, __VA_ARGS__)
#define hr_minimize(program, loss, ...) \
    hr_program_minimize(                \
        program, loss,                  \
        &(hr_optimizer_options){.struct_size = sizeof(hr_optimizer_options), __VA_ARGS__})
#endif

#ifdef __cplusplus
}
#endif
#endif
