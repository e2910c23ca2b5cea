library_deps += dependency('yaml-0.1')

library_sources += files('description.c', 'image_list.c', 'layout.c', 'rows.c', 'split_advice.c', 'unused_labels.c', 'yolo.c')
