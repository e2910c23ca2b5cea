library_sources += files('coco.c', 'file.c', 'link.c', 'mirror.c', 'root.c', 'segmentation.c')
