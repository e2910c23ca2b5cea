/* One program reads Fashion-MNIST and enqueues it, while another dequeues and trains. The queue
 * holds four batches, so the reader waits for the trainer; closing it ends the trainer's epoch. */
#include "training.h"

#include <pthread.h>

static session s;

static void *produce(void *program)
{
    while (check(hr_run(s.executor, program, .scope = s.scope, .error = &err)) == HR_OK) continue;
    check(hr_scope_close_queue(s.scope, "batches", &err));
    return NULL;
}

/* Both programs declare the queue, and the first startup program to run makes it. */
static const char *add_queue(hr_program *p)
{
    return hr_add_op(p, "create_queue", HR_OUT("Out", "batches"), HR_INT("capacity", 4));
}

int main(void)
{
    hr_program *producer = hr_program_create();
    const char *reader = add_fashion(producer, "train", NULL, 128);
    hr_add_op(producer, "read", HR_IN("Reader", reader), HR_OUT("Out", "image", "label"));
    hr_add_op(producer, "enqueue", HR_IN("Queue", add_queue(producer)),
              HR_IN("X", "image", "label"));

    hr_program *p = hr_program_create();
    const char *image = hr_add_var(p, .name = "image", .shape = {-1, 1, 28, 28});
    const char *label = hr_add_var(p, .name = "label", .dtype = HR_INT64, .shape = {-1, 1});
    hr_add_op(p, "dequeue", HR_IN("Queue", add_queue(p)), HR_OUT("Out", image, label));
    const char *loss =
        add_class_loss(p, hr_fc(p, hr_fc(p, image, .size = 64, .act = "relu"), .size = 10));
    hr_minimize(p, loss, .optimizer = "adam");

    s = open_session();
    run_startup(s, producer);
    run_startup(s, p);
    for (int epoch = 1; epoch <= 2; epoch++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, produce, producer)) return 1;
        epoch_result trained = run_epoch(s, (task){p, .score = loss}, 60000);
        pthread_join(thread, NULL);
        printf("epoch %d: %lld samples, loss %.4f\n", epoch, (long long)trained.samples,
               trained.score);
        check(hr_scope_reset_reader(s.scope, reader, &err));
        check(hr_scope_reset_reader(s.scope, "batches", &err));
    }
    close_session(s);
    hr_program_free(producer);
    hr_program_free(p);
    return 0;
}
