executable('read_images', 'read_images.c', dependencies: headrace_dep)
