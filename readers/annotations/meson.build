library_sources += files('annotated_set.c', 'twins.c')

subdir('coco')
subdir('yolo')
