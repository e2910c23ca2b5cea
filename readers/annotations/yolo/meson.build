library_deps += dependency('yaml-0.1')

library_sources += files('description.c', 'layout.c', 'rows.c', 'yolo.c')
