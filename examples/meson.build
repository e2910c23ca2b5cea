example_deps = [headrace_dep, cc.find_library('m'), dependency('threads')]
foreach name : [
  'read_images',
  'read_images_op',
  'train_clicks',
  'train_digits',
  'train_fashion',
  'train_from_queue',
  'train_gan',
  'train_housing',
  'train_over_mpi',
  'train_spam',
]
  executable(name, name + '.c', dependencies: example_deps)
endforeach
